//! Models that defeat ordinary methods, with answers known on paper.

use markovfit_prism::ModelType;

use crate::kit::Model;

/// After Haddad and Monmege: each side is crossed with probability `2^(1-N)`, or else the run
/// starts again from the middle.
fn two_ladders(kind: &str, rungs: u32, more_commands: &str) -> Model {
    let text = format!(
        "{kind} const N = {rungs}; module ladders x : [0..2*N] init N;
         [] x=N -> 0.7 : (x'=N-1) + 0.3 : (x'=N+1);
         [] x>0 & x<N -> 0.5 : (x'=x-1) + 0.5 : (x'=N);
         [] x>N & x<2*N -> 0.5 : (x'=x+1) + 0.5 : (x'=N);
         {more_commands} endmodule"
    );
    Model::parse(&text, "")
}

#[test]
fn rare_crossings_decide_a_chain() {
    for rungs in [20, 100, 5000] {
        two_ladders("dtmc", rungs, "").assert_value("P=? [F x=0]", 0.7);
        two_ladders("ctmc", rungs, "").assert_value("S=? [x=2*N]", 0.3);
    }
    two_ladders("dtmc", 100, "").assert_value("T=? [F x=0 | x=2*N]", 1.5 * 2f64.powi(100) - 2.0);
    two_ladders("dtmc", 5000, "").assert_refused("T=? [F x=0 | x=2*N]", "largest floating-point");
}

#[test]
fn advantages_below_the_rounding_error_decide_an_mdp() {
    for rungs in [10, 100, 1200] {
        let model = two_ladders("mdp", rungs, "[] x=N -> 0.6 : (x'=N-1) + 0.4 : (x'=N+1);");
        model.assert_value("Pmax=? [F x=0]", 0.7);
        model.assert_value("Pmin=? [F x=0]", 0.6);
        model.assert_value("Pmax=? [G x>0]", 0.4);
    }
    let model = two_ladders("mdp", 100, "[] x>0 & x<N -> 0.501 : (x'=x-1) + 0.499 : (x'=N);");
    let odds = 0.7 / 0.3 * 1.002f64.powi(99);
    model.assert_value("Pmax=? [F x=0]", odds / (1.0 + odds));
    model.assert_value("Pmin=? [F x=0]", 0.7);
    model.assert_value("Tmax=? [F x=0 | x=2*N]", 1.5 * 2f64.powi(100));
}

