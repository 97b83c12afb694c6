//! `markovfit info`.

use std::path::PathBuf;

use clap::Args;
use markovfit::Named;

use crate::Outcome;
use crate::options::Common;
use crate::report::Report;

/// The readable form lists this many labels; the JSON form lists all.
const LISTED: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// The model
    model: PathBuf,
}

pub fn run(arguments: Arguments, common: &Common) -> Outcome {
    let model = common.load(&arguments.model)?.0.into_model()?;
    let mut listed: Vec<String> =
        model.labels().iter().take(LISTED).map(|label| format!("{label:?}")).collect();
    listed.extend(
        (model.labels().len() > LISTED)
            .then(|| format!("and {} more", model.labels().len() - LISTED)),
    );
    let mut report = Report::default();
    report
        .add("kind", model.kind().name())
        .add("states", model.states())
        .add("transitions", model.transitions().entry_count())
        .add("initial_states", model.initial_states())
        .add("parameters", model.parameters())
        .field("labels", model.labels())
        .line("labels", listed.join(" "));
    Ok(report.print(common.json)?)
}
