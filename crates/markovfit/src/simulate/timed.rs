//! A continuous-time path, recorded as jumps, changes or snapshots.

use super::{MOST_ROWS, Process, Simulation, too_many_rows};
use crate::random::{self, Rng};
use crate::{Columns, Error, Result, Sampling};

/// The most jumps in a row that may go unrecorded.
const MOST_UNSEEN_JUMPS: usize = 1 << 28;

pub(super) fn sampling(simulation: &Simulation) -> Sampling {
    simulation.sampling.unwrap_or(if simulation.every.is_some() {
        Sampling::Snapshots
    } else {
        Sampling::Jumps
    })
}

struct Recorder<'c> {
    columns: &'c mut Columns,
    /// The number of rows at which the trace is complete.
    last_row: usize,
    unseen_jumps: usize,
}

impl Recorder<'_> {
    fn is_complete(&self) -> bool {
        self.columns.times.len() >= self.last_row
    }

    fn record(&mut self, time: f64, seen: &Columns) -> Result<()> {
        if self.columns.times.len() == MOST_ROWS {
            return Err(too_many_rows());
        }
        self.columns.times.push(time);
        self.columns.labels.rows.extend(&seen.labels.rows);
        self.columns.values.extend(&seen.values);
        self.unseen_jumps = 0;
        Ok(())
    }
}

/// Appends one trace. Gives whether its last row marks when watching stopped.
pub(super) fn draw(
    process: &mut impl Process,
    simulation: &Simulation,
    columns: &mut Columns,
    rng: &mut Rng,
) -> Result<bool> {
    let (sampling, until) = (sampling(simulation), simulation.until.unwrap_or(f64::INFINITY));
    let last_row = simulation.length.map_or(usize::MAX, |length| columns.times.len() + length);
    let mut recorder = Recorder { columns, last_row, unseen_jumps: 0 };
    let (mut seen, mut before) = (Columns::default(), Columns::default());
    process.observe(&mut seen, rng)?;
    recorder.record(0.0, &seen)?;
    let (mut now, mut snapshots, mut is_inside) = (0.0, 1.0, process.is_in_exact_entry()?);
    while !recorder.is_complete() && !process.stops(rng) {
        let jump = process.step(rng)?;
        if jump.is_none() && is_inside {
            break;
        }
        now += jump.map_or(f64::INFINITY, |jump| -random::positive(rng).ln() / jump.exit_rate);
        if let Some(every) = simulation.every {
            // The last snapshot may be due a rounding error after the end.
            while snapshots * every < now.min(until + every * 1e-9) && !recorder.is_complete() {
                recorder.record((snapshots * every).min(until), &seen)?;
                snapshots += 1.0;
            }
        }
        if now > until && sampling != Sampling::Snapshots {
            return recorder.record(until, &seen).map(|()| true);
        }
        if now > until || now.is_infinite() || recorder.is_complete() {
            break;
        }
        std::mem::swap(&mut seen, &mut before);
        seen.labels.rows.clear();
        seen.values.clear();
        process.observe(&mut seen, rng)?;
        let was_inside = std::mem::replace(&mut is_inside, process.is_in_exact_entry()?);
        recorder.unseen_jumps += 1;
        match sampling {
            Sampling::Jumps => recorder.record(now, &seen)?,
            Sampling::Changes
                if seen.labels.rows != before.labels.rows || seen.values != before.values =>
            {
                recorder.record(now, &seen)?
            }
            Sampling::Snapshots if is_inside && !was_inside => recorder.record(now, &seen)?,
            _ if recorder.unseen_jumps > MOST_UNSEEN_JUMPS => {
                return Err(Error::Request(format!(
                    "more than {MOST_UNSEEN_JUMPS} jumps passed without a row to record"
                )));
            }
            _ => {}
        }
    }
    Ok(false)
}
