//! The labels and rewards of a state.

use super::guards::Guards;
use crate::code::Code;
use crate::{Program, Result};

pub(crate) struct Observer<'p> {
    program: &'p Program,
    labels: Vec<Code>,
    rewards: Vec<(Guards, Vec<Code>)>,
}

impl<'p> Observer<'p> {
    pub fn new(program: &'p Program) -> Self {
        let rewards = program.rewards.iter().map(|(_, items)| {
            let guards = Guards::new(items.iter().map(|item| &item.guard), &program.variables);
            (guards, items.iter().map(|item| Code::new(&item.value)).collect())
        });
        Self {
            program,
            labels: program.labels.iter().map(|label| Code::new(&label.expr)).collect(),
            rewards: rewards.collect(),
        }
    }

    #[inline]
    pub fn has_label(&self, label: usize, state: &[i32]) -> Result<bool> {
        self.labels[label].holds(state, &[]).map_err(|fault| {
            self.program.fault_in_state(self.program.labels[label].at, state, fault)
        })
    }

    /// Calls `visit` with the action and value of each of a structure's items that apply.
    #[inline]
    pub fn for_each_reward(
        &self,
        structure: usize,
        state: &[i32],
        is_enabled: impl Fn(usize) -> bool,
        mut visit: impl FnMut(Option<usize>, f64),
    ) -> Result<()> {
        let (items, (guards, values)) =
            (&self.program.rewards[structure].1, &self.rewards[structure]);
        let failure =
            |item: usize, cause: String| self.program.fault_in_state(items[item].at, state, cause);
        for item in guards.holding(state) {
            let item = item.map_err(|(item, fault)| failure(item, fault.to_string()))?;
            if items[item].action.is_none_or(&is_enabled) {
                match values[item].evaluate(state, &[]) {
                    Ok(value) if value.is_finite() => visit(items[item].action, value),
                    Ok(_) => return Err(failure(item, "the reward is not a finite number".into())),
                    Err(fault) => return Err(failure(item, fault.to_string())),
                }
            }
        }
        Ok(())
    }
}
