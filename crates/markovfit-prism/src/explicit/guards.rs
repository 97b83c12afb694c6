//! Finds the guards that hold in a state without trying them all.

use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::expr::Fault;
use crate::{Expr, Variable};

/// An index may have this many entries for each guard.
const ENTRIES_PER_GUARD: usize = 512;

/// Guards, indexed by the variable that rules out most of them.
pub(super) struct Guards {
    codes: Vec<Code>,
    /// That variable and its least value.
    key: Option<(usize, i32)>,
    /// For each of its values, the guards that can hold.
    candidates: Vec<Vec<u32>>,
}

impl Guards {
    pub fn new<'a>(guards: impl Iterator<Item = &'a Expr>, variables: &[Variable]) -> Self {
        let codes: Vec<Code> = guards.map(Code::new).collect();
        let live = Vec::from_iter(
            (0..codes.len() as u32).filter(|&k| !matches!(codes[k as usize], Code::Value(0.0))),
        );
        let span = |variable: usize| {
            variables[variable].high.abs_diff(variables[variable].low) as usize + 1
        };
        // The values that a guard's first test of each variable allows, counted from the least.
        let allowed = |guard: u32| {
            let mut tests = codes[guard as usize].leading_tests();
            tests.sort_by_key(|test| test.0);
            tests.dedup_by_key(|test| test.0);
            tests.into_iter().map(|(variable, ranges)| {
                let Variable { low, high, .. } = variables[variable];
                let inside = ranges.into_iter().filter(|range| range.0 <= high && range.1 >= low);
                let values = inside.map(|(a, b)| {
                    a.max(low).abs_diff(low) as usize..b.min(high).abs_diff(low) as usize + 1
                });
                (variable, Vec::from_iter(values))
            })
        };
        let mut entries: FxHashMap<usize, usize> = FxHashMap::default();
        for (variable, ranges) in live.iter().flat_map(|&guard| allowed(guard)) {
            let spared = span(variable) - ranges.iter().map(|range| range.len()).sum::<usize>();
            *entries.entry(variable).or_insert(span(variable) * live.len()) -= spared;
        }
        let affordable = entries.into_iter().filter(|&(variable, count)| {
            count.max(span(variable)) <= ENTRIES_PER_GUARD * live.len()
        });
        let tried = |&(variable, count): &(usize, usize)| (count * 1024 / span(variable), variable);
        let Some((key, _)) = affordable.min_by_key(tried) else {
            return Self { codes, key: None, candidates: vec![live] };
        };
        let mut candidates = vec![Vec::new(); span(key)];
        for &guard in &live {
            match allowed(guard).find(|test| test.0 == key) {
                Some((_, ranges)) => {
                    ranges.into_iter().flatten().for_each(|value| candidates[value].push(guard))
                }
                None => candidates.iter_mut().for_each(|list| list.push(guard)),
            }
        }
        Self { codes, key: Some((key, variables[key].low)), candidates }
    }

    /// The number of each guard that holds, or of one that has no value.
    #[inline]
    pub fn holding<'a>(
        &'a self,
        state: &'a [i32],
    ) -> impl Iterator<Item = Result<usize, (usize, Fault)>> + 'a {
        let list = self.key.map_or(0, |(variable, low)| state[variable].abs_diff(low) as usize);
        self.candidates[list].iter().map(|&guard| guard as usize).filter_map(|guard| {
            match self.codes[guard].holds(state, &[]) {
                Ok(holds) => holds.then_some(Ok(guard)),
                Err(fault) => Some(Err((guard, fault))),
            }
        })
    }
}
