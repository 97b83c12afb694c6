//! Finds where a trace leaves what a model can produce.

use crate::error::quoted;
use crate::traces::Encoded;
use crate::{Error, Model};

/// The error for a trace of probability zero, naming the first step that no state can take.
pub(crate) fn explain_impossible(model: &Model, traces: &Encoded, entry: usize) -> Error {
    let (symbols, emissions) = (traces.symbols(entry), model.emissions());
    let name = |symbol: u32| quoted(&model.labels()[symbol as usize]);
    let mut possible: Vec<u32> =
        (0..).zip(model.initial()).filter(|state| *state.1 > 0.0).map(|state| state.0).collect();
    let first_label = emissions.row(possible[0] as usize).columns[0];
    let mut reached_at = vec![usize::MAX; model.states()];
    for (step, &symbol) in symbols.iter().enumerate() {
        possible.retain(|&state| emissions.get(state as usize, symbol as usize) > 0.0);
        if possible.is_empty() {
            let cause = match step {
                0 => format!(
                    "it cannot begin with {}, though it can with {}",
                    name(symbol),
                    name(first_label)
                ),
                _ => format!(
                    "{} cannot follow the steps up to {}",
                    name(symbol),
                    name(symbols[step - 1])
                ),
            };
            return traces.traces.fault(
                entry,
                format!("the model cannot produce this trace: at step {}, {cause}", step + 1),
            );
        }
        let successors =
            possible.iter().flat_map(|&state| model.transitions().row(state as usize).columns);
        possible = successors
            .copied()
            .filter(|&next| std::mem::replace(&mut reached_at[next as usize], step) != step)
            .collect();
    }
    traces.traces.fault(entry, "the model cannot produce this trace".into())
}
