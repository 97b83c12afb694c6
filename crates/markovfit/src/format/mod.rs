//! Reading and writing models, traces and results. Formats are recognised from the content.

mod abbadingo;
mod cupaal;
mod exchange;
mod fasta;
mod input;
mod jajapy;
mod json;
mod json_lines;
mod output;
mod plain;
mod prism_path;
mod table;
mod text;
mod trace_files;
mod xes;

use std::path::Path;

pub use exchange::write_space;
use input::Input;
use markovfit_prism::{Constants, Source};
pub use output::{check_writable, write_file};
pub use table::{Cell, DateOrder, TableOptions, TableReader};
use text::Text;
pub use trace_files::{TraceFormat, read_traces};

use crate::{Error, Iteration, Kind, Loaded, Model, Observation, Result};

/// The most states of a model in a format that spells out every zero.
const MOST_DENSE_STATES: usize = 1 << 14;

crate::names::named_enum! {
    /// A file format for models.
    pub enum ModelFormat {
        /// Our own, which is sparse where the model is and reads back exactly.
        Json = "json",
        /// CuPAAL's text file.
        Cupaal = "cupaal",
        /// Jajapy's text file.
        Jajapy = "jajapy",
        /// PRISM source.
        Prism = "prism",
        /// Storm's text file.
        Drn = "drn",
        /// The binary archive that PRISM and Storm share.
        Umb = "umb",
        /// PRISM's explicit files: .tra, with .lab, .srew and .trew beside it.
        Tra = "tra",
        /// A graph for Graphviz, which cannot be read back.
        Dot = "dot",
    }
}

impl ModelFormat {
    /// The format that a file's name calls for. A name that leaves it open gets that of `start`,
    /// the file that the model came from.
    pub fn for_path(path: &Path, start: Option<Self>) -> Self {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match (extension.to_str(), start) {
            (Some("json"), _) => Self::Json,
            (Some("prism" | "pm" | "sm" | "nm"), _) => Self::Prism,
            (Some("drn"), _) => Self::Drn,
            (Some("umb"), _) => Self::Umb,
            (Some("tra"), _) => Self::Tra,
            (Some("dot" | "gv"), _) => Self::Dot,
            (_, Some(start @ (Self::Cupaal | Self::Jajapy))) | (Some("txt"), Some(start)) => start,
            _ => Self::Json,
        }
    }

    /// Whether the format holds a state space, which [`write_space`] writes.
    pub fn is_exchange(self) -> bool {
        !matches!(self, Self::Json | Self::Cupaal | Self::Jajapy)
    }

    /// Fails if a model in this format cannot have this file name.
    pub fn check_name(self, path: &Path) -> Result<()> {
        if self == Self::Tra { exchange::check_tra_name(path) } else { Ok(()) }
    }

    /// Fails if the format cannot hold models with these states and labels.
    pub fn check_fits(self, model: &Model) -> Result<()> {
        if matches!(self, Self::Cupaal | Self::Jajapy) && model.states() > MOST_DENSE_STATES {
            return Err(Error::Request(format!(
                "the {self} format spells out every zero, and is limited to {MOST_DENSE_STATES} states; \
                 write these {} as json",
                model.states()
            )));
        }
        let holds = match self {
            Self::Cupaal => matches!(model.kind(), Kind::Chain | Kind::Hmm),
            Self::Jajapy => !matches!(
                model.observation(),
                Observation::Poisson(_) | Observation::FullGaussian { .. }
            ),
            _ => return Ok(()),
        };
        if !holds || model.stops().is_some() {
            let what = if holds {
                "the probabilities of stopping".to_owned()
            } else {
                format!("this {}", model.kind())
            };
            return Err(Error::Request(format!("the {self} format cannot hold {what}; use json")));
        }
        if self == Self::Cupaal { cupaal::check_names(model) } else { jajapy::check_initial(model) }
    }

    /// What a user should know about the file that this format gives for the model.
    fn remark(self, model: &Model) -> Option<&'static str> {
        (self == Self::Jajapy).then(|| jajapy::remark(model)).flatten()
    }
}

