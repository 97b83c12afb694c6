//! Seeded random models against dense matrix powers, under every memoryless scheduler.

use markovfit_prism::{ModelType, Rewards};
use rand::{RngExt, SeedableRng};

use crate::kit::{Model, assert_near};

type Rng = rand::rngs::Xoshiro256PlusPlus;
type Matrix = Vec<Vec<f64>>;

/// Chances below this are what is left of 0 after very many steps.
const VANISHED: f64 = 1e-100;

struct Case {
    seed: u64,
    rows: Vec<Matrix>,
    rewards: Vec<Vec<f64>>,
    a: Vec<bool>,
    b: Vec<bool>,
    model: Model,
}

impl Case {
    fn new(seed: u64, kind: ModelType, states: usize, most_choices: usize) -> Self {
        let rng = &mut Rng::seed_from_u64(seed);
        let row = |rng: &mut Rng| {
            let mut row = vec![0.0; states];
            for _ in 0..rng.random_range(1..=3) {
                row[rng.random_range(0..states)] += rng.random_range(0.1..1.0);
            }
            // A CTMC's rates add up to less than 4.
            let total = if kind == ModelType::Ctmc { 1.0 } else { row.iter().sum() };
            row.iter().map(|weight| weight / total).collect()
        };
        let choices =
            |rng: &mut Rng| (0..rng.random_range(1..=most_choices)).map(|_| row(rng)).collect();
        let rows: Vec<Matrix> = (0..states).map(|_| choices(rng)).collect();
        let mut reward = |_| f64::from(rng.random_range(-2..4).max(0));
        let rewards: Vec<Vec<f64>> =
            rows.iter().map(|choices| (0..choices.len()).map(&mut reward).collect()).collect();
        let rare = 1.5 / states as f64;
        let [a, b] =
            [1.0 - rare, rare].map(|p| Vec::from_iter((0..states).map(|_| rng.random_bool(p))));
        let mut model = Model::of_rows(kind, &rows, &[("a", &a), ("b", &b)]);
        let mut structure = Rewards::default();
        *(if kind == ModelType::Mdp { &mut structure.choices } else { &mut structure.states }) =
            rewards.concat();
        model.explored.space.rewards.push(structure);
        Self { seed, rows, rewards, a, b, model }
    }

    /// The chain and rewards under each memoryless scheduler.
    fn chains(&self) -> Vec<(Matrix, Vec<f64>)> {
        let mut chains = vec![(Vec::new(), Vec::new())];
        for (rows, rewards) in self.rows.iter().zip(&self.rewards) {
            let longer = |(matrix, earned): &(Matrix, Vec<f64>), (row, &reward): (&Vec<f64>, _)| {
                (
                    [&matrix[..], std::slice::from_ref(row)].concat(),
                    [earned, &[reward][..]].concat(),
                )
            };
            let options = || rows.iter().zip(rewards);
            chains =
                chains.iter().flat_map(|c| options().map(|option| longer(c, option))).collect();
        }
        chains
    }

    /// Compares the values in each state and in the initial one, and thresholds of 0 and 1.
    fn compare(&self, operator: &str, body: &str, expected: &[f64]) {
        let property = format!("{operator}=? [{body}]");
        for (state, found) in self.model.values(&property).into_iter().enumerate() {
            let expected = if expected[state] < VANISHED { 0.0 } else { expected[state] };
            assert_near(found, expected, &format!("seed {}, state {state}: {property}", self.seed));
        }
        if expected[0] > VANISHED {
            self.model.assert_value(&property, expected[0]);
        }
        if !operator.starts_with('R') {
            let holds = |test: fn(f64) -> bool| {
                Vec::from_iter(expected.iter().map(|&p| f64::from(test(p))))
            };
            let verdicts =
                |threshold| self.model.values(&format!("{operator}{threshold} [{body}]"));
            assert_eq!(verdicts(">0"), holds(|p| p > VANISHED), "seed {}: {property}", self.seed);
            assert_eq!(
                verdicts(">=1"),
                holds(|p| p > 1.0 - 1e-13),
                "seed {}: {property}",
                self.seed
            );
        }
    }

    /// The operators without a bound, for a chain in discrete time.
    fn unbounded(&self, matrix: &Matrix, rewards: &[f64]) -> [Vec<f64>; 7] {
        let everywhere = vec![true; matrix.len()];
        let stopped = |moves: &dyn Fn(usize) -> bool| for_ever(stopping(matrix, moves), rewards);
        let (until, _) = stopped(&|s| self.a[s] && !self.b[s]);
        let (globally, _) = stopped(&|s| self.a[s]);
        let (reaching, _) = stopped(&|s| !self.b[s]);
        let (limit, total) = stopped(&|s| everywhere[s]);
        let unless_b = Vec::from_iter(rewards.iter().zip(&self.b).map(|(r, &b)| r * f64::from(!b)));
        let (_, earned) = for_ever(stopping(matrix, &|s| !self.b[s]), &unless_b);
        let missing = apply(&reaching, &Vec::from_iter(self.b.iter().map(|&b| f64::from(!b))));
        let average = apply(&limit, rewards);
        let infinite_where = |values: Vec<f64>, positive: &[f64]| {
            let pairs = values.into_iter().zip(positive);
            pairs.map(|(value, &p)| if p > VANISHED { f64::INFINITY } else { value }).collect()
        };
        [
            apply(&until, &ones(&self.b)),
            apply(&globally, &ones(&self.a)),
            apply(&reaching, &ones(&self.b)),
            apply(&limit, &ones(&self.a)),
            infinite_where(earned, &missing),
            infinite_where(total, &average),
            average,
        ]
    }
}

