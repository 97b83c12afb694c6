//! The sections about a model and the way to it.

use markovfit::{
    Compute, Estimate, ExpectedCounts, Iteration, Kind, Model, Result, SizeTried, Traces,
    share_interval,
};

use crate::Section;
use crate::chart::Chart;
use crate::graph::{self, describe};
use crate::markup::{rounded, shortened, table};

const LISTED_TRACES: usize = 10;
const LISTED_STEPS: usize = 16;
const LISTED_TRANSITIONS: usize = 25;
/// A longer history is thinned to about this many points.
const DRAWN_UPDATES: usize = 400;

pub(crate) fn model(model: &Model, counts: Option<&ExpectedCounts>) -> Section {
    let picture = counts.map_or_else(
        || graph::graph(model),
        |counts| graph::draw(model, &counts.transitions().row_sums()),
    );
    Section {
        pictures: vec![picture],
        ..Section::new("model", "The model", "Wider edges are taken more often.")
    }
}

pub(crate) fn convergence(history: &[Iteration], last: f64) -> Option<Section> {
    let thinned = history.iter().enumerate().step_by(history.len().div_ceil(DRAWN_UPDATES).max(1));
    let points = Vec::from_iter(
        thinned
            .map(|(k, update)| (k as f64, update.log_likelihood))
            .chain([(history.len() as f64, last)]),
    );
    let chart = |title, points: &[(f64, f64)]| {
        Chart {
            title,
            axes: ["updates", "log-likelihood"],
            lines: vec![("", points.to_vec())],
            ..Default::default()
        }
        .to_svg()
    };
    let mut pictures = vec![chart("All updates", &points)];
    pictures.extend(
        (points.len() >= 12).then(|| chart("The second half", &points[points.len() / 2..])),
    );
    let caption =
        "The log-likelihood on the way from the start that was kept. It should level off.";
    (!history.is_empty())
        .then(|| Section { pictures, ..Section::new("convergence", "Convergence", caption) })
}

pub(crate) fn sizes(sizes: &[SizeTried], chosen: usize) -> Option<Section> {
    let chart = |title, axis, value: fn(&SizeTried) -> Option<f64>| {
        let points = Vec::from_iter(
            sizes.iter().filter_map(|size| Some((size.states as f64, value(size)?))),
        );
        let mark = points.iter().copied().find(|point| point.0 == chosen as f64);
        (!points.is_empty()).then(|| {
            Chart {
                title,
                axes: ["states", axis],
                lines: vec![("", points)],
                mark,
                ..Default::default()
            }
            .to_svg()
        })
    };
    let criterion = sizes.first()?.criterion().0;
    let pictures = [
        chart(criterion, criterion, |size| Some(size.criterion().1)),
        chart("Traces learned from", "log-likelihood", |size| Some(size.log_likelihood)),
        chart("Traces held out", "log-likelihood", |size| size.held_out),
    ];
    let section = Section::new(
        "size",
        "The choice of size",
        format!("The {criterion} value is least at {chosen} states."),
    );
    Some(Section { pictures: pictures.into_iter().flatten().collect(), ..section })
}

