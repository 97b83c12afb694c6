//! Which files belong to a `.tra` file.
//!
//! As in PRISM, one reward structure goes into `model.srew` and `model.trew`, and several into
//! `model1.srew`, `model2.srew` and so on. Those names could also belong to a `model1.tra`.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

pub(super) const REWARD_EXTENSIONS: [&str; 2] = ["srew", "trew"];

/// The name tells these files from others: Storm's begin just as PRISM source does.
pub(in crate::format::exchange) fn is_model(path: &Path) -> bool {
    crate::format::input::extension(path) == "tra"
}

/// The file beside `tra` with this extension, for the reward structure `number` if there are several.
pub(super) fn companion(tra: &Path, number: Option<usize>, extension: &str) -> PathBuf {
    let is_packed = tra.extension().is_some_and(|last| last.eq_ignore_ascii_case("gz"));
    let unpacked = if is_packed { tra.with_extension("") } else { tra.to_owned() };
    let mut name = unpacked.file_stem().unwrap_or_default().to_owned();
    name.push(format!("{}.{extension}", number.map(|k| k.to_string()).unwrap_or_default()));
    let plain = tra.with_file_name(name);
    Some(plain.with_added_extension("gz")).filter(|own| is_packed && own.exists()).unwrap_or(plain)
}

/// The numbers of the reward structures whose files lie beside `tra`.
pub(super) fn reward_numbers(tra: &Path) -> Vec<Option<usize>> {
    let has_files = |number: &Option<usize>| {
        REWARD_EXTENSIONS.iter().any(|extension| companion(tra, *number, extension).exists())
    };
    let is_own = |number: &Option<usize>| !companion(tra, *number, "tra").exists();
    let numbered = (1..).map(Some).take_while(|number| has_files(number) && is_own(number));
    [None].into_iter().filter(has_files).chain(numbered).collect()
}

/// Fails unless the name is one that reads back, and takes no files from another model.
pub(in crate::format) fn check_name(tra: &Path) -> Result<()> {
    if !is_model(tra) {
        let cause = "the tra format is several files, so its name must end in .tra";
        return Err(Error::Request(format!("{}: {cause}", tra.display())));
    }
    let stem = tra.file_stem().unwrap_or_default().to_string_lossy();
    for split in stem.trim_end_matches(|c: char| c.is_ascii_digit()).len()..stem.len() {
        let other = tra.with_file_name(format!("{}.tra", &stem[..split]));
        let is_ours = |number: &Option<usize>| companion(&other, *number, "tra") == tra;
        if other.exists() && reward_numbers(&other).iter().any(is_ours) {
            return Err(clash(tra, &other));
        }
    }
    Ok(())
}

pub(super) fn clash(tra: &Path, other: &Path) -> Error {
    Error::Request(format!(
        "the reward files of {} and {} would have the same names; choose another name",
        tra.display(),
        other.display()
    ))
}
