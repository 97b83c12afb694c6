//! What each column of a table means.

use markovfit_prism::suggestion;

use super::TableOptions;
use crate::Kind;
use crate::error::quoted;

/// In an option, says that the table has no such column.
pub(in crate::format) const NO_COLUMN: &str = "none";

/// The usual names of a role's column, as [`plain`] gives them. The first group that the table has
/// a column of wins, and two columns of that group leave the choice open.
type Usual = &'static [&'static [&'static str]];

const TRACE: Usual = &[
    &["trace"],
    &["caseconceptname"],
    &["case", "caseid", "casename", "casenumber", "traceid", "sessionid", "sequenceid"],
];
const TIME: Usual = &[
    &["time"],
    &["timetimestamp", "eventtimetimestamp"],
    &[
        "timestamp",
        "completetimestamp",
        "completetime",
        "endtimestamp",
        "endtime",
        "starttimestamp",
        "starttime",
        "eventtimestamp",
        "eventtime",
        "datetime",
    ],
    &["date"],
];
const ACTION: Usual = &[&["action"]];
const END: Usual = &[&["end"]];
const LABEL: Usual = &[
    &["label"],
    &["conceptname", "eventconceptname"],
    &["activity", "activityname"],
    &["activityid", "activitycode"],
    &["event", "eventname", "eventtype"],
];
/// Names of columns that often tell traces apart, and often do not.
const IDENTITIES: [&str; 11] = [
    "id", "subject", "patient", "user", "customer", "ticket", "run", "session", "sequence", "seq",
    "series",
];

/// A name in lower case, with only its letters and digits.
fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn is_among(usual: Usual, name: &str) -> bool {
    usual.concat().contains(&plain(name).as_str())
}

pub(in crate::format) fn is_observation(name: &str) -> bool {
    is_among(LABEL, name)
}

/// The number of roles for which these names have a usual one.
pub(super) fn usual_roles(names: &[String]) -> usize {
    let has = |usual: &Usual| names.iter().any(|name| is_among(usual, name));
    [TRACE, TIME, ACTION, LABEL].into_iter().filter(has).count()
}

fn may_tell_traces_apart(name: &str) -> bool {
    IDENTITIES.contains(&plain(name).as_str())
        || ["_id", " id", "-id", ".id", "Id", "ID"].iter().any(|end| name.ends_with(end))
}

/// The model's spelling of a column's name, if the two differ only in letter case.
fn as_declared(name: &str, names: &[String], declared: &[String]) -> String {
    let mut alike = declared.iter().filter(|own| own.eq_ignore_ascii_case(name));
    match (alike.next(), alike.next()) {
        (Some(only), None) if !names.contains(only) => only.clone(),
        _ => name.to_owned(),
    }
}

/// Which column has which role.
#[derive(Default)]
pub(super) struct Roles {
    pub names: Vec<String>,
    pub trace: Option<usize>,
    pub time: Option<usize>,
    /// The day, for a time column that holds only the time of day.
    pub date: Option<usize>,
    pub action: Option<usize>,
    pub state: Option<usize>,
    pub end: Option<usize>,
    pub observed: Vec<usize>,
    /// Whether the observed column was taken only because no other was left.
    pub is_guessed: bool,
}

impl Roles {
    pub fn find(names: &[String], options: &TableOptions) -> Result<Self, String> {
        let names =
            names.iter().map(|name| as_declared(name, names, &options.observable)).collect();
        let mut roles = Self { names, ..Default::default() };
        roles.observed =
            options.observe.iter().map(|name| roles.named(name)).collect::<Result<_, _>>()?;
        let mut taken = roles.observed.clone();
        taken.extend(options.named_columns().filter_map(|name| roles.named(name).ok()));
        let role = |given: &Option<String>, usual: Usual, option: &str| match given {
            Some(name) if name == NO_COLUMN && !roles.names.contains(name) => Ok(None),
            Some(name) => roles.named(name).map(Some),
            None => roles.usual(usual, option, &taken, &options.observable),
        };
        let wants_label = options.observe.is_empty() && !options.is_numeric();
        let [trace, time, date, action, state, end, label] = [
            role(&options.trace_column, TRACE, "--trace-column")?,
            role(&options.time_column, TIME, "--time-column")?,
            role(&None, &[&[], &["date"]], "--time-column").unwrap_or_default(),
            role(&options.action_column, ACTION, "--action-column")?,
            role(&options.state_column, &[], "--state-column")?,
            role(&options.end_column, END, "--end-column")?,
            role(&None, if wants_label { LABEL } else { &[] }, "--observe")?,
        ];
        let date = date.filter(|_| time.is_some() && time != date);
        roles = Self { trace, time, date, action, state, end, ..roles };
        if roles.observed.is_empty() {
            roles.choose_observed(label, options)?;
        }
        roles.check_unused(options).map(|()| roles)
    }

    /// The columns that have a role.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        let single = [self.trace, self.time, self.date, self.action, self.state, self.end];
        single.into_iter().flatten().chain(self.observed.iter().copied())
    }

    /// Each role with the name of its column.
    pub fn taken(&self) -> Vec<(String, String)> {
        let single = [
            ("trace", self.trace),
            ("time", self.time),
            ("action", self.action),
            ("state", self.state),
            ("end", self.end),
        ];
        let single = single.into_iter().filter_map(|(role, column)| Some((role, column?)));
        let all = single.chain(self.observed.iter().map(|&column| ("observed", column)));
        all.map(|(role, column)| (role.to_owned(), self.names[column].clone())).collect()
    }

    /// Whether the table is an event log, whose rows are jumps.
    pub fn is_event_log(&self) -> bool {
        let [only] = self.observed[..] else { return false };
        let name = plain(&self.names[only]);
        ["activity", "event", "conceptname"].iter().any(|word| name.starts_with(word))
    }

    fn unused(&self) -> Vec<usize> {
        let is_free = |&k: &usize| !self.names[k].is_empty() && self.used().all(|used| used != k);
        (0..self.names.len()).filter(is_free).collect()
    }

    fn listed(&self, columns: impl IntoIterator<Item = usize>) -> String {
        Vec::from_iter(columns.into_iter().take(40).map(|k| quoted(&self.names[k]))).join(", ")
    }

    fn matching(&self, test: impl Fn(&String) -> bool) -> Vec<usize> {
        (0..self.names.len()).filter(|&k| test(&self.names[k])).collect()
    }

    fn named(&self, wanted: &str) -> Result<usize, String> {
        let (exact, lower) = (self.matching(|name| name == wanted), wanted.to_lowercase());
        let found = if exact.len() == 1 {
            exact
        } else {
            self.matching(|name| name.to_lowercase() == lower)
        };
        match found[..] {
            [only] => Ok(only),
            [] => Err(format!(
                "there is no column {}, only {}{}",
                quoted(wanted),
                self.listed(0..self.names.len()),
                suggestion(wanted, self.names.iter().map(String::as_str))
            )),
            _ => Err(format!("two columns are named {}", quoted(wanted))),
        }
    }

    /// Only a role's own name takes a column that the model has `declared`.
    fn usual(
        &self,
        usual: Usual,
        option: &str,
        taken: &[usize],
        declared: &[String],
    ) -> Result<Option<usize>, String> {
        for (rank, group) in usual.iter().enumerate() {
            let mut found = self.matching(|name| {
                group.contains(&plain(name).as_str()) && (rank == 0 || !declared.contains(name))
            });
            found.retain(|column| !taken.contains(column));
            match found[..] {
                [] => {}
                [only] => return Ok(Some(only)),
                _ if rank == 0
                    && let Ok(exact) = self.named(group[0]) =>
                {
                    return Ok(Some(exact));
                }
                [a, b, ..] => {
                    return Err(format!(
                        "two columns, {}, could have the same role; choose with {option}",
                        self.listed([a, b])
                    ));
                }
            }
        }
        Ok(None)
    }

    fn choose_observed(
        &mut self,
        label: Option<usize>,
        options: &TableOptions,
    ) -> Result<(), String> {
        let free = self.unused();
        let declared = Vec::from_iter(
            free.iter().copied().filter(|&k| options.observable.contains(&self.names[k])),
        );
        self.observed = match label {
            Some(label) => vec![label],
            None if !declared.is_empty()
                && options.dimensions.is_none_or(|size| size == declared.len()) =>
            {
                declared
            }
            None if free.len() == options.dimensions.unwrap_or(1) => {
                self.is_guessed = true;
                free
            }
            None => {
                let names = self.listed(0..self.names.len());
                return Err(format!(
                    "name the columns to learn from with --observe; the table has {names}"
                ));
            }
        };
        Ok(())
    }

    /// A column of cases or times that goes unnoticed would give a wrong model in silence.
    fn check_unused(&self, options: &TableOptions) -> Result<(), String> {
        let mut unused = self.unused();
        unused.retain(|&k| !options.observable.contains(&self.names[k]));
        let ask = |is_open: bool, may_be: &dyn Fn(&str) -> bool, what: &str, option: &str| {
            let candidates = Vec::from_iter(
                unused.iter().copied().filter(|&k| is_open && may_be(&self.names[k])),
            );
            if candidates.is_empty() {
                return Ok(());
            }
            let names = self.listed(candidates);
            Err(format!(
                "{what} could be in {names}; name the column with {option}, or say {option} {NO_COLUMN}"
            ))
        };
        ask(
            self.trace.is_none() && options.trace_column.is_none(),
            &|name| self.is_event_log() || may_tell_traces_apart(name),
            "what tells the traces apart",
            "--trace-column",
        )?;
        let is_named_as_time =
            |name: &str| ["time", "date"].iter().any(|word| plain(name).contains(word));
        ask(
            self.time.is_none() && options.time_column.is_none(),
            &|name| {
                options.kind == Some(Kind::Ctmc) || (self.is_event_log() && is_named_as_time(name))
            },
            "the time",
            "--time-column",
        )
    }
}