pub(crate) fn least_likely(model: &Model, traces: &Traces, compute: Compute) -> Result<Section> {
    let logs = markovfit::score(model, traces, compute)?;
    let per_step = |entry: usize| logs[entry] / traces.steps(entry).len() as f64;
    let mut order = Vec::from_iter(0..traces.len());
    order.sort_by(|&a, &b| per_step(a).total_cmp(&per_step(b)));
    let steps = |entry: usize| {
        let (columns, rows) = (traces.columns(), traces.steps(entry));
        let step = |row: usize| {
            let numbers = Vec::from_iter(
                columns
                    .values_of(row)
                    .iter()
                    .take(3)
                    .filter(|value| !value.is_nan())
                    .map(|&value| rounded(value, 3)),
            );
            let shown = columns
                .labels
                .get(row)
                .map_or_else(|| numbers.join("/"), |label| shortened(label, 40));
            let gap = columns
                .times
                .get(row..row + 2)
                .filter(|_| row + 1 < rows.end && model.kind() == Kind::Ctmc);
            let after = columns
                .actions
                .get(row)
                .map(|action| shortened(action, 40))
                .or(gap.map(|times| rounded(times[1] - times[0], 2)));
            format!(
                "{}{}",
                if shown.is_empty() { "?" } else { &shown },
                after.map_or_else(String::new, |after| format!(" ({after})"))
            )
        };
        Vec::from_iter(
            rows.clone()
                .take(LISTED_STEPS)
                .map(step)
                .chain((rows.len() > LISTED_STEPS).then(|| "…".into())),
        )
        .join(" → ")
    };
    let row = |&entry: &usize| {
        let name =
            traces.name(entry).map_or_else(|| (entry + 1).to_string(), |name| shortened(name, 40));
        vec![name, traces.steps(entry).len().to_string(), rounded(per_step(entry), 4), steps(entry)]
    };
    let table =
        table(&["trace", "length", "per step", "steps"], order.iter().take(LISTED_TRACES).map(row));
    let caption = "By their log-likelihood per step. Brackets hold the action or the time until the next step.";
    Ok(Section { table, ..Section::new("unlikely", "The least likely traces", caption) })
}

pub(crate) fn transitions(model: &Model, counts: &ExpectedCounts) -> Section {
    let (counts, totals) = (counts.transitions(), counts.transitions().row_sums());
    let mut entries = Vec::from_iter(counts.entries().filter(|entry| entry.2 >= 0.5));
    entries.sort_by(|a, b| b.2.total_cmp(&a.2));
    let name = |state: usize| {
        let (name, detail) = describe(model, state);
        format!("{} ({detail})", shortened(&name, 40))
    };
    let row = |&(row, to, count): &(usize, u32, f64)| {
        let value = model.transitions().get(row, to as usize);
        let [low, high] = match model.kind() {
            Kind::Ctmc => [-1.96f64, 1.96].map(|side| value * (side / count.sqrt()).exp()),
            _ => share_interval(value * totals[row], totals[row]),
        };
        let action = model
            .actions()
            .get(row % model.rows_per_state())
            .map_or_else(String::new, |action| format!(" on {}", shortened(action, 40)));
        let interval = format!("{} to {}", rounded(low, 3), rounded(high, 3));
        vec![
            name(row / model.rows_per_state()) + &action,
            name(to as usize),
            rounded(value, 3),
            interval,
            format!("{count:.0}"),
        ]
    };
    let headings = [
        "from",
        "to",
        if model.kind() == Kind::Ctmc { "rate" } else { "probability" },
        "95% interval",
        "times taken",
    ];
    let is_hidden = !model.kind().is_labelled() || model.states() > model.labels().len();
    let doubt = if is_hidden {
        " They take the hidden states as seen, so the true intervals are wider."
    } else {
        ""
    };
    let caption = format!(
        "The transitions that are taken most, with intervals from how often they are.{doubt}"
    );
    Section {
        table: table(&headings, entries.iter().take(LISTED_TRANSITIONS).map(row)),
        ..Section::new("estimates", "Estimates", caption)
    }
}

pub(crate) fn constants(estimate: &Estimate) -> Section {
    let row = |own: &markovfit::Estimated| {
        let interval = match own.interval {
            Some([low, high]) => format!("{} to {}", rounded(low, 4), rounded(high, 4)),
            None if estimate.on_boundary.contains(&own.name) => "on a boundary".to_owned(),
            None => "not determined".to_owned(),
        };
        vec![
            own.name.clone(),
            rounded(own.value, 5),
            own.standard_error.map_or_else(String::new, |error| rounded(error, 3)),
            interval,
        ]
    };
    let table = table(
        &["constant", "value", "standard error", "95% interval"],
        estimate.parameters.iter().chain(&estimate.combinations).map(row),
    );
    Section {
        table,
        ..Section::new(
            "estimates",
            "Estimates",
            "Standard errors come from the observed information.",
        )
    }
}
