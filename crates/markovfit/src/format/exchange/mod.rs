//! The formats of model checkers. `docs/exchange.md` describes them.
//!
//! A writer gets an [`Export`], which is the model under names that the format allows, with a
//! record of the difference. A reader fills an assembly, which checks it, and then applies the record.

mod assembly;
mod dot;
mod drn;
mod explicit;
mod export;
mod identifiers;
mod record;
mod source;
mod umb;
mod words;

use std::path::Path;

use markovfit_prism::{Constants, StateSpace};

use super::text::Text;
use super::{ModelFormat, write_file};
use crate::{Error, Loaded, Result};
pub(super) use explicit::check_name as check_tra_name;
use export::Export;
pub(super) use umb::{is_archive, read as read_archive};

/// A result whose error is a cause that has yet to be given its place in a file.
type Checked<T = ()> = Result<T, String>;

/// Reads a text in one of these formats. What is in no other is taken for PRISM source.
pub(super) fn read_text(
    path: &Path,
    text: Text,
    constants: &Constants,
) -> Result<(Loaded, ModelFormat)> {
    if drn::is_model(&text) {
        Ok((Loaded::Space(drn::read(&text)?), ModelFormat::Drn))
    } else if explicit::is_model(path) {
        Ok((Loaded::Space(explicit::read(path, &text)?), ModelFormat::Tra))
    } else if text.content.trim_start().starts_with("digraph ") {
        Err(text.fault(0, "DOT is only written, for viewing; it does not hold the whole model"))
    } else {
        Ok((source::read(text, constants)?, ModelFormat::Prism))
    }
}

/// Writes a state space in one of the [exchange formats](ModelFormat::is_exchange), and tells what
/// someone who opens it in another tool should know. Files are replaced only by complete ones.
pub fn write_space(path: &Path, space: &StateSpace, format: ModelFormat) -> Result<Vec<String>> {
    let mut export = Export::new(space, format);
    match format {
        ModelFormat::Prism => {
            let commands = source::Commands::new(export);
            write_file(path, |out| commands.write(out))?;
            export = commands.export;
        }
        ModelFormat::Drn => write_file(path, |out| drn::write(out, &export))?,
        ModelFormat::Umb => {
            write_file(path, |out| umb::write(out, &export))?;
            return Ok(export.remarks().into_iter().chain(umb::remark(space)).collect());
        }
        ModelFormat::Tra => explicit::write(path, &mut export)?,
        ModelFormat::Dot => {
            return write_file(path, |out| dot::write(out, space)).map(|()| Vec::new());
        }
        ModelFormat::Json | ModelFormat::Cupaal | ModelFormat::Jajapy => {
            return Err(Error::Request(format!("the {format} format holds only learned models")));
        }
    }
    Ok(export.remarks())
}
