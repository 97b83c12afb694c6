//! Random paths through a program, without building its state space.

use rand::{Rng, RngExt};

use crate::code::Code;
use crate::explicit::{Compiled, Observer, Stepper, for_each_initial_state};
use crate::{Error, ErrorKind, Expr, ModelType, Program, Result, Type};

/// More initial states than this are drawn from a diagram instead of a list.
const MOST_LISTED: usize = 1 << 16;

/// A program, compiled for drawing paths. An MDP's choices are taken evenly.
pub struct Simulator<'p> {
    compiled: Compiled<'p>,
    observer: Observer<'p>,
    init: Option<Code>,
}

/// Something that can be read off a state: a variable, a formula or a label.
pub struct Observable {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: Type,
    pub(crate) expr: Expr,
    code: Code,
}

/// One transition.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The number of its action in [`Program::actions`].
    pub action: usize,
    /// In a CTMC, the total rate of the state that was left.
    pub exit_rate: f64,
}

/// A path being drawn.
pub struct Walk<'s> {
    simulator: &'s Simulator<'s>,
    stepper: Stepper<'s>,
    state: Vec<i32>,
    packed: Vec<u64>,
    shares: Vec<f64>,
}

impl Program {
    /// The names of the variables, formulas, constants and labels.
    pub fn observable_names(&self) -> impl Iterator<Item = &str> {
        self.names.keys().map(String::as_str).chain(self.label_names())
    }

    /// The variable, formula or label with this name.
    pub fn observable(&self, name: &str) -> Result<Observable> {
        let label = || {
            self.labels.iter().find(|label| label.name == name).map(|label| Ok(label.expr.clone()))
        };
        let Some(expr) = self.names.get(name).cloned().or_else(label).transpose()? else {
            return Err(self.source.general(format!(
                "there is no variable, formula or label {name:?} to observe{}",
                crate::suggestion(name, self.observable_names())
            )));
        };
        if expr.has_parameters() {
            return Err(self
                .source
                .general(format!("{name} depends on an undefined constant"))
                .of_kind(ErrorKind::Undefined));
        }
        Ok(Observable::new(name, expr))
    }
}

impl<'p> Simulator<'p> {
    /// Fails if a constant has no value.
    pub fn new(program: &'p Program) -> Result<Self> {
        let compiled = Compiled::new(program)?;
        Ok(Self {
            compiled,
            observer: Observer::new(program),
            init: program.init.as_ref().map(|init| Code::new(&init.expr)),
        })
    }

    /// Draws `count` initial states evenly, or gives the only one. `random` gives numbers below 1.
    pub fn initial_states(
        &self,
        count: usize,
        mut random: impl FnMut() -> f64,
    ) -> Result<Vec<Vec<i32>>> {
        let (program, mut all) = (self.compiled.program, Vec::new());
        let listing = for_each_initial_state(program, |state| {
            all.push(state.to_vec());
            if all.len() > MOST_LISTED {
                Err(Error::new("").of_kind(ErrorKind::TooLarge))
            } else {
                Ok(())
            }
        });
        match listing {
            Err(error) if error.kind() == ErrorKind::TooLarge => {
                program.draw_initial_states(count, random)
            }
            Ok(()) if all.len() == 1 => Ok(all),
            _ => listing.map(|()| {
                (0..count).map(|_| all[(random() * all.len() as f64) as usize].clone()).collect()
            }),
        }
    }

    /// A path, to be begun with [`Walk::restart`].
    pub fn walk(&self) -> Walk<'_> {
        let packed = vec![0; self.compiled.packing.words()];
        Walk {
            simulator: self,
            stepper: Stepper::new(&self.compiled),
            state: Vec::new(),
            packed,
            shares: Vec::new(),
        }
    }
}

/// The place of one of the weights, drawn in proportion to them.
fn draw(weights: &[f64], rng: &mut impl Rng) -> usize {
    if weights.len() == 1 {
        return 0;
    }
    let mut rest = rng.random::<f64>() * weights.iter().sum::<f64>();
    let passes = |weight: &f64| {
        rest -= weight;
        rest < 0.0
    };
    weights.iter().position(passes).unwrap_or(weights.len() - 1)
}

impl Walk<'_> {
    /// Begins again in a state.
    pub fn restart(&mut self, state: &[i32]) {
        state.clone_into(&mut self.state);
        self.simulator.compiled.packing.pack(state, &mut self.packed);
    }

    /// Takes a transition, or gives `None` at a deadlock. Each module draws its own update, so the
    /// cost does not grow with the number of combinations.
    pub fn step(&mut self, rng: &mut impl Rng) -> Result<Option<Step>> {
        let compiled = &self.simulator.compiled;
        self.stepper.enter(&self.state)?;
        let stepper = &self.stepper;
        if stepper.enabled.is_empty() {
            return Ok(None);
        }
        let of_part = |part: usize| match compiled.program.model_type {
            ModelType::Ctmc => stepper.weights[stepper.branches_of(part)].iter().sum(),
            _ => stepper.parts[part].len() as f64,
        };
        self.shares.clear();
        self.shares.extend(
            stepper.enabled.iter().map(|(_, parts)| parts.clone().map(of_part).product::<f64>()),
        );
        let (action, parts) = stepper.enabled[draw(&self.shares, rng)].clone();
        for branches in parts.map(|part| stepper.branches_of(part)) {
            stepper.take(branches.start + draw(&stepper.weights[branches], rng), &mut self.packed);
        }
        compiled.packing.unpack(&self.packed, &mut self.state);
        Ok(Some(Step { action, exit_rate: self.shares.iter().sum() }))
    }

    /// Replaces `labels` by the numbers of the declared labels that hold now.
    pub fn labels(&self, labels: &mut Vec<u32>) -> Result<()> {
        labels.clear();
        for label in 0..self.simulator.compiled.program.labels.len() {
            labels.extend(
                self.simulator.observer.has_label(label, &self.state)?.then_some(label as u32),
            );
        }
        Ok(())
    }

    /// Whether the current state is an initial one.
    pub fn is_initial(&self) -> bool {
        match &self.simulator.init {
            Some(block) => block.holds(&self.state, &[]) == Ok(true),
            None => self
                .simulator
                .compiled
                .program
                .variables
                .iter()
                .map(|variable| &variable.initial)
                .eq(&self.state),
        }
    }

    /// An observable's current value.
    pub fn observe(&self, observable: &Observable) -> Result<f64> {
        observable.value(&self.state)
    }
}

impl Observable {
    pub(crate) fn new(name: &str, expr: Expr) -> Self {
        Self { name: name.to_owned(), ty: expr.ty(), code: Code::new(&expr), expr }
    }

    /// Its value when the variables have these values.
    pub fn value(&self, state: &[i32]) -> Result<f64> {
        let value = self.code.evaluate(state, &[]).ok().filter(|value| value.is_finite());
        value.ok_or_else(|| Error::new(format!("{} has no finite value in some state", self.name)))
    }
}
