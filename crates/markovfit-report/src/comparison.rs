//! The traces beside ones that the model draws.

use markovfit::{
    Compute, Constraints, Fixed, Kind, LearnOptions, MISSING, Method, Model, Result, Search,
    Simulation, Traces,
};

use crate::Section;
use crate::chart::Chart;

/// About as many rows are drawn from the model.
const DRAWN_ROWS: f64 = 2e5;
const MOST_CHARTS: usize = 6;
const POINTS: usize = 200;

/// Values with how often each occurs.
type Sample = Vec<(f64, f64)>;

/// The share of the sample up to each of about `POINTS` values, as steps.
fn distribution(mut sample: Sample) -> Vec<(f64, f64)> {
    sample.sort_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = sample.iter().map(|own| own.1).sum();
    let (mut points, mut below, mut shown) = (Vec::new(), 0.0, 0.0);
    for equal in sample.chunk_by(|a, b| a.0 == b.0) {
        let before = below;
        below += equal.iter().map(|own| own.1 / total).sum::<f64>();
        if points.is_empty() || below - shown >= 1.0 / POINTS as f64 || below > 1.0 - 1e-9 {
            points.extend([(equal[0].0, before), (equal[0].0, below)]);
            shown = below;
        }
    }
    points
}

/// Sets a quantity of the observed traces beside that of the predicted ones.
fn compared(
    title: &str,
    axis: &str,
    both: [&Traces; 2],
    is_logarithmic: bool,
    measure: impl Fn(&Traces, usize, &mut dyn FnMut(f64)),
) -> Option<String> {
    let [observed, mut predicted] = both.map(|traces| {
        let mut sample = Sample::new();
        for (entry, &count) in traces.counts().iter().enumerate() {
            measure(traces, entry, &mut |value| sample.push((value, count as f64)));
        }
        distribution(sample)
    });
    // The model may draw times far below anything that the clock can show.
    let least =
        observed.iter().map(|point| point.0).find(|&value| value > 0.0 || !is_logarithmic)?;
    predicted.retain(|point| !is_logarithmic || point.0 >= least / 2.0);
    let lines = vec![("observed", observed), ("model", predicted)];
    Some(
        Chart { title, axes: [axis, "share up to this"], is_logarithmic, lines, mark: None }
            .to_svg(),
    )
}

/// The model with the chance of ending in each state that the traces show.
fn with_ends(model: &Model, traces: &Traces, compute: Compute) -> Result<Model> {
    let fixed =
        vec![Fixed::Initial(None), Fixed::Transitions(None, None), Fixed::Emissions(None, None)];
    let constraints = Constraints { fixed, ..Default::default() };
    let options = LearnOptions {
        compute,
        method: Method::Em,
        iterations: Some(3),
        constraints,
        ..Default::default()
    };
    let search = Search { start: Some(model.clone()), end_event: true, ..Default::default() };
    Ok(markovfit::search(traces, &search, &options, &mut ())?.model)
}

