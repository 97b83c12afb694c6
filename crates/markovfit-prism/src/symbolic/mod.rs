//! The symbolic builder, which works on decision diagrams and never lists states.

mod encoding;
mod moves;
mod order;
mod template;

use std::cell::RefCell;

use markovfit_dd::{Count, Diagram, Exact, Full, Manager, Relation, Zero};

use crate::explicit::{Compiled, Stepper};
use crate::{Error, ErrorKind, ModelType, Program, Result, StateSpace, Terms};
use encoding::{Encoding, Function};
use moves::{Moves, Translator};
pub use template::{Part, TemplateDiagrams};

/// A variable's diagram has a terminal for each of its values.
const MOST_BITS_PER_VARIABLE: u32 = 20;
/// Operations recurse once for each bit.
const MOST_BITS: u32 = 1000;
/// The terminals that a manager has room for, tried in turn.
const CAPACITIES: [usize; 3] = [1 << 15, 1 << 20, 1 << 23];

/// The steps in which an order of the variables must give the transitions to be kept.
const TRIAL_STEPS: usize = 1 << 19;

/// The size of a model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    /// The reachable states.
    pub states: Count,
    /// The targets of all choices, with a loop for each deadlock.
    pub transitions: Count,
    /// In a chain, one for each state.
    pub choices: Count,
    /// The initial states.
    pub initial_states: Count,
}

impl StateSpace {
    /// Its counts.
    pub fn size(&self) -> Size {
        let counts = [self.states(), self.targets.len(), self.choices(), self.initial.len()];
        let [states, transitions, choices, initial_states] =
            counts.map(|count| Count::from(count as u64));
        Size { states, transitions, choices, initial_states }
    }
}

/// A model as diagrams. Its states ascend as their valuations do.
pub struct Diagrams {
    /// Owns the diagrams.
    pub manager: Manager<Exact>,
    /// The set of reachable states.
    pub states: Diagram<Exact>,
    /// The set of initial states.
    pub initial: Diagram<Exact>,
    /// A chain's probabilities or rates. For an MDP, one matrix for each of the program's actions,
    /// in which a state's choices with that action are equally likely.
    pub matrices: Vec<Diagram<Exact>>,
}

enum Failure {
    Full,
    Invalid(Error),
}

impl From<Full> for Failure {
    fn from(_: Full) -> Self {
        Self::Full
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Invalid(error)
    }
}

impl Program {
    /// Counts the reachable states and their transitions on diagrams.
    ///
    /// # Errors
    ///
    /// Those of [`Self::explore`], and [`ErrorKind::TooLarge`] for a variable with over 2^20 values.
    pub fn symbolic_size(&self) -> Result<Size> {
        let order = order::hubs_last(self);
        if !order.is_sorted() && self.check_fits_diagrams().is_ok() {
            // A hub that selects what the others do belongs at the top after all. Then the
            // transitions alone outgrow this budget.
            let trial = || {
                let encoding = Encoding::new(self, &order, CAPACITIES[0])?;
                encoding.manager.set_budget(Some(TRIAL_STEPS));
                Ok(Reached::new(self, encoding, false, None)?.size()?)
            };
            match trial() {
                Ok(size) => return Ok(size),
                Err(Failure::Invalid(error)) => return Err(error),
                Err(Failure::Full) => {}
            }
        }
        self.with_encoding(|encoding| Ok(Reached::new(self, encoding, false, None)?.size()?))
    }

    /// Builds the model as diagrams. It fails as [`Self::symbolic_size`] does.
    pub fn to_diagrams(&self) -> Result<Diagrams> {
        self.with_encoding(|encoding| {
            let reached = Reached::new(self, encoding, true, None)?;
            let matrices = reached.matrices()?;
            Ok(Diagrams {
                manager: reached.encoding.manager,
                states: reached.states,
                initial: reached.initial,
                matrices,
            })
        })
    }

