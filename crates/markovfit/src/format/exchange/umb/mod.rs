//! UMB, the unified Markov binary format: a tar archive of arrays.

mod archive;
mod index;
mod read;
mod write;

pub(in crate::format) use archive::is_archive;
pub(in crate::format) use read::read;
pub(super) use write::{remark, write};

/// The most bytes that an archive may unpack to.
const MOST_BYTES: u64 = 4 << 30;

const INDEX: &str = "index.json";
const CHOICE_STARTS: &str = "state-to-choices.bin";
const INITIAL: &str = "state-is-initial.bin";
const EXIT_RATES: &str = "state-to-exit-rate.bin";
const BRANCH_STARTS: &str = "choice-to-branches.bin";
const TARGETS: &str = "branch-to-target.bin";
const PROBABILITIES: &str = "branch-to-probability.bin";
const ACTIONS: &str = "actions/choices/values.bin";
const ACTION_NAME_STARTS: &str = "actions/choices/string-mapping.bin";
const ACTION_NAMES: &str = "actions/choices/strings.bin";
/// Our own addition: a probability times the exit rate need not give the rate's last digit.
const RATES: &str = "markovfit/branch-to-rate.bin";

fn annotation_member(group: &str, id: &str, entities: &str) -> String {
    format!("annotations/{group}/{id}/{entities}/values.bin")
}
