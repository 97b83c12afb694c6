//! Expressions over `s`, the state's number.
//!
//! Model checkers evaluate these in every state and parse them recursively, so long ones are binary
//! searches: both the work and the nesting then grow with the logarithm of their length.

use crate::format::exchange::words::Digits;

/// The most ranges in a plain disjunction.
const MOST_PLAIN_RANGES: usize = 8;

/// A number in a form that both PRISM and Storm read.
pub(super) fn literal(value: f64) -> String {
    const TINY: f64 = 1e-290;
    const SCALE: f64 = (1u128 << 127) as f64;
    if value == 0.0 || value.abs() >= TINY {
        return Digits(value).to_string();
    }
    // Storm refuses literals near the underflow, and would fold a constant product back into one.
    // Scaling by a power of two is exact.
    format!("({}*(s<0 ? 0.0 : {}))", Digits(value * SCALE), Digits(SCALE.recip()))
}

/// The condition that holds in exactly these states, which ascend.
pub(super) fn condition(states: &[u32]) -> String {
    let ranges = Vec::from_iter(states.chunk_by(|a, b| a + 1 == *b));
    let range = |range: &&[u32]| match range {
        [first, .., last] => format!("(s>={first} & s<={last})"),
        _ => format!("s={}", range[0]),
    };
    let disjunction = |group: &[&[u32]]| Vec::from_iter(group.iter().map(range)).join(" | ");
    match ranges.len() {
        0 => "false".into(),
        1..=MOST_PLAIN_RANGES => disjunction(&ranges),
        _ => {
            let groups = ranges.chunks(MOST_PLAIN_RANGES);
            lookup(groups.map(|group| (group[0][0], format!("({})", disjunction(group)))))
        }
    }
}

/// The expression that has each value from its state up to the next. There must be an entry.
pub(super) fn lookup(entries: impl Iterator<Item = (u32, String)>) -> String {
    let mut entries = Vec::from_iter(entries);
    entries.dedup_by(|a, b| a.1 == b.1);
    let mut expression = String::new();
    push_search(&mut expression, &entries);
    expression
}

fn push_search(expression: &mut String, entries: &[(u32, String)]) {
    if let [(_, value)] = entries {
        return expression.push_str(value);
    }
    let (low, high) = entries.split_at(entries.len() / 2);
    expression.push_str(&format!("(s<{} ? ", high[0].0));
    push_search(expression, low);
    expression.push_str(" : ");
    push_search(expression, high);
    expression.push(')');
}
