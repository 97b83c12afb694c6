//! The two builders and the simulator against each other.

use std::collections::BTreeMap;

use markovfit_prism::{ModelType, Program, Simulator, StateSpace};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::parse;

type Entries = BTreeMap<(usize, usize, usize), f64>;

/// By action, source and target. An MDP's choices with one action are averaged.
fn entries(space: &StateSpace) -> Entries {
    let action =
        |choice: usize| space.choice_actions.get(choice).map_or(0, |&action| action as usize);
    let mut entries = Entries::new();
    for state in 0..space.states() {
        for choice in space.choices_of(state) {
            let alike =
                space.choices_of(state).filter(|&other| action(other) == action(choice)).count();
            let (targets, weights) = space.branches(choice);
            for (&target, weight) in targets.iter().zip(weights) {
                *entries.entry((action(choice), state, target as usize)).or_default() +=
                    weight / alike as f64;
            }
        }
    }
    entries
}

/// Gives whether the program has a model.
pub fn assert_builders_agree(program: &Program, text: &str) -> bool {
    let Ok(explored) = program.explore() else {
        assert!(program.symbolic_size().is_err() && program.to_diagrams().is_err(), "{text}");
        return false;
    };
    let (space, diagrams) = (explored.sorted().space, program.to_diagrams().unwrap());
    assert_eq!(program.symbolic_size().unwrap(), space.size(), "{text}");
    let initial = diagrams.manager.values_over(&diagrams.states, &diagrams.initial);
    assert!(
        (0..)
            .zip(initial)
            .filter(|state| state.1.0 == 1.0)
            .map(|state| state.0)
            .eq(space.initial.iter().copied()),
        "{text}"
    );
    let (mut found, expected) = (Entries::new(), entries(&space));
    for (action, matrix) in diagrams.matrices.iter().enumerate() {
        diagrams.manager.for_each_entry_over(&diagrams.states, matrix, |from, to, weight| {
            _ = found.insert((action, from, to), weight.0)
        });
    }
    assert!(found.keys().eq(expected.keys()), "{text}");
    assert!(
        found.values().zip(expected.values()).all(|(a, b)| (a - b).abs() <= 1e-13 * b),
        "{text}"
    );
    true
}

struct Writer(Xoshiro256PlusPlus, usize);

impl Writer {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.0.random_range(0..items.len())].clone()
    }

    fn integer(&mut self, depth: usize) -> String {
        let module = self.0.random_range(0..self.1);
        if depth == 0 {
            return self.pick(&[
                format!("x{module}"),
                format!("x{module}"),
                "g".into(),
                "2".into(),
                "-1".into(),
            ]);
        }
        let (a, b, test) = (self.integer(depth - 1), self.integer(0), self.test(depth - 1));
        let forms = [
            "(A+B)",
            "(A-B)",
            "(A*B)",
            "min(A,B)",
            "mod(A,3)",
            "floor(A/2)",
            "round(A*0.3)",
            "(T?A:B)",
            "A",
            "A",
            "(B>0?mod(A,B):0)",
        ];
        self.pick(&forms).replace('A', &a).replace('B', &b).replace('T', &test)
    }

    fn test(&mut self, depth: usize) -> String {
        let (a, b, flag) = (self.integer(depth), self.integer(0), self.0.random_range(0..self.1));
        let plain = format!("{a}{}{b}", self.pick(&["<", "<=", "=", "!=", ">", ">="]));
        self.pick(&["(P)", "(P)", "!(P)", "(P|bF)", "(P&!bF)", "(bF=>P)", "(P<=>bF)", "true"])
            .replace('P', &plain)
            .replace('F', &flag.to_string())
    }

    fn update(&mut self, module: usize, may_write_global: bool) -> String {
        let (value, test) = (self.integer(2), self.test(0));
        // Now and then a value leaves its range, which both builders must find.
        let value = if self.0.random_bool(0.01) { value } else { format!("mod({value},5)-1") };
        let global = if may_write_global { "(g'=1-g)" } else { "true" };
        self.pick(&[
            format!("(x{module}'={value})"),
            format!("(x{module}'={value})&(b{module}'={test})"),
            global.into(),
        ])
    }

    fn program(seed: u64) -> String {
        let mut writer = Self(Xoshiro256PlusPlus::seed_from_u64(seed), 1 + seed as usize / 3 % 3);
        let mut text = format!("{} global g:[0..1];\n", ["dtmc", "ctmc", "mdp"][seed as usize % 3]);
        for module in 0..writer.1 {
            text += &format!("module m{module} x{module}:[-1..3]; b{module}:bool;\n");
            for _ in 0..writer.0.random_range(1..6) {
                let (action, guard) = (writer.pick(&["", "", "a", "b"]), writer.test(1));
                let share =
                    writer.pick(&["0.3".to_owned(), "1".into(), format!("(x{module}+1)/7")]);
                let [first, second] = [(); 2].map(|()| writer.update(module, action.is_empty()));
                text += &format!("[{action}] {guard} -> {share}:{first} + 1-{share}:{second};\n");
            }
            text += "endmodule\n";
        }
        if writer.0.random_bool(0.3) {
            text += &format!("init {} & {} endinit\n", writer.test(1), writer.test(0));
        }
        if writer.1 == 3 && writer.0.random_bool(0.5) {
            text += writer.pick(&[
                "system m0 || (m1 ||| m2) endsystem",
                "system (m2 || m0) ||| m1 endsystem",
            ]);
        }
        text
    }
}

