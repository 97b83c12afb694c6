//! `markovfit predict`.

use markovfit::{Model, Prediction};
use serde_json::{Map, Value, json};

use crate::Outcome;
use crate::input::ModelAndTraces;
use crate::options::Common;
use crate::report::Report;

/// The readable form lists this many of the likeliest labels.
const LISTED: usize = 5;

pub fn run(arguments: ModelAndTraces, common: &Common) -> Outcome {
    let (model, traces) = arguments.read(common)?;
    let predictions = markovfit::predict(&model, &traces, common.compute())?;
    let mut report = Report::about(&traces);
    if common.json {
        let of_trace = |own: &Vec<Prediction>| match own[0].action {
            Some(_) => Value::Object(
                own.iter()
                    .map(|one| (action(&model, one).to_owned(), as_json(&model, one)))
                    .collect(),
            ),
            None => as_json(&model, &own[0]),
        };
        return Ok(report
            .list("predictions", traces.each_trace(&predictions).map(of_trace))
            .print(true)?);
    }
    for (trace, own) in (1..).zip(traces.each_trace(&predictions)) {
        for one in own {
            report.line(
                format!("trace {trace} {}", action(&model, one)).trim_end(),
                as_text(&model, one),
            );
        }
    }
    Ok(report.print(false)?)
}

fn action<'m>(model: &'m Model, prediction: &Prediction) -> &'m str {
    prediction.action.map_or("", |action| &model.actions()[action])
}

fn as_json(model: &Model, prediction: &Prediction) -> Value {
    let named = Map::from_iter(
        model
            .labels()
            .iter()
            .cloned()
            .zip(prediction.observation.iter().map(|&value| value.into())),
    );
    let key = if model.kind().is_numeric() { "means" } else { "labels" };
    json!({ key: named, "states": prediction.states, "end": prediction.end, "time": prediction.time })
}

fn as_text(model: &Model, prediction: &Prediction) -> String {
    let mut named = Vec::from_iter(model.labels().iter().zip(&prediction.observation));
    if !model.kind().is_numeric() {
        named.retain(|label| *label.1 > 0.0);
        named.sort_by(|a, b| b.1.total_cmp(a.1));
        named.truncate(LISTED);
    }
    let mut parts =
        Vec::from_iter(named.into_iter().map(|(name, value)| format!("{name:?} {:.4}", value)));
    parts.extend((prediction.end > 0.0).then(|| format!("nothing {:.4}", prediction.end)));
    parts.extend(prediction.time.map(|time| format!("after a mean time of {}", time as f32)));
    parts.join(", ")
}
