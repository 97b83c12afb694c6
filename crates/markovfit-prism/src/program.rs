//! A checked PRISM program.

use crate::resolve::Names;
use crate::{Constants, Error, ErrorKind, Expr, ModelType, Result, Source, Type};

/// A state variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Boolean or integer.
    pub ty: Type,
    /// Its least value.
    pub low: i32,
    /// Its greatest value.
    pub high: i32,
    /// Its first value, unless the program has an `init` block.
    pub initial: i32,
    /// Its module, counted from 1, or 0 for a global.
    pub(crate) owner: usize,
}

impl Variable {
    /// The bits that its values need.
    pub(crate) fn bits(&self) -> u32 {
        u32::BITS - self.high.abs_diff(self.low).leading_zeros()
    }
}

pub(crate) struct Update {
    pub weight: Expr,
    /// In a template's skeleton, the rest of the weight.
    pub atom: Option<crate::template::Atom>,
    pub assignments: Vec<(usize, Expr)>,
}

pub(crate) struct Command {
    /// Its offset in the source.
    pub at: usize,
    pub guard: Expr,
    pub updates: Vec<Update>,
}

/// The commands of one module that have the same action.
pub(crate) struct Group {
    pub module: String,
    /// The module's number, counted from 1.
    pub owner: usize,
    pub commands: Vec<Command>,
}

/// Groups that move together: each way to pick one enabled command from every group is a choice.
#[derive(Clone)]
pub(crate) struct Synchronisation {
    /// The number of its action; 0 stands for none.
    pub action: usize,
    pub groups: Vec<usize>,
}

pub(crate) struct RewardItem {
    pub at: usize,
    /// The number of the action, or `None` for a state reward.
    pub action: Option<usize>,
    pub guard: Expr,
    pub value: Expr,
}

/// A constant that the source gives no value.
pub(crate) struct OpenConstant {
    pub name: String,
    /// The offset after its name.
    pub end: usize,
    pub given: Option<String>,
}

/// A named expression and its offset in the source.
pub(crate) struct Definition {
    pub name: String,
    pub at: usize,
    pub expr: Expr,
}

/// A DTMC, CTMC or MDP in the PRISM language, with its modules renamed and its types checked.
/// Undefined real constants stay in it as parameters.
pub struct Program {
    pub(crate) source: Source,
    pub(crate) model_type: ModelType,
    /// The globals, then those of each module.
    pub(crate) variables: Vec<Variable>,
    pub(crate) actions: Vec<String>,
    pub(crate) groups: Vec<Group>,
    pub(crate) synchronisations: Vec<Synchronisation>,
    pub(crate) init: Option<Definition>,
    pub(crate) labels: Vec<Definition>,
    pub(crate) rewards: Vec<(String, Vec<RewardItem>)>,
    pub(crate) parameters: Vec<String>,
    pub(crate) open_constants: Vec<OpenConstant>,
    pub(crate) names: Names,
    /// Whether the weights are a template's coefficients, which need not sum to 1.
    pub(crate) is_skeleton: bool,
}

impl Program {
    /// Parses and checks a model file. Values for constants that it does not declare are ignored;
    /// see [`Constants::check_all_declared`].
    pub fn parse(source: Source, constants: &Constants) -> Result<Self> {
        crate::elaborate::elaborate(
            &source,
            &crate::syntax::Parser::new(&source)?.model()?,
            constants,
        )
    }

    /// The file that it was read from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The names and values of the constants that the source leaves undefined and that were given.
    pub fn given_constants(&self) -> impl Iterator<Item = (&str, &str)> {
        self.open_constants.iter().filter_map(|own| Some((&own.name[..], own.given.as_deref()?)))
    }

    /// Its type.
    pub fn model_type(&self) -> ModelType {
        self.model_type
    }

    /// The globals, then the variables of each module.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The names of its actions. The first is empty, and stands for none.
    pub fn actions(&self) -> &[String] {
        &self.actions
    }

    /// The names of the declared labels.
    pub fn label_names(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().map(|label| label.name.as_str())
    }

    /// The real constants that have no value.
    pub fn parameters(&self) -> &[String] {
        &self.parameters
    }

    /// Whether the model depends on a constant that has no value.
    pub fn is_template(&self) -> bool {
        let commands = self.groups.iter().flat_map(|group| &group.commands);
        let updates = commands.clone().flat_map(|command| &command.updates);
        let rewards = self.rewards.iter().flat_map(|structure| &structure.1);
        (commands.map(|command| &command.guard))
            .chain(
                updates.flat_map(|update| {
                    update.assignments.iter().map(|a| &a.1).chain([&update.weight])
                }),
            )
            .chain(rewards.flat_map(|item| [&item.guard, &item.value]))
            .chain(self.labels.iter().chain(&self.init).map(|definition| &definition.expr))
            .any(Expr::has_parameters)
    }

    pub(crate) fn require_values(&self) -> Result<()> {
        if self.parameters.is_empty() || !self.is_template() {
            return Ok(());
        }
        let cause = format!(
            "constants have no value; give them, as in --const {}=...",
            self.parameters.join("=...,")
        );
        Err(self.source.general(cause).of_kind(ErrorKind::Undefined))
    }

    /// An error at an offset in the source that shows in the given state.
    pub(crate) fn fault_in_state(
        &self,
        at: usize,
        state: &[i32],
        cause: impl std::fmt::Display,
    ) -> Error {
        let value = |(variable, &value): (&Variable, &i32)| {
            format!("{}={}", variable.name, variable.ty.show(value.into()))
        };
        let values: Vec<String> = self.variables.iter().zip(state).map(value).collect();
        self.source.fault(at, format!("{cause}, in state ({})", values.join(", ")))
    }
}
