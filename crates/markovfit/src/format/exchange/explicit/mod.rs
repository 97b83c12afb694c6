//! PRISM's explicit files: `.tra`, with `.lab`, `.srew` and `.trew` beside it.

mod family;
mod labels;
mod read;
mod write;

pub(in crate::format) use family::check_name;
pub(super) use family::is_model;
pub(super) use read::read;
pub(super) use write::write;

/// The comment that names the model type, up to the type.
const TYPE_COMMENT: &str = "# Transitions (";
/// The comment that names a reward structure, up to the name.
const REWARDS_COMMENT: &str = "# Reward structure";