    /// Draws initial states evenly. `random` gives numbers from 0 to 1.
    pub(crate) fn draw_initial_states(
        &self,
        count: usize,
        mut random: impl FnMut() -> f64,
    ) -> Result<Vec<Vec<i32>>> {
        self.with_encoding(|encoding| {
            let initial = self.initial_set(&encoding)?;
            let draw =
                |_| encoding.decode(&encoding.manager.member(&initial, |share| random() >= share));
            Ok((0..count).map(draw).collect())
        })
    }

    fn too_large<T>(&self, cause: String) -> Result<T> {
        Err(self.source.general(cause).of_kind(ErrorKind::TooLarge))
    }

    fn check_fits_diagrams(&self) -> Result<()> {
        self.require_values()?;
        if let Some(wide) =
            self.variables.iter().find(|variable| variable.bits() > MOST_BITS_PER_VARIABLE)
        {
            return self.too_large(format!(
                "{} has more than 2^{MOST_BITS_PER_VARIABLE} values, too many for diagrams",
                wide.name
            ));
        }
        if self.variables.iter().map(|variable| variable.bits()).sum::<u32>() > MOST_BITS {
            return self.too_large(format!(
                "the variables need more than {MOST_BITS} bits, too many for diagrams"
            ));
        }
        Ok(())
    }

    /// Runs `work` with the variables as declared, again in a larger manager if one fills up.
    fn with_encoding<'p, T>(
        &'p self,
        mut work: impl FnMut(Encoding<'p>) -> Result<T, Failure>,
    ) -> Result<T> {
        self.check_fits_diagrams()?;
        let order = Vec::from_iter(0..self.variables.len());
        for capacity in CAPACITIES {
            match Encoding::new(self, &order, capacity).map_err(Failure::from).and_then(&mut work) {
                Ok(result) => return Ok(result),
                Err(Failure::Invalid(error)) => return Err(error),
                Err(Failure::Full) => {}
            }
        }
        self.too_large(
            "the decision diagrams grow too large; declare variables that interact close together"
                .into(),
        )
    }

    fn initial_set(&self, encoding: &Encoding) -> Result<Function, Failure> {
        let Some(init) = &self.init else {
            return Ok(encoding.states_where(|variable, value| value == variable.initial.into())?);
        };
        let valid = encoding.states_where(|variable, value| value <= variable.high.into())?;
        let block = encoding.evaluate(&init.expr)?;
        if let Some(state) = any_state(encoding, &valid, &block.faults)? {
            return Err(self.fault_in_state(init.at, &state, "the init block has no value").into());
        }
        let initial = encoding.and(&valid, &block.value)?;
        if initial == encoding.manager.zero() {
            Err(self.no_initial_state().into())
        } else {
            Ok(initial)
        }
    }
}

/// A state that is in both sets.
fn any_state(encoding: &Encoding, a: &Function, b: &Function) -> Result<Option<Vec<i32>>, Full> {
    let both = encoding.and(a, b)?;
    Ok((both != encoding.manager.zero())
        .then(|| encoding.decode(&encoding.manager.member(&both, |_| false))))
}

/// A program's choices, with the states that they reach.
struct Reached<'p> {
    program: &'p Program,
    encoding: Encoding<'p>,
    moves: Vec<Moves>,
    /// The number of choices in each state.
    choices: Function,
    initial: Function,
    states: Function,
}

impl<'p> Reached<'p> {
    fn new(
        program: &'p Program,
        encoding: Encoding<'p>,
        with_weights: bool,
        terms: Option<&RefCell<Terms>>,
    ) -> Result<Self, Failure> {
        let initial = program.initial_set(&encoding)?;
        let moves = Translator { program, encoding: &encoding, with_weights, terms }.all_moves()?;
        let choices = moves.iter().try_fold(encoding.manager.zero(), |sum, moves| {
            encoding.manager.add(&sum, &moves.choices)
        })?;
        encoding.manager.set_budget(None);
        let relation = |moves: &Moves| {
            // A faulty command leads nowhere, or an error could name a state that only it reaches.
            let sound = encoding.not(&moves.faults(&encoding)?)?;
            Ok(Relation {
                pairs: encoding.and(&sound, &encoding.test(&moves.links, |count| count > 0.0)?)?,
                written: encoding.bits_of(&moves.written),
            })
        };
        let states = encoding
            .manager
            .reachable(&initial, &moves.iter().map(relation).collect::<Result<Vec<_>, Full>>()?)?;
        for moves in &moves {
            // One state is enough for the explicit builder's code to say what is wrong.
            if let Some(state) = any_state(&encoding, &states, &moves.faults(&encoding)?)? {
                Stepper::new(&Compiled::new(program)?).enter(&state)?;
            }
        }
        Ok(Self { program, encoding, moves, choices, initial, states })
    }

