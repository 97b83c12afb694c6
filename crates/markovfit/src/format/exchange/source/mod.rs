//! PRISM source with one variable, `s`, which is the state's number.

mod expression;
mod write;

use markovfit_prism::{Constants, Program, Source};

use super::record::Record;
use super::words::{Located, check_last_line};
use crate::format::text::Text;
use crate::{Loaded, Result};
pub(super) use write::Commands;

/// Reads a program. One of our own exports becomes the state space that it was written from, but
/// for the states that cannot be reached.
pub(super) fn read(text: Text, constants: &Constants) -> Result<Loaded> {
    let parse = |name, content| Program::parse(Source::new(name, content), constants);
    let Some((record, line)) = Record::find(&text, "//")? else {
        return Ok(Loaded::Program(parse(text.name, text.content)?.into()));
    };
    let program = parse(text.name.clone(), text.content.clone())?;
    check_last_line(&text)?;
    let mut space = program.explore()?.sorted().space;
    record.restore(&mut space).at(&text, line)?;
    Ok(Loaded::Space(space))
}
