//! The state distribution given the observations so far, one observation at a time.

use markovfit_dd::Number;
use markovfit_prism::Type;

use crate::engine::{Real, Weights, Wide, log_stay};
use crate::error::quoted;
use crate::traces::Purpose;
use crate::{Error, Kind, Matrix, Model, Result, Traces, TracesBuilder};

/// Products above this need no wide exponent.
const SAFE_PRODUCT: f64 = 1e-290;

/// One step of a trace.
#[derive(Clone, Copy, Debug, Default)]
pub struct Event<'e> {
    /// The label, unless it is missing or states show numbers.
    pub label: Option<&'e str>,
    /// The numbers, with NaN for one that is missing.
    pub values: &'e [f64],
    /// For an MDP, the action that led here. The first event needs none.
    pub action: Option<&'e str>,
    /// For a CTMC, the time since the event before, if it is known.
    pub after: Option<f64>,
}

/// Follows one trace as it arrives. It cannot underflow, however long that goes on.
#[derive(Clone)]
pub struct Filter {
    model: Model,
    jumps: Matrix,
    /// By row.
    least_jumps: Vec<f64>,
    exit_rates: Vec<f64>,
    /// The possible states with their probabilities; none before the first event.
    belief: Vec<(usize, Wide)>,
    log_likelihood: f64,
    /// What a stay of zero is shorter than.
    resolution: f64,
}

impl Filter {
    /// A filter that has seen nothing.
    pub fn new(model: &Model) -> Self {
        let (jumps, exit_rates) =
            (model.jump_probabilities().into_owned(), model.transitions().row_sums());
        // Until a clock shows its resolution, it is taken to be far finer than any stay.
        let resolution = 1e-9 / exit_rates.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        Self {
            model: model.clone(),
            least_jumps: (0..jumps.rows())
                .map(|row| jumps.row(row).values.iter().copied().fold(1.0, f64::min))
                .collect(),
            jumps,
            exit_rates,
            belief: Vec::new(),
            log_likelihood: 0.0,
            resolution,
        }
    }

    /// Forgets the events so far.
    pub fn restart(&mut self) {
        (self.belief, self.log_likelihood) = (Vec::new(), 0.0);
    }

    /// Takes in an event. If the model cannot produce it, this fails and the filter stays as it was.
    pub fn observe(&mut self, event: &Event) -> Result<()> {
        let mut builder = TracesBuilder::default();
        if self.model.kind().is_numeric() {
            builder.columns.observed = vec![(String::new(), Type::Real); event.values.len()];
            builder.columns.values.extend(event.values);
        } else {
            builder.columns.labels.push(event.label);
        }
        let mut action = 0;
        if self.model.kind() == Kind::Mdp {
            builder.columns.actions.push(None);
            let found =
                self.model.actions().iter().position(|name| Some(name.as_str()) == event.action);
            let unknown = || {
                Error::Request(format!(
                    "the model has no action {}",
                    quoted(event.action.unwrap_or_default())
                ))
            };
            action = found.or(self.belief.is_empty().then_some(0)).ok_or_else(unknown)?;
        }
        if event.after.is_some_and(|time| !(0.0..f64::INFINITY).contains(&time)) {
            return Err(Error::Request("the time since the event before must be 0 or more".into()));
        }
        builder.end_trace(1, 0);
        let row = builder.finish(None)?;
        let encoded = row.encode(&self.model, Purpose::Filtering)?;
        let is_possible = self.advance(
            action,
            event.after,
            Weights::new(&self.model, &encoded)?.of(encoded.symbols(0)[0]),
        );
        if is_possible {
            Ok(())
        } else {
            Err(Error::Request("the model cannot produce this event after those before it".into()))
        }
    }

    /// The probability of each state: given the events so far or, before any, at the start.
    pub fn probabilities(&self) -> Vec<f64> {
        if self.belief.is_empty() {
            return self.model.initial().to_vec();
        }
        let mut shares = vec![0.0; self.model.states()];
        self.belief.iter().for_each(|&(state, share)| shares[state] = share.to_f64());
        shares
    }

