//! Programs whose rates or probabilities depend on undefined constants.
//!
//! Each weight is split into a *coefficient*, which depends only on the state, and an *atom*, which
//! holds the constants. A model's matrix is then a sum of [`Terms`] times fixed matrices.

mod formulas;
mod listing;
mod terms;

pub use formulas::Formulas;
pub(crate) use listing::PROBE_TOLERANCE;
pub use listing::{Edge, Listing};
pub use terms::{Derived, Terms};

use crate::expr::{Form, Op};
use crate::resolve::apply;
use crate::{Constants, Expr, ModelType, Observable, Program, Result, Type};

/// The part of a weight that holds undefined constants.
pub(crate) struct Atom {
    /// Its place among the template's distinct atoms.
    pub number: usize,
    /// What it reads of the state, as the `s` of `v/(k+s)`. These are its operands.
    pub inputs: Vec<Expr>,
}

/// A program with undefined real constants, its *parameters*, in its rates or probabilities.
pub struct Template {
    /// The program with coefficients for weights, and without rewards.
    pub(crate) skeleton: Program,
    atoms: Vec<Expr>,
}

impl Template {
    /// Fails if there is no parameter, or if one decides which states there are.
    pub fn new(program: &Program) -> Result<Self> {
        let (source, mut given) = (&program.source, Constants::default());
        program.given_constants().try_for_each(|(name, value)| given.set(name, value))?;
        let mut skeleton = Program::parse(source.clone(), &given)?;
        let refuse = |at: usize, place: &str| {
            let cause = format!(
                "an undefined constant stands in {place}, where it cannot be estimated; give it with --const"
            );
            Err(source.fault(at, cause))
        };
        if let Some(set) =
            skeleton.labels.iter().chain(&skeleton.init).find(|set| set.expr.has_parameters())
        {
            return refuse(set.at, "a label or init block");
        }
        let (mut atoms, mut numbers) = (Vec::new(), rustc_hash::FxHashMap::default());
        for command in skeleton.groups.iter_mut().flat_map(|group| &mut group.commands) {
            if command.guard.has_parameters() {
                return refuse(command.at, "a guard");
            }
            for update in &mut command.updates {
                if update.assignments.iter().any(|assignment| assignment.1.has_parameters()) {
                    return refuse(command.at, "an assignment");
                }
                if !update.weight.has_parameters() {
                    continue;
                }
                let (coefficient, rest) = split(&update.weight);
                let mut inputs = Vec::new();
                let Some(atom) = with_operands(&rest, &mut inputs) else {
                    return refuse(command.at, "a comparison or a rounding");
                };
                let number = *numbers.entry(format!("{atom:?}")).or_insert_with(|| {
                    atoms.push(atom);
                    atoms.len() - 1
                });
                (update.weight, update.atom) = (coefficient, Some(Atom { number, inputs }));
            }
        }
        if atoms.is_empty() {
            return Err(
                source.general("no rate or probability has an undefined constant to estimate")
            );
        }
        skeleton.rewards.clear();
        skeleton.is_skeleton = true;
        Ok(Self { skeleton, atoms })
    }

    /// Its type.
    pub fn model_type(&self) -> ModelType {
        self.skeleton.model_type
    }

    /// The names of the parameters.
    pub fn parameters(&self) -> &[String] {
        &self.skeleton.parameters
    }

    /// The terms that are known before any state is visited.
    pub(crate) fn terms(&self) -> Terms {
        let mut terms = Terms::new(self.atoms.clone(), self.parameters().len());
        let updates = self
            .skeleton
            .groups
            .iter()
            .flat_map(|group| &group.commands)
            .flat_map(|command| &command.updates);
        for atom in
            updates.filter_map(|update| update.atom.as_ref()).filter(|atom| atom.inputs.is_empty())
        {
            terms.factor(atom.number, &[]);
        }
        terms
    }

    /// Whether a state is initial.
    pub fn initial_observable(&self) -> Observable {
        let at_start = |(number, variable): (usize, &crate::Variable)| {
            let sides = [Form::Variable(number), Form::Value(variable.initial.into())];
            apply(Op::Equal, sides.map(|side| Expr::new(side, variable.ty)).into(), Type::Bool)
        };
        let all = || {
            apply(
                Op::And,
                self.skeleton.variables.iter().enumerate().map(at_start).collect(),
                Type::Bool,
            )
        };
        Observable::new(
            "init",
            self.skeleton.init.as_ref().map_or_else(all, |init| init.expr.clone()),
        )
    }

    /// The declared labels.
    pub fn label_observables(&self) -> Vec<Observable> {
        self.skeleton
            .labels
            .iter()
            .map(|label| Observable::new(&label.name, label.expr.clone()))
            .collect()
    }

    /// The source with values for the given constants, and for the parameters that a weight reads.
    pub fn filled(&self, values: &[f64]) -> String {
        let (text, mut filled, mut copied) = (self.skeleton.source.text(), String::new(), 0);
        for constant in &self.skeleton.open_constants {
            let estimated = || {
                let number = self.parameters().iter().position(|name| *name == constant.name)?;
                self.atoms
                    .iter()
                    .any(|atom| reads(atom, number))
                    .then(|| format!("{:?}", values[number]))
            };
            if let Some(value) = constant.given.clone().or_else(estimated) {
                filled.extend([&text[copied..constant.end], " = ", &value]);
                copied = constant.end;
            }
        }
        filled + &text[copied..]
    }
}

fn reads(expr: &Expr, parameter: usize) -> bool {
    match expr.form() {
        Form::Parameter(number) => *number == parameter,
        Form::Apply(_, arguments) => arguments.iter().any(|argument| reads(argument, parameter)),
        _ => false,
    }
}

/// A weight as the product of the factors that read only the state, and of the others.
fn split(weight: &Expr) -> (Expr, Expr) {
    let one = || Expr::constant(1.0, Type::Real);
    match weight.form() {
        _ if !weight.has_parameters() && weight.value().is_none_or(|value| value >= 0.0) => {
            (weight.clone(), one())
        }
        Form::Apply(op @ (Op::Multiply | Op::Divide), arguments) => {
            let (own, rest) = arguments.iter().map(split).unzip();
            (apply(*op, own, Type::Real), apply(*op, rest, Type::Real))
        }
        _ => (one(), weight.clone()),
    }
}

/// Replaces the parts that read only the state by operands. `None` if there is no derivative.
fn with_operands(expr: &Expr, inputs: &mut Vec<Expr>) -> Option<Expr> {
    match expr.form() {
        Form::Value(_) | Form::Parameter(_) => Some(expr.clone()),
        _ if !expr.has_parameters() => {
            inputs.push(expr.clone());
            Some(Expr::new(Form::Operand(inputs.len() - 1), expr.ty()))
        }
        Form::Apply(op, arguments) if expr.ty() == Type::Real => {
            let arguments = arguments.iter().map(|argument| with_operands(argument, inputs));
            Some(Expr::new(Form::Apply(*op, arguments.collect::<Option<_>>()?), Type::Real))
        }
        _ => None,
    }
}
