//! Traces as constraints on a template's states.

use markovfit_prism::{ModelType, Observable, Program, Template, Type};
use rustc_hash::FxHashMap;

use crate::error::quoted;
use crate::state_space::{JoinedLabels, action_name};
use crate::{Error, MISSING, Numbering, Result, Sampling, Traces};

/// The symbol of an observation that no trace has.
const UNSEEN: u32 = MISSING - 1;
/// The channel of the jumps that must have a row of their own; other jumps take channel 0.
pub(super) const RECORDED: u32 = 1;

/// What lies between two rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passage {
    Step,
    UntimedJump,
    Timed(Sampling),
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    /// What is seen, or [`MISSING`].
    pub symbol: u32,
    /// The action that led here, if choices are told apart by it.
    pub action: Option<u32>,
    /// The time since the row before.
    pub gap: f64,
    /// Whether it only marks when watching stopped.
    pub is_end: bool,
}

/// The rows that `count` traces share, of which the first is `entry`.
pub(super) struct Course {
    pub rows: Vec<Row>,
    pub count: f64,
    pub entry: usize,
}

pub(super) struct Evidence {
    pub courses: Vec<Course>,
    pub passage: Passage,
    pub by_action: bool,
    pub has_exact_entry: bool,
    pub resolution: f64,
    /// The observables, then the exactly timed label if there is one.
    pub observables: Vec<Observable>,
    naming: Naming,
}

enum Naming {
    /// The symbol of each tuple of values.
    Values(FxHashMap<Vec<u64>, u32>),
    /// The observables are the labels and "is initial", and the traces join the labels' names.
    Joined(Numbering),
}

/// What can be seen of a state.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sight {
    pub symbol: u32,
    /// Whether it has the exactly timed label.
    pub is_inside: bool,
}

fn key(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| (value + 0.0).to_bits()).collect()
}

fn number(cell: &str) -> Option<f64> {
    let truth = ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word));
    truth.map(|place| place as f64).or_else(|| cell.parse().ok())
}

impl Evidence {
    pub fn new(
        program: &Program,
        template: &Template,
        traces: &Traces,
        exact_entry: Option<&str>,
    ) -> Result<Self> {
        let columns = traces.columns();
        if !columns.states.rows.is_empty() {
            return Err(
                traces.general("a template has no named states; observe its variables instead")
            );
        }
        let passage = match (program.model_type(), columns.times.is_empty(), traces.sampling()) {
            (ModelType::Dtmc | ModelType::Mdp, ..) => Passage::Step,
            (_, true, _) => Passage::UntimedJump,
            (.., Some(sampling)) => Passage::Timed(sampling),
            (.., None) => return Err(traces.unknown_sampling()),
        };
        if matches!(passage, Passage::Timed(_)) {
            traces.time_factor(None)?;
        }
        let (mut observables, naming, symbols) = Self::symbols(program, template, traces)?;
        if let Some(name) = exact_entry {
            let label = program.observable(name)?;
            if label.ty != Type::Bool || passage != Passage::Timed(Sampling::Snapshots) {
                return Err(Error::Request(
                    "an exact entry needs snapshots of a CTMC, and a label to enter".into(),
                ));
            }
            observables.push(label);
        }
        let by_action =
            program.model_type() == ModelType::Mdp && !columns.actions.numbering.names().is_empty();
        let action_after = |row: usize| {
            let name = columns.actions.get(row).unwrap_or_default();
            let own = program.actions().iter().position(|own| action_name(own) == name);
            own.map(|number| number as u32).ok_or_else(|| {
                traces.fault_at_row(row, format!("the model has no action {}", quoted(name)))
            })
        };
        let (mut courses, mut places) = (Vec::<Course>::new(), FxHashMap::default());
        for entry in 0..traces.len() {
            let is_timed = matches!(passage, Passage::Timed(_));
            let range = if is_timed { traces.rows(entry) } else { traces.steps(entry) };
            let row = |row: usize| {
                if symbols[row] == MISSING && passage == Passage::Timed(Sampling::Changes) {
                    return Err(traces.fault_at_row(row, "a change needs its observation".into()));
                }
                let before = (row > range.start).then(|| row - 1);
                Ok(Row {
                    symbol: symbols[row],
                    action: before.filter(|_| by_action).map(action_after).transpose()?,
                    gap: before
                        .filter(|_| is_timed)
                        .map_or(0.0, |before| columns.times[row] - columns.times[before]),
                    is_end: row == traces.steps(entry).end,
                })
            };
            let rows: Vec<Row> = range.clone().map(row).collect::<Result<_>>()?;
            let identity = Vec::from_iter(
                rows.iter().map(|row| (row.symbol, row.action, row.gap.to_bits(), row.is_end)),
            );
            let place = *places.entry(identity).or_insert(courses.len());
            courses.extend((place == courses.len()).then_some(Course { rows, count: 0.0, entry }));
            courses[place].count += traces.counts()[entry] as f64;
        }
        let (has_exact_entry, resolution) =
            (exact_entry.is_some(), traces.resolution().unwrap_or(1.0));
        Ok(Self { courses, passage, by_action, has_exact_entry, resolution, observables, naming })
    }

