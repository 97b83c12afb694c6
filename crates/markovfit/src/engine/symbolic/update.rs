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

    let of_action = |(counts, old)| {
        let totals = manager.matrix_times_vector(counts, &ones, &ones)?;
        let kept =
            manager.add_kronecker(&manager.zero(), old, &without_evidence(&totals)?, &ones)?;
        manager.add_kronecker(&kept, counts, &manager.map(&totals, Real::inverse)?, &ones)
    };
    let transitions =
        counts.transitions.iter().zip(&old.transitions).map(of_action).collect::<Result<_, _>>()?;

    // The last tag is the blank.
    let by_label = &counts.tags[..counts.tags.len().saturating_sub(1)];
    let totals = by_label.iter().try_fold(manager.zero(), |sum, part| manager.add(&sum, part))?;
    let unvisited = without_evidence(&totals)?;
    let tags = (by_label.iter().zip(&old.tags))
        .map(|(visits, old)| {
            let share = |visits: f64, total: f64| if total > 0.0 { visits / total } else { 0.0 };
            let learned = manager.zip(visits, &totals, Zero::Absorbing, share)?;
            manager.add(&learned, &manager.hadamard(old, &unvisited)?)
        })
        .chain(old.tags.last().cloned().map(Ok))
        .collect::<Result<_, _>>()?;
    Ok(Numbers { initial, transitions, tags })
}