    /// The log-probability that a trace begins with the events so far.
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    /// The probability of reaching each state by the next step, over a factor whose logarithm follows.
    fn arrivals(&self, action: usize, after: Option<f64>) -> (Vec<Wide>, f64) {
        if self.belief.is_empty() {
            return (self.model.initial().iter().map(|&p| Wide::from_f64(p)).collect(), 0.0);
        }
        let stay = after.filter(|_| self.model.kind() == Kind::Ctmc);
        let log_weight = |state: usize| {
            stay.map_or(0.0, |length| log_stay(self.exit_rates[state], length, self.resolution))
        };
        let top = self.belief.iter().map(|&(state, _)| log_weight(state)).fold(f64::MIN, f64::max);
        let (mut arrivals, mut plain) =
            (vec![Wide::ZERO; self.model.states()], vec![0.0; self.model.states()]);
        for &(state, share) in &self.belief {
            let goes_on =
                Wide::from_f64(self.model.stops().map_or(1.0, |stops| 1.0 - stops[state]));
            let leaving = share * goes_on * Wide::from_ln(log_weight(state) - top);
            let (number, share) = (self.model.rows_of(state).start + action, leaving.to_f64());
            let row = self.jumps.row(number);
            if share * self.least_jumps[number] < SAFE_PRODUCT {
                row.iter().for_each(|(to, p)| {
                    arrivals[to as usize] = arrivals[to as usize] + leaving * Wide::from_f64(p)
                });
            } else if row.values.len() == plain.len() {
                plain.iter_mut().zip(row.values).for_each(|(sum, p)| *sum += share * p);
            } else {
                row.iter().for_each(|(to, p)| plain[to as usize] += share * p);
            }
        }
        arrivals.iter_mut().zip(plain).for_each(|(sum, plain)| *sum = *sum + Wide::from_f64(plain));
        (arrivals, top)
    }

    /// Gives whether the step is possible, and takes it only then.
    fn advance(
        &mut self,
        action: usize,
        after: Option<f64>,
        (mut weights, shift): (Vec<(usize, Wide)>, f64),
    ) -> bool {
        let (arrivals, stay_shift) = self.arrivals(action, after);
        weights.iter_mut().for_each(|(state, weight)| *weight = *weight * arrivals[*state]);
        weights.retain(|(_, weight)| !weight.is_zero());
        let total = weights.iter().fold(Wide::ZERO, |sum, &(_, weight)| sum + weight);
        if !total.is_zero() {
            weights.iter_mut().for_each(|(_, weight)| *weight = *weight * total.inverse());
            (self.belief, self.log_likelihood) =
                (weights, self.log_likelihood + shift + stay_shift + total.ln());
        }
        !total.is_zero()
    }

    /// Follows each of the entries from its start, and calls `visit` after each step.
    fn follow(
        model: &Model,
        traces: &Traces,
        entries: std::ops::Range<usize>,
        mut visit: impl FnMut(usize, &Self),
    ) -> Result<()> {
        let encoded = traces.encode(model, Purpose::Filtering)?;
        let factor =
            if model.kind() == Kind::Ctmc { traces.time_factor(model.time_unit())? } else { 1.0 };
        let (weights, mut filter) = (
            Weights::new(model, &encoded)?,
            Self { resolution: traces.resolution().unwrap_or(1.0) * factor, ..Self::new(model) },
        );
        for entry in entries {
            filter.restart();
            let (times, first) = (traces.times(entry), traces.rows(entry).start);
            for (step, &symbol) in encoded.symbols(entry).iter().enumerate() {
                let after = times
                    .get(step)
                    .filter(|_| step > 0)
                    .map(|time| (time - times[step - 1]) * factor);
                if !filter.advance(
                    encoded.alphabet.tag(symbol).action as usize,
                    after,
                    weights.of(symbol),
                ) {
                    let shown = traces
                        .columns()
                        .labels
                        .get(first + step)
                        .map_or_else(|| "this observation".to_owned(), quoted);
                    let cause = if step == 0 {
                        format!("no trace can begin with {shown}")
                    } else {
                        format!("{shown} cannot follow the steps before")
                    };
                    return Err(traces.fault(
                        entry,
                        format!(
                            "the model cannot produce this trace: at step {}, {cause}",
                            step + 1
                        ),
                    ));
                }
                visit(entry, &filter);
            }
        }
        Ok(())
    }
}

/// For each entry, step by step, the probability of each state given the steps up to that one.
///
/// # Errors
///
/// If the model cannot produce a trace.
pub fn filter(model: &Model, traces: &Traces) -> Result<Vec<Vec<f64>>> {
    traces.encode(model, Purpose::Likelihood)?;
    crate::infer::require_room_for_shares(traces.columns().rows(), model.states())?;
    let mut all = vec![Vec::new(); traces.len()];
    Filter::follow(model, traces, 0..traces.len(), |entry, filter| {
        all[entry].extend(filter.probabilities())
    })?;
    Ok(all)
}

/// The error for a trace of probability zero, naming the first step that no state can take.
pub(crate) fn explain_impossible(model: &Model, traces: &Traces, entry: usize) -> Error {
    let ending = || {
        traces.fault(
            entry,
            "the model cannot produce this trace: it cannot end at its last step".into(),
        )
    };
    Filter::follow(model, traces, entry..entry + 1, |_, _| {}).err().unwrap_or_else(ending)
}
