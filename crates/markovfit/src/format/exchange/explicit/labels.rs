//! Reading a `.lab` file, as PRISM or Storm writes it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Result;
use crate::error::quoted;
use crate::format::exchange::Checked;
use crate::format::exchange::assembly::Assembly;
use crate::format::exchange::words::{Located, content_lines, whole};
use crate::format::text::Text;

/// Adds the labels to the model, and gives the number of lines about states.
pub(super) fn read(text: &Text, assembly: &mut Assembly) -> Result<usize> {
    let is_storms = text.content.trim_start().starts_with("#DECLARATION");
    let mut lines = content_lines(text, "#");
    let first = lines.next().ok_or_else(|| text.fault_at_end("no labels are declared"))?;
    let declared = if is_storms {
        first.split_whitespace().map(|name| (name, name)).collect()
    } else {
        declarations(first).at(text, first)?
    };
    let mut names = FxHashSet::default();
    for (_, name) in &declared {
        if !names.insert(name) {
            return Err(text.fault_at(first, format!("{} is declared twice", quoted(name))));
        }
        assembly.label(name);
    }
    let declared = FxHashMap::from_iter(declared);

    let mut label_state = |line: &str| {
        let (state, keys) = line.split_once([':', ' ', '\t']).unwrap_or((line, ""));
        let state = assembly.state(whole(state)?)?;
        keys.split_whitespace().try_for_each(|key| {
            let name =
                declared.get(key).ok_or_else(|| format!("{} is not declared", quoted(key)))?;
            assembly.label(name).push(state);
            Ok(())
        })
    };
    lines.try_fold(0, |count, line| label_state(line).at(text, line).map(|()| count + 1))
}

/// The numbers and names in `0="init" 1="deadlock"`.
fn declarations(mut line: &str) -> Checked<Vec<(&str, &str)>> {
    const FORM: &str = "labels are declared as in 0=\"init\" 1=\"deadlock\"";
    let mut declared = Vec::new();
    while !line.is_empty() {
        let (key, rest) = line.split_once("=\"").ok_or(FORM)?;
        let (name, rest) = rest.split_once('"').ok_or(FORM)?;
        whole(key)?;
        declared.push((key, name));
        line = rest.trim_start();
    }
    Ok(declared)
}
