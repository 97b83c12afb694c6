//! Results on standard output, as lines to read or as one JSON object.

use std::io::{self, BufWriter, Write};

use markovfit::{Named, TimeUnit, Traces};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

/// Named results, in the order in which they are printed.
#[derive(Default)]
pub struct Report {
    /// Each key with its value as JSON text.
    fields: Vec<(String, Vec<u8>)>,
    lines: Vec<(String, String)>,
}

/// A number for JSON, which has no infinities.
pub fn number(value: f64) -> Value {
    if value.is_infinite() { value.to_string().into() } else { value.into() }
}

impl Report {
    /// A report that begins with the columns that were taken. The readable form lists them only
    /// if they do not all have their roles' own names.
    pub fn about(traces: &Traces) -> Self {
        let (mut report, taken) = (Self::default(), traces.columns_taken());
        let mut columns = Map::new();
        for (role, name) in taken {
            match role.as_str() {
                "observed" => columns
                    .entry(role)
                    .or_insert(json!([]))
                    .as_array_mut()
                    .expect("it is a list")
                    .push(json!(name)),
                _ => _ = columns.insert(role.clone(), json!(name)),
            }
        }
        if taken.iter().any(|(role, name)| role != name && name != "label") {
            report.line(
                "columns",
                Vec::from_iter(taken.iter().map(|(role, name)| format!("{role} {name:?}")))
                    .join(", "),
            );
        }
        if !taken.is_empty() {
            report.field("columns", columns);
        }
        report
    }

    /// Adds the unit of rates and times, if it is known.
    pub fn unit(&mut self, unit: Option<TimeUnit>) -> &mut Self {
        unit.into_iter().fold(self, |report, unit| report.add("time_unit", unit.name()))
    }

    /// Adds a result to both forms.
    pub fn add(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        let value = value.into();
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        self.line(&key.replace("log_", "log-").replace('_', " "), text).field(key, value)
    }

    /// Adds a result to the JSON form only.
    pub fn field(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.fields.push((key.to_owned(), value.into().to_string().into()));
        self
    }

    /// Adds a list to the JSON form only, without a tree of values for a long one.
    pub fn list(&mut self, key: &str, items: impl Iterator<Item = impl Serialize>) -> &mut Self {
        let mut text = Vec::new();
        (&mut serde_json::Serializer::new(&mut text))
            .collect_seq(items)
            .expect("lists of plain values serialise");
        self.fields.push((key.to_owned(), text));
        self
    }

    /// Adds a result to the readable form only.
    pub fn line(&mut self, name: &str, text: impl Into<String>) -> &mut Self {
        self.lines.push((name.to_owned(), text.into()));
        self
    }

    pub fn print(&self, json: bool) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        if json {
            for (place, (key, text)) in self.fields.iter().enumerate() {
                write!(out, "{}\"{key}\":", if place == 0 { "{" } else { "," })?;
                out.write_all(text)?;
            }
            writeln!(out, "}}")?;
        } else {
            let width = self.lines.iter().map(|line| line.0.chars().count()).max().unwrap_or(0);
            // One long name, such as a property, need not push all values aside.
            let width = width.min(60);
            for (name, text) in &self.lines {
                writeln!(out, "{name:width$}  {text}")?;
            }
        }
        out.flush()
    }
}

/// The most memory that this process has held, in bytes, where the system tells.
pub fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}