const UNBOUNDED: [(&str, &str); 7] = [
    ("P", "\"a\" U \"b\""),
    ("P", "G \"a\""),
    ("P", "F \"b\""),
    ("S", "\"a\""),
    ("R", "F \"b\""),
    ("R", "C"),
    ("R", "S"),
];

fn ones(set: &[bool]) -> Vec<f64> {
    set.iter().map(|&member| f64::from(member)).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn apply(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    matrix.iter().map(|row| dot(row, vector)).collect()
}

/// The chain, slowed down fourfold so that it is not periodic, and stopped where it may not move.
/// For rates this is uniformisation.
fn stopping(matrix: &Matrix, moves: &dyn Fn(usize) -> bool) -> Matrix {
    let row = |(state, row): (usize, &Vec<f64>)| {
        let mut row: Vec<f64> = row.iter().map(|w| w / 4.0 * f64::from(moves(state))).collect();
        row[state] += 1.0 - row.iter().sum::<f64>();
        row
    };
    matrix.iter().enumerate().map(row).collect()
}

/// The matrix for 2^30 slowed steps, and the rewards in them.
fn for_ever(mut matrix: Matrix, rewards: &[f64]) -> (Matrix, Vec<f64>) {
    let mut earned: Vec<f64> = rewards.iter().map(|reward| reward / 4.0).collect();
    for _ in 0..30 {
        earned = apply(&matrix, &earned).iter().zip(&earned).map(|(a, b)| a + b).collect();
        let column = |k: usize| matrix.iter().map(|row| row[k]).collect();
        let columns: Matrix = (0..matrix.len()).map(column).collect();
        matrix = matrix.iter().map(|row| apply(&columns, row)).collect();
        for row in &mut matrix {
            let total: f64 = row.iter().sum();
            row.iter_mut().for_each(|entry| *entry /= total);
        }
    }
    (matrix, earned)
}

#[test]
fn chains_agree_with_matrix_powers() {
    for seed in 0..120 {
        let kind = [ModelType::Dtmc, ModelType::Ctmc][seed as usize % 2];
        // The larger ones have blocks that are iterated.
        let case = Case::new(seed, kind, if seed < 6 { 110 } else { 7 }, 1);
        let (matrix, rewards) = &case.chains()[0];
        for ((operator, body), expected) in UNBOUNDED.iter().zip(case.unbounded(matrix, rewards)) {
            case.compare(operator, body, &expected);
        }
    }
}

#[test]
fn optima_agree_with_trying_every_scheduler() {
    for seed in 0..150 {
        let case = Case::new(seed, ModelType::Mdp, 6, 2 + usize::from(seed % 5 == 0));
        let all: Vec<_> = case.chains().iter().map(|c| case.unbounded(&c.0, &c.1)).collect();
        for (k, (operator, body)) in UNBOUNDED.iter().enumerate() {
            for (name, best) in [("min", f64::min as fn(_, _) -> _), ("max", f64::max)] {
                let of = |state: usize| all.iter().map(|values| values[k][state]).reduce(best);
                let expected: Vec<f64> = (0..6).filter_map(of).collect();
                case.compare(&format!("{operator}{name}"), body, &expected);
            }
        }
    }
}

#[test]
fn step_bounds_agree_with_unfolding_the_definition() {
    type Best = fn(f64, f64) -> f64;
    /// `a U[from,to] b`, with the probability of each path's future taken in turn.
    fn until(case: &Case, state: usize, from: i32, to: i32, best: Best) -> f64 {
        if from <= 0 && case.b[state] {
            return 1.0;
        } else if to == 0 || !case.a[state] {
            return 0.0;
        }
        let after = |row: &Vec<f64>| {
            let branches = row.iter().enumerate().filter(|branch| *branch.1 > 0.0);
            branches.map(|(next, p)| p * until(case, next, from - 1, to - 1, best)).sum()
        };
        case.rows[state].iter().map(after).reduce(best).unwrap()
    }
    for seed in 0..80 {
        let (kind, choices) = [(ModelType::Dtmc, 1), (ModelType::Mdp, 2)][seed as usize % 2];
        let case = Case::new(seed, kind, 6, choices);
        for (name, best) in [("min", f64::min as Best), ("max", f64::max)] {
            for (bound, from, to) in [("<=0", 0, 0), ("<5", 0, 4), ("[1,1]", 1, 1), ("[2,5]", 2, 5)]
            {
                let expected: Vec<f64> = (0..6).map(|s| until(&case, s, from, to, best)).collect();
                case.compare(&format!("P{name}"), &format!("\"a\" U{bound} \"b\""), &expected);
            }
            let step = |later: Vec<f64>, _| {
                let of = |(rows, rewards): (&Matrix, &Vec<f64>)| {
                    rows.iter().zip(rewards).map(|(row, r)| r + dot(row, &later)).reduce(best)
                };
                case.rows.iter().zip(&case.rewards).filter_map(of).collect()
            };
            case.compare(&format!("R{name}"), "C<=300", &(0..300).fold(vec![0.0; 6], step));
        }
    }
}