pub(crate) fn sections(model: &Model, traces: &Traces, compute: Compute) -> Result<Vec<Section>> {
    let lengths = Vec::from_iter((0..traces.len()).map(|entry| traces.steps(entry).len()));
    let longest = *lengths.iter().max().expect("there is a trace");
    let is_timed = model.kind() == Kind::Ctmc && !traces.columns().times.is_empty();
    let factor = if is_timed { traces.time_factor(model.time_unit())? } else { 1.0 };
    let duration = |traces: &Traces, entry: usize| {
        traces.times(entry).last().map_or(0.0, |last| last - traces.times(entry)[0])
    };
    // Traces that were all watched for as long end by the clock, and others by themselves.
    let is_watched = is_timed && (0..traces.len()).all(|entry| traces.is_censored(entry));
    let until = (0..traces.len())
        .map(|entry| duration(traces, entry) * factor)
        .reduce(f64::max)
        .filter(|&time| is_watched && time > 0.0);
    let varies = lengths.iter().any(|&length| length != longest);
    let adds_ends = varies && until.is_none() && model.stops().is_none();
    let ending = adds_ends.then(|| with_ends(model, traces, compute)).transpose()?;
    let mean = traces.observations() / traces.counts().iter().sum::<u64>() as f64;
    let length = if varies { 4 * longest } else { longest }.min(20 * DRAWN_ROWS as usize);
    let count = ((DRAWN_ROWS / mean).ceil() as usize).min((1 << 26) / length).clamp(1, 20_000);
    let drawn = markovfit::simulate(
        ending.as_ref().unwrap_or(model),
        &Simulation { until, ..Simulation::new(count, length, 0) },
    )?;

    let both = [traces, &drawn];
    let scale = |own: &Traces| if std::ptr::eq(own, traces) { factor } else { 1.0 };
    let unit = model.time_unit().map_or("time".to_owned(), |unit| unit.to_string());
    let mut by_length = Section::new("lengths", "Lengths", match (varies, adds_ends) {
        (false, _) => format!("Every trace has {longest} observations."),
        (_, true) => "Where the lines agree, the model fits. It does not learn when traces end, so here each state ends them as often as it does in the traces.".to_owned(),
        _ => "Where the lines agree, the model fits.".to_owned(),
    });
    if varies {
        let measure = |own: &Traces, entry: usize, add: &mut dyn FnMut(f64)| {
            add(own.steps(entry).len() as f64)
        };
        by_length.pictures.extend(compared(
            "Observations in a trace",
            "observations",
            both,
            longest > 100,
            measure,
        ));
    }
    if is_timed && until.is_none() && traces.len() > 1 {
        by_length.pictures.extend(compared(
            "From first to last",
            &unit,
            both,
            true,
            |own, entry, add| add(duration(own, entry) * scale(own)),
        ));
    }

    let actions =
        if model.kind() == Kind::Mdp { " The model takes its actions at random." } else { "" };
    let mut by_label = match (model.kind().is_numeric(), is_timed) {
        (true, _) => Section::new("waiting", "Values", "The values in each dimension."),
        (_, true) => Section::new(
            "waiting",
            "Waiting times",
            "The time until the next jump, after each of the commonest labels.",
        ),
        _ => Section::new(
            "waiting",
            "Waiting times",
            format!(
                "The steps until the label changes, for each of the commonest labels.{actions}"
            ),
        ),
    };
    for (k, name) in model.labels().iter().enumerate().take(if model.kind().is_numeric() {
        MOST_CHARTS
    } else {
        0
    }) {
        by_label.pictures.extend(compared(name, "value", both, false, |own, entry, add| {
            let column =
                own.columns().observed.iter().position(|column| column.0 == *name).unwrap_or(k);
            own.rows(entry)
                .map(|row| own.columns().values_of(row)[column])
                .filter(|value| !value.is_nan())
                .for_each(add)
        }));
    }
    for name in commonest_labels(traces) {
        let numbers = both.map(|own| {
            own.labels().iter().position(|label| label == name).map(|number| number as u32)
        });
        by_label.pictures.extend(compared(
            name,
            if is_timed { &unit } else { "steps" },
            both,
            is_timed,
            |own, entry, add| {
                let (label, symbols) = (
                    numbers[usize::from(!std::ptr::eq(own, traces))],
                    &own.symbols(entry)[..own.steps(entry).len()],
                );
                if is_timed {
                    let stays =
                        symbols[..symbols.len() - 1].iter().zip(own.times(entry).windows(2));
                    stays
                        .filter(|stay| Some(*stay.0) == label)
                        .for_each(|(_, times)| add((times[1] - times[0]) * scale(own)));
                } else {
                    symbols
                        .chunk_by(|a, b| a == b)
                        .filter(|run| Some(run[0]) == label)
                        .for_each(|run| add(run.len() as f64));
                }
            },
        ));
    }
    Ok(vec![by_length, by_label])
}

/// The labels that are most often followed by another step.
fn commonest_labels(traces: &Traces) -> impl Iterator<Item = &String> {
    let mut counts = Vec::from_iter(traces.labels().iter().map(|name| (0, name)));
    for (entry, &count) in traces.counts().iter().enumerate() {
        let followed =
            traces.symbols(entry).iter().rev().skip(1).filter(|&&label| label != MISSING);
        followed.for_each(|&label| counts[label as usize].0 += count);
    }
    counts.sort_by_key(|own| std::cmp::Reverse(own.0));
    counts.into_iter().take(MOST_CHARTS).filter(|own| own.0 > 0).map(|own| own.1)
}
