//! The M-step as operations on diagrams.

use markovfit_dd::{Diagram, Full, Manager, Zero};

use super::diagrams::Numbers;
use crate::engine::wide::Real;

/// The model that `counts` make likeliest. A state without counts keeps its rows of `old`.
pub(super) fn maximise(
    manager: &Manager<f64>,
    old: &Numbers<f64>,
    counts: &Numbers<f64>,
) -> Result<Numbers<f64>, Full> {
    let ones = manager.constant_vector(1.0)?;
    let without_evidence = |totals: &Diagram<f64>| {
        manager.zip(&ones, totals, Zero::Ordinary, |_, total| f64::from(total == 0.0))
    };

    let traces = manager.sum(&counts.initial);
    let initial = manager.map(&counts.initial, |count| count / traces)?;

    let totals = manager.matrix_times_vector(&counts.transitions, &ones, &ones)?;
    let kept = manager.add_kronecker(
        &manager.zero(),
        &old.transitions,
        &without_evidence(&totals)?,
        &ones,
    )?;
    let transitions = manager.add_kronecker(
        &kept,
        &counts.transitions,
        &manager.map(&totals, Real::inverse)?,
        &ones,
    )?;

    let totals =
        counts.emissions.iter().try_fold(manager.zero(), |sum, part| manager.add(&sum, part))?;
    let unvisited = without_evidence(&totals)?;
    let emissions = (counts.emissions.iter().zip(&old.emissions))
        .map(|(visits, old)| {
            let share = |visits: f64, total: f64| if total > 0.0 { visits / total } else { 0.0 };
            let learned = manager.zip(visits, &totals, Zero::Absorbing, share)?;
            manager.add(&learned, &manager.hadamard(old, &unvisited)?)
        })
        .collect::<Result<_, _>>()?;
    Ok(Numbers { initial, transitions, emissions })
}
