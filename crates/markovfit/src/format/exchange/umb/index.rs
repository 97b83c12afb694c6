//! `index.json`, which describes the other members of an archive.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Index {
    pub format_version: u32,
    #[serde(default)]
    pub format_revision: u32,
    #[serde(default)]
    pub model_data: ModelData,
    #[serde(default)]
    pub file_data: Value,
    pub transition_system: System,
    #[serde(default)]
    pub annotations: Annotations,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct ModelData {
    #[serde(default)]
    pub comment: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct System {
    pub time: String,
    #[serde(rename = "#players")]
    pub players: usize,
    #[serde(rename = "#states")]
    pub states: usize,
    #[serde(rename = "#initial-states")]
    pub initial_states: usize,
    #[serde(rename = "#choices")]
    pub choices: usize,
    #[serde(rename = "#choice-actions", default)]
    pub choice_actions: usize,
    #[serde(rename = "#branches")]
    pub branches: usize,
    #[serde(rename = "#branch-actions", default)]
    pub branch_actions: usize,
    #[serde(rename = "#observations", default)]
    pub observations: usize,
    pub branch_probability_type: Option<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_rate_type: Option<Type>,
}

/// Each map leads from a folder's name to an [`Annotation`], and keeps the order of the file.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Annotations {
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub aps: Map<String, Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub rewards: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Annotation {
    pub alias: Option<String>,
    pub applies_to: Vec<String>,
    #[serde(rename = "type")]
    pub value_type: Type,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability_type: Option<Type>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Type {
    #[serde(rename = "type")]
    pub name: String,
    /// In bits.
    pub size: Option<usize>,
}

impl Type {
    pub fn double() -> Self {
        Self { name: "double".into(), size: Some(64) }
    }

    pub fn boolean() -> Self {
        Self { name: "bool".into(), size: Some(1) }
    }
}