/// Reads a model, and tells its format. `constants` has values for those of a PRISM program.
pub fn read_model(path: &Path, constants: &Constants) -> Result<(Loaded, ModelFormat)> {
    let input = Input::open(path)?;
    if exchange::is_archive(input.first_bytes()) {
        return Ok((Loaded::Space(exchange::read_archive(input)?), ModelFormat::Umb));
    }
    model_in(input.into_text()?, path, constants)
}

/// Reads a model from its text. Errors cite it by `name`.
pub fn parse_model(name: &str, text: &str, constants: &Constants) -> Result<Loaded> {
    let text = Text { name: name.to_owned(), content: text.to_owned() };
    Ok(model_in(text, Path::new(""), constants)?.0)
}

/// A model as our own JSON, which [`parse_model`] reads back exactly.
pub fn to_json(model: &Model) -> String {
    let mut bytes = Vec::new();
    json::write(&mut bytes, model).expect("memory takes any text");
    String::from_utf8(bytes).expect("JSON is text")
}

fn model_in(text: Text, path: &Path, constants: &Constants) -> Result<(Loaded, ModelFormat)> {
    let Some(first) = text.content.split_whitespace().next() else {
        return Err(text.fault(0, "it is empty, where a model was expected"));
    };
    if first.starts_with('{') {
        Ok((json::read(&text)?.into(), ModelFormat::Json))
    } else if cupaal::SECTIONS.contains(&first) {
        Ok((cupaal::read(&text)?.into(), ModelFormat::Cupaal))
    } else if jajapy::MODEL_KINDS.contains(&first) {
        Ok((jajapy::read_model(&text, constants)?, ModelFormat::Jajapy))
    } else {
        exchange::read_text(path, text, constants)
    }
}

/// Reads a text file, as models and traces are read.
pub fn read_text(path: &Path) -> Result<String> {
    Text::read(path).map(|text| text.content)
}

/// For each text, the file of properties that it names, or else the text itself.
pub fn property_sources(texts: &[String]) -> Result<Vec<Source>> {
    let source = |(place, text): (usize, &String)| {
        let path = Path::new(text);
        if path.is_file() || ["props", "pctl", "csl"].contains(&&*input::extension(path)) {
            Text::read(path).map(|text| Source::new(text.name, text.content))
        } else {
            Ok(Source::new(format!("property {place}"), text))
        }
    };
    (1..).zip(texts).map(source).collect()
}

/// Writes a model. An existing file is replaced only by a complete one.
pub fn write_model(path: &Path, model: &Model, format: ModelFormat) -> Result<()> {
    format.check_fits(model)?;
    match format {
        ModelFormat::Json => write_file(path, |out| json::write(out, model)),
        ModelFormat::Cupaal => write_file(path, |out| cupaal::write(out, model)),
        ModelFormat::Jajapy => write_file(path, |out| jajapy::write_model(out, model)),
        _ => write_space(path, &model.to_space()?, format).map(drop),
    }
}

/// Writes a model in whichever form it has, and tells what its users should know about the file.
pub fn save(path: &Path, model: &Loaded, format: ModelFormat) -> Result<Vec<String>> {
    if !format.is_exchange() {
        let model = model.to_model()?;
        write_model(path, &model, format)?;
        return Ok(Vec::from_iter(format.remark(&model).map(String::from)));
    }
    let mut remarks = write_space(path, &*model.to_space()?, format)?;
    remarks.extend(
        model.time_unit().map(|unit| format!("the rates and times of this model are in {unit}")),
    );
    Ok(remarks)
}

/// Writes CuPAAL's table of results, with a row for each update.
pub fn write_results(path: &Path, history: &[Iteration]) -> Result<()> {
    write_file(path, |out| {
        writeln!(out, "iteration,iteration_milliseconds,total_milliseconds,log_likelihood")?;
        let mut total = 0.0;
        for (number, iteration) in (1..).zip(history) {
            let milliseconds = iteration.duration.as_secs_f64() * 1e3;
            total += milliseconds;
            writeln!(out, "{number},{milliseconds:.3},{total:.3},{:?}", iteration.log_likelihood)?;
        }
        Ok(())
    })
}