    /// What is observed, and each row's symbol.
    fn symbols(
        program: &Program,
        template: &Template,
        traces: &Traces,
    ) -> Result<(Vec<Observable>, Naming, Vec<u32>)> {
        let columns = traces.columns();
        let named: Result<Vec<_>, _> =
            columns.observed.iter().map(|column| program.observable(&column.0)).collect();
        let observables = match named {
            Ok(named) if !named.is_empty() => named,
            Err(error)
                if columns.observed.len() > 1
                    || program.label_names().next().is_none()
                    || columns.labels.rows.is_empty() =>
            {
                return Err(error.into());
            }
            _ => {
                let mut labels = template.label_observables();
                labels.push(template.initial_observable());
                return Ok((
                    labels,
                    Naming::Joined(columns.labels.numbering.clone()),
                    columns.labels.rows.clone(),
                ));
            }
        };
        let mut numbers = FxHashMap::default();
        let mut symbol = |values: &[f64]| {
            let next = numbers.len() as u32;
            *numbers.entry(key(values)).or_insert(next)
        };
        let of_label = |name: &String| {
            let values: Vec<f64> = match observables.len() {
                1 => vec![number(&name.replace(',', "."))?],
                _ => name.split(',').map(number).collect::<Option<_>>()?,
            };
            (values.len() == observables.len()).then(|| symbol(&values))
        };
        let of_labels = Vec::from_iter(traces.labels().iter().map(of_label));
        let of_row = |row: usize| match (columns.labels.rows.get(row), columns.values_of(row)) {
            (Some(&MISSING), _) => Ok(MISSING),
            (Some(&label), _) => of_labels[label as usize].ok_or_else(|| {
                let name = quoted(&traces.labels()[label as usize]);
                traces.fault_at_row(
                    row,
                    format!("{name} is not a number or truth value for each column"),
                )
            }),
            (None, values) if values.iter().all(|value| value.is_nan()) => Ok(MISSING),
            (None, values) => Ok(symbol(values)),
        };
        let symbols = (0..columns.rows()).map(of_row).collect::<Result<_>>()?;
        Ok((observables, Naming::Values(numbers), symbols))
    }

    /// The jumps that are seen in a unit of time, which is at most the model's typical exit rate.
    pub fn pace(&self) -> Option<f64> {
        let (mut jumps, mut time) = (0.0, 0.0);
        for course in &self.courses {
            for pair in course.rows.windows(2) {
                let is_jump = pair[0].symbol != pair[1].symbol
                    || self.passage == Passage::Timed(Sampling::Jumps);
                jumps += course.count * f64::from(is_jump);
                time += course.count * pair[1].gap;
            }
        }
        (time > 0.0).then(|| f64::max(jumps, 1.0) / time)
    }

    /// The channel of a transition, by which a step picks the transitions that it takes.
    pub fn channel(&self, from: Sight, action: u32, to: Sight) -> u32 {
        match self.passage {
            _ if self.by_action => action,
            Passage::Timed(Sampling::Changes) if from.symbol != to.symbol => RECORDED,
            _ if to.is_inside && !from.is_inside => RECORDED,
            _ => 0,
        }
    }
}

/// Tells what states show.
pub(super) struct Viewer<'e> {
    pub evidence: &'e Evidence,
    known: FxHashMap<Vec<u64>, Sight>,
    insides: FxHashMap<u32, bool>,
    joined: JoinedLabels,
}

impl<'e> Viewer<'e> {
    pub fn new(evidence: &'e Evidence) -> Self {
        let (known, insides, joined) = Default::default();
        Self { evidence, known, insides, joined }
    }

    /// The sight of a state in which the evidence's observables have these values.
    pub fn sight(&mut self, values: &[f64]) -> Result<Sight> {
        let all = key(values);
        if let Some(&sight) = self.known.get(&all) {
            return Ok(sight);
        }
        let Evidence { naming, observables, has_exact_entry, .. } = self.evidence;
        let shown = values.len() - usize::from(*has_exact_entry);
        let symbol = match naming {
            Naming::Values(symbols) => symbols.get(&all[..shown]).copied(),
            Naming::Joined(labels) => {
                let declared = Vec::from_iter(
                    observables[..shown - 1].iter().map(|label| label.name.as_str()),
                );
                let own = Vec::from_iter(
                    (0..declared.len() as u32).filter(|&label| values[label as usize] != 0.0),
                );
                let number = self.joined.number(&declared, &own, || values[shown - 1] != 0.0)?;
                let name = &self.joined.numbering.names()[number as usize];
                labels.names().iter().position(|label| label == name).map(|place| place as u32)
            }
        };
        let is_inside = values.get(shown).is_some_and(|&value| value != 0.0);
        if symbol
            .is_some_and(|symbol| *self.insides.entry(symbol).or_insert(is_inside) != is_inside)
        {
            let name = &observables[shown].name;
            return Err(Error::Request(format!(
                "the observations do not tell whether a state is in {name}; observe it too"
            )));
        }
        Ok(*self.known.entry(all).or_insert(Sight { symbol: symbol.unwrap_or(UNSEEN), is_inside }))
    }
}
