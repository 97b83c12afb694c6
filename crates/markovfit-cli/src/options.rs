//! Options that several commands share.

use std::num::NonZeroUsize;
use std::path::Path;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use markovfit::format::{self, ModelFormat};
use markovfit::prism::Constants;
use markovfit::{Compute, Engine, Loaded, Named, TimeUnit};

use crate::{Failure, Outcome};

/// Options of every command.
#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// How the model is stored while computing
    #[arg(long, global = true, default_value_t, value_parser = named::<Engine>())]
    pub engine: Engine,
    /// The number of threads [default: all cores]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// The seed of all random choices
    #[arg(long, global = true, value_name = "N", default_value_t = markovfit::DEFAULT_SEED)]
    pub seed: u64,
    /// Values for the constants of a PRISM model
    #[arg(long = "const", global = true, value_name = "N=4,p=0.5")]
    constants: Vec<String>,
    /// The unit of rates, times and bounds [default: the model's, or seconds for dates]
    #[arg(long, global = true, value_name = "UNIT", value_parser = named::<TimeUnit>())]
    pub time_unit: Option<TimeUnit>,
}

impl Common {
    /// The values of all `--const` options.
    pub fn constants(&self) -> Result<Constants, Failure> {
        self.constants.join(",").parse().map_err(|error| Failure::Call(format!("--const: {error}")))
    }

    /// Reads a model, which must declare every constant that is given a value.
    pub fn load(&self, path: &Path) -> Result<(Loaded, ModelFormat), Failure> {
        let constants = self.constants()?;
        let loaded = self.load_with(path, &constants)?;
        constants.check_all_declared()?;
        Ok(loaded)
    }

    /// Reads a model, and brings it into the time unit.
    pub fn load_with(
        &self,
        path: &Path,
        constants: &Constants,
    ) -> Result<(Loaded, ModelFormat), Failure> {
        let (loaded, format) = format::read_model(path, constants)?;
        Ok((loaded.with_time_unit(self.time_unit)?, format))
    }

    pub fn compute(&self) -> Compute {
        Compute { engine: self.engine, threads: self.threads }
    }
}

/// A parser for the names of an enum of the library.
pub fn named<T: Named + Send + Sync>() -> impl TypedValueParser<Value = T> {
    let values = T::ALL.iter().map(|value| {
        PossibleValue::new(value.name()).aliases(value.aliases()).help(value.description())
    });
    PossibleValuesParser::new(values).map(|name| T::from_name(&name).expect("it was listed"))
}

/// Parses a finite number that is not negative.
pub fn non_negative(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && *value >= 0.0)
        .ok_or("expected a number, 0 or more")
}

/// Whether the path is a device or a pipe.
pub fn is_stream(path: &Path) -> bool {
    path.exists() && !path.is_file()
}

/// Fails unless `output` can be written without destroying one of the files in `keep`.
pub fn check_output(output: &Path, keep: &[Option<&Path>]) -> Outcome {
    let identity =
        |path: &Path| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    if !is_stream(output) && keep.iter().flatten().any(|path| identity(path) == identity(output)) {
        return Err(Failure::Call(format!(
            "{} is named twice, and writing it would lose its content",
            output.display()
        )));
    }
    Ok(format::check_writable(output)?)
}

/// Writes a model, with any remarks that its format calls for.
pub fn save(path: &Path, model: &Loaded, format: ModelFormat) -> Outcome {
    format::save(path, model, format)?.iter().for_each(|remark| crate::tell("note", remark));
    Ok(())
}

/// Writes a report about the traces in a file.
pub fn save_report(
    path: &Path,
    traces: &Path,
    make: impl FnOnce(&str) -> markovfit::Result<markovfit_report::Report>,
) -> Outcome {
    let name = traces
        .file_name()
        .filter(|&name| name != "-")
        .map_or("standard input".into(), |name| name.to_string_lossy());
    let page = make(&format!("A model of {name}"))?.to_html();
    Ok(format::write_file(path, |out| out.write_all(page.as_bytes()))?)
}