#[test]
fn both_builders_give_the_same_model() {
    let texts = (0..600).map(Writer::program);
    let valid = texts.filter(|text| assert_builders_agree(&parse(text).unwrap(), text)).count();
    assert!((450..600).contains(&valid), "{valid} of 600 programs are valid");
}

#[test]
fn the_simulator_steps_as_the_built_model_does() {
    const DRAWS: usize = 4000;
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    for text in (0..90).map(Writer::program) {
        let program = parse(&text).unwrap();
        let Ok(explored) = program.explore() else { continue };
        let (space, state) = (&explored.space, explored.space.states() / 2);
        let mut expected: BTreeMap<Vec<i32>, f64> = BTreeMap::new();
        for (targets, weights) in space.choices_of(state).map(|choice| space.branches(choice)) {
            targets.iter().zip(weights).for_each(|(&t, weight)| {
                *expected.entry(explored.valuations.of(t as usize)).or_default() += weight
            });
        }
        let total: f64 = expected.values().sum();

        let simulator = Simulator::new(&program).unwrap();
        let variables = Vec::from_iter(
            program.variables().iter().map(|variable| program.observable(&variable.name).unwrap()),
        );
        let (mut walk, mut found) = (simulator.walk(), BTreeMap::<Vec<i32>, f64>::new());
        for _ in 0..DRAWS {
            walk.restart(&explored.valuations.of(state));
            let rate = walk.step(rng).unwrap().map_or(1.0, |step| step.exit_rate);
            assert!(space.model_type != ModelType::Ctmc || (rate - total).abs() < 1e-12, "{text}");
            *found
                .entry(
                    variables
                        .iter()
                        .map(|variable| walk.observe(variable).unwrap() as i32)
                        .collect(),
                )
                .or_default() += 1.0 / DRAWS as f64;
        }
        assert!(found.keys().all(|target| expected.contains_key(target)), "{text}");
        assert!(
            expected
                .iter()
                .all(|(target, weight)| (found.get(target).unwrap_or(&0.0) - weight / total).abs()
                    < 0.035),
            "{text}"
        );
    }
}

#[test]
fn initial_states_too_many_to_list_are_drawn_evenly() {
    let variables: String = (0..40).map(|k| format!("x{k}:[0..2];")).collect();
    let program =
        parse(&format!("dtmc module m {variables} endmodule init x0+x39=1 | x0=2 endinit"))
            .unwrap();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let states = Simulator::new(&program).unwrap().initial_states(2000, || rng.random()).unwrap();
    assert!(states.iter().all(|state| state[0] + state[39] == 1 || state[0] == 2));
    // Three of the five allowed pairs have x0=2.
    assert!((1100..1300).contains(&states.iter().filter(|state| state[0] == 2).count()));
}