#[test]
fn a_slow_sure_way_beats_a_quick_gamble() {
    let model = Model::parse(
        "mdp module m x : [0..3];
         [] x=0 -> 0.5 : (x'=2) + 0.5 : (x'=3);
         [] x=0 -> (x'=1);
         [] x=1 -> 9e-30 : (x'=2) + 1e-30 : (x'=3) + 1 : (x'=0); endmodule",
        "",
    );
    model.assert_value("Pmax=? [F x=2]", 0.9);
    model.assert_value("Pmin=? [F x=3]", 0.1);
}

#[test]
fn a_long_fair_walk_is_solved_without_recursion() {
    let walk = |kind: &str, more: &str| {
        let text = format!(
            "{kind} const N = 100000; module walk x : [0..N] init 100;
             [] x>0 & x<N -> 0.5 : (x'=x-1) + 0.5 : (x'=x+1); {more} endmodule"
        );
        Model::parse(&text, "")
    };
    let chain = walk("dtmc", "");
    chain.assert_value("P=? [F x=N]", 1e-3);
    chain.assert_value("T=? [F x=0 | x=N]", 100.0 * 99_900.0);
    walk("mdp", "[] x=50 -> (x'=0);").assert_value("Pmin=? [F x=N]", 50.0 / 99_950.0);
}

#[test]
fn a_queue_has_its_geometric_tail() {
    let queue = Model::parse(
        "ctmc module queue n : [0..3000];
         [] n<3000 -> 1 : (n'=n+1); [] n>0 -> 2 : (n'=n-1); endmodule
         rewards true : n; endrewards",
        "",
    );
    queue.assert_value("S=? [n>=800]", 0.5f64.powi(800));
    queue.assert_value("R=? [S]", 1.0);
}

#[test]
fn a_poisson_process_has_its_far_tails() {
    let process = Model::parse(
        "ctmc module m n : [0..200]; [tick] n<200 -> 2 : (n'=n+1); endmodule
         rewards true : n; endrewards rewards \"ticks\" [tick] true : 3; endrewards",
        "",
    );
    let exactly = |n: u32, mean: f64| (1..=n).fold((-mean).exp(), |p, k| p * mean / f64::from(k));
    process.assert_value("P=? [F<=1 n=60]", (60..120).map(|n| exactly(n, 2.0)).sum());
    process.assert_value("P=? [G<=100 n=0]", (-200f64).exp());
    process.assert_value("P=? [F[3,3] n=4]", exactly(4, 6.0));
    process.assert_value("P=? [n=0 U[1,2] n=1]", (-2f64).exp() - (-4f64).exp());
    process.assert_value("P=? [F>=4 n<=1]", exactly(0, 8.0) + exactly(1, 8.0));
    process.assert_value("R=? [I=5]", 10.0);
    process.assert_value("R=? [C<=5]", 25.0);
    process.assert_value("R{\"ticks\"}=? [C<=5]", 30.0);
    process.assert_value("R{\"ticks\"}=? [C]", 600.0);
}

#[test]
fn absurd_bounds_finish() {
    // A fast cycle that fails once in 1e15 steps or time units.
    for kind in ["dtmc", "ctmc"] {
        let text = format!(
            "{kind} module m x : [0..2]; [] x<2 -> 1e-15 : (x'=2) + 1-1e-15 : (x'=1-x); endmodule
             rewards x<2 : 1; endrewards"
        );
        let model = Model::parse(&text, "");
        model.assert_value("P=? [F<=1e6 x=2]", 1e-9);
        model.assert_value("P=? [F<=1e15 x=2]", 1.0 - (-1f64).exp());
        model.assert_value("R=? [I=1e17]", (-100f64).exp());
        model.assert_value("R=? [C<=1e200]", 1e15);
    }
    two_ladders("mdp", 4, "[] x=N -> (x'=N+1);").assert_value("Pmax=? [F<=1e15 x=0]", 0.7);
    two_ladders("ctmc", 4, "").assert_refused("P=? [F<=1e305 x=0]", "smaller bound");
}

#[test]
fn a_large_chain_stops_once_it_has_mixed() {
    // Twelve independent switches, and a failure that depends on none of them.
    let copies: String = (1..12).map(|k| format!("module m{k} = m [x=x{k}] endmodule ")).collect();
    let text = format!(
        "ctmc module m x : bool; [] !x -> 1 : (x'=true); [] x -> 3 : (x'=false); endmodule {copies}
         module f failed : bool; [] !failed -> 1e-7 : (failed'=true); endmodule
         rewards x : 1; endrewards"
    );
    let model = Model::parse(&text, "");
    model.assert_value("R=? [I=1e15]", 0.25);
    model.assert_value("R=? [C<=1e15]", 0.25e15);
    model.assert_value("P=? [G<=1e4 !failed]", (-1e-3f64).exp());
    model.assert_value("S=? [x & x1 & !x2]", 3.0 / 64.0);
    model.assert_value("R=? [F failed]", 0.25e7);
}

#[test]
fn a_dense_chain_keeps_its_tiniest_probabilities() {
    // Two cliques, with bridges of 1e-280 one way and 3e-280 the other.
    const HALF: usize = 100;
    let weight = |from: usize, to: usize| match (from < HALF, to < HALF) {
        (true, false) => 1e-280 / HALF as f64,
        (false, true) => 3e-280 / HALF as f64,
        _ => 1.0 / HALF as f64,
    };
    let row = |from| vec![(0..2 * HALF).map(|to| weight(from, to)).collect()];
    let rows: Vec<_> = (0..2 * HALF).map(row).collect();
    let far: Vec<bool> = (0..2 * HALF).map(|state| state >= HALF).collect();
    let model = Model::of_rows(ModelType::Dtmc, &rows, &[("far", &far)]);
    model.assert_value("S=? [\"far\"]", 0.25);
    model.assert_value("T=? [F \"far\"]", 1e280);
    model.assert_value("P=? [F<=1000 \"far\"]", 1e-277);
}

#[test]
fn a_bound_far_beyond_every_run_is_as_good_as_none() {
    // Too large to square, and too slow to settle.
    let walk = Model::parse(
        "ctmc const N = 20000; module walk x : [0..N] init 5000;
         [] x>0 & x<N -> 1 : (x'=x-1) + 1 : (x'=x+1); endmodule",
        "",
    );
    walk.assert_value("P=? [F<=1e15 x=N]", 0.25);
    walk.assert_refused("P=? [F<=5e8 x=N]", "smaller bound");
}