    fn sum<'m>(
        &self,
        mut moves: impl Iterator<Item = &'m Moves>,
        part: impl Fn(&Moves) -> Result<Function, Full>,
    ) -> Result<Function, Full> {
        let manager = &self.encoding.manager;
        moves.try_fold(manager.zero(), |sum, moves| manager.add(&sum, &part(moves)?))
    }

    /// A function of the written variables' targets, as one over whole pairs of states.
    fn whole(&self, moves: &Moves, function: &Function) -> Result<Function, Full> {
        self.encoding.and(function, &self.encoding.keeping(|variable| !moves.written[variable])?)
    }

    fn size(&self) -> Result<Size, Full> {
        let Self { encoding, moves, choices, states, .. } = self;
        let count = |set, function: &Function, columns: &[bool]| {
            encoding.manager.count(set, function, columns, |Exact(count)| Count {
                exact: (count < 9e15).then_some(count as u64),
                rough: count,
            })
        };
        let deadlocks = count(states, &encoding.not(choices)?, &[]);
        let state_count = count(states, &encoding.one, &[]);
        let (transitions, choices) = if self.program.model_type == ModelType::Mdp {
            let targets = moves
                .iter()
                .map(|moves| count(states, &moves.links, &encoding.bits_of(&moves.written)));
            (
                targets.fold(deadlocks, |sum, count| sum + count),
                deadlocks + count(states, choices, &[]),
            )
        } else {
            let linked = |all: Function, moves: &Moves| {
                encoding.or(
                    &all,
                    &self.whole(moves, &encoding.test(&moves.links, |count| count > 0.0)?)?,
                )
            };
            let pairs = moves.iter().try_fold(encoding.manager.zero(), linked)?;
            (
                deadlocks
                    + count(states, &pairs, &vec![true; encoding.manager.shape().bits as usize]),
                state_count,
            )
        };
        Ok(Size {
            states: state_count,
            transitions,
            choices,
            initial_states: count(&self.initial, &encoding.one, &[]),
        })
    }

    fn matrices(&self) -> Result<Vec<Function>, Full> {
        let Self { program, encoding, states, .. } = self;
        let manager = &encoding.manager;
        let is_mdp = program.model_type == ModelType::Mdp;
        let mut matrices = Vec::new();
        for action in 0..if is_mdp { program.actions.len() } else { 1 } {
            let own = self.moves.iter().filter(|moves| !is_mdp || moves.action == action);
            let mut matrix = manager.hadamard(
                states,
                &self.sum(own.clone(), |moves| {
                    self.whole(moves, moves.weights.values().next().unwrap_or(&manager.zero()))
                })?,
            )?;
            if program.model_type != ModelType::Ctmc {
                let choices = self.sum(own, |moves| Ok(moves.choices.clone()))?;
                matrix = manager.zip(&matrix, &choices, Zero::Absorbing, |weight, count| {
                    Exact(weight.0 / count.0)
                })?;
            }
            matrices.push(matrix);
        }
        matrices[0] = manager.add(&matrices[0], &self.deadlock_loops()?)?;
        Ok(matrices)
    }

    fn deadlock_loops(&self) -> Result<Function, Full> {
        let Self { encoding, states, choices, .. } = self;
        encoding.and(&encoding.and(states, &encoding.not(choices)?)?, &encoding.keeping(|_| true)?)
    }
}
