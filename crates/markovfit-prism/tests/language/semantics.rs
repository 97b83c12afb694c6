//! What programs mean, on the points where implementations differ.

use markovfit_prism::{Constants, Operand, Program, Property, Source, StateSpace};

use crate::parse;
use crate::random_programs::assert_builders_agree;

fn space(text: &str) -> StateSpace {
    let program = parse(text).unwrap_or_else(|error| panic!("{error}"));
    assert_builders_agree(&program, text);
    program.explore().unwrap().sorted().space
}

fn row(space: &StateSpace, choice: usize) -> Vec<(u32, f64)> {
    let (targets, weights) = space.branches(choice);
    targets.iter().copied().zip(weights.iter().copied()).collect()
}

#[test]
fn operators_bind_and_compute_as_in_prism() {
    for (text, value) in [
        ("-2^2", 4.0),
        ("2^3^2", 512.0),
        ("7/2", 3.5),
        ("10-3-2+1", 6.0),
        ("2*3/4*2", 3.0),
        ("mod(-7,3)", 2.0),
        ("pow(-2,3)", -8.0),
        ("round(-1.5)+round(2.5)", 2.0),
        ("log(8,2)", 3.0),
        ("func(max,1,5,2)+min(4,2.5,3)", 7.5),
        (".5+1e1", 10.5),
        ("!2=3", 1.0),
        ("false=>true=>false", 1.0),
        ("true|false&false", 1.0),
        ("false<=>false|true", 0.0),
        ("false?1:true?2:3", 2.0),
        ("1/0", f64::INFINITY),
    ] {
        let properties =
            Property::parse(&Source::new("property", text), None, &Constants::default()).unwrap();
        assert_eq!(properties[0].expr.value(), Some(value), "{text}");
    }
}

#[test]
fn a_dtmc_takes_all_choices_equally_often_and_weighs_their_rewards() {
    let space = space(
        "probabilistic
         module a x:[0..3]; [] x=0 -> (x'=3); [go] x=0 -> (x'=1); [go] x=0 -> (x'=2); endmodule
         module b y:[0..1]; [go] true -> true; [go] true -> true; endmodule
         rewards [go] true : 10; [] true : 1; x>0 : 2; x>2 : 3; endrewards",
    );
    assert_eq!(row(&space, 0), [(1, 0.4), (2, 0.4), (3, 0.2)]);
    assert_eq!((&space.deadlocks[..], row(&space, 3)), (&[1, 2, 3][..], vec![(3, 1.0)]));
    assert_eq!(space.rewards[0].states, [0.0, 2.0, 2.0, 5.0]);
    assert_eq!(space.rewards[0].choices, [8.2, 0.0, 0.0, 0.0]);
}

#[test]
fn a_ctmc_multiplies_synchronised_rates_and_adds_racing_ones() {
    let space = space(
        "ctmc rate r = s; const s = 2;
         module a x:bool; [go] !x -> r : (x'=true); [] !x -> 1 : (x'=true) + 4 : true + 0 : (x'=false); endmodule
         module b [go] true -> 3 : true; endmodule",
    );
    assert_eq!(row(&space, 0), [(0, 4.0), (1, 7.0)]);
}

#[test]
fn an_action_is_blocked_by_any_module_that_mentions_it() {
    let space = space(
        "module a x:bool; [go] true -> (x'=true); endmodule module b [go] false -> true; endmodule",
    );
    assert_eq!((space.states(), space.deadlocks.len()), (1, 1));
}

#[test]
fn renaming_swaps_at_once_and_reaches_into_formulas() {
    let space = space(
        "mdp const one = 1; const two = 2; formula behind = x <= y; global g : [0..1];
         module a x:[0..one]; [left] behind & x < one -> (x'=x+1); endmodule
         module b = a [x=y, y=x, one=two, left=right] endmodule
         module c = b [y=z, right=other] endmodule",
    );
    // b moves while y <= x and y < 2, and c while z <= x and z < 2.
    assert_eq!(
        (space.states(), &space.actions[1..]),
        (4 + 9, &["left", "right", "other"].map(String::from)[..])
    );
}

#[test]
fn updates_read_the_old_state_and_init_blocks_leave_variables_free() {
    let space = space(
        "dtmc module m x:[0..2]; y:[0..2]; [] true -> (x'=y) & (y'=x); endmodule init x=0 endinit",
    );
    assert_eq!(
        (space.states(), &space.initial[..], &space.initial_weights),
        (5, &[0, 1, 2][..], &None)
    );
    assert_eq!(row(&space, 2), [(4, 1.0)]);
}

#[test]
fn system_blocks_choose_what_synchronises() {
    let modules = "mdp module a x:bool; [go] !x -> (x'=true); endmodule
                   module b y:bool; [go] !y -> (y'=true); endmodule
                   module c z:bool; [run] !z -> (z'=true); endmodule";
    for (system, states) in [
        ("a || b || c", 4),
        ("a ||| b ||| c", 8),
        ("(a |[go]| b) ||| c", 4),
        ("a/{go} || b || c", 8),
        ("a || b || c{run<-go}", 2),
        ("(a ||| b) || c{run<-go}", 3),
        ("(a || b) |[run]| c", 2),
    ] {
        assert_eq!(
            space(&format!("{modules} system {system} endsystem")).states(),
            states,
            "{system}"
        );
    }
}

#[test]
fn unbounded_variables_and_long_chains_of_operators_are_explored() {
    let values = Vec::from_iter((0..20_000).map(|k| format!("x={}", -2 * k)));
    let text = format!(
        "dtmc module m x:int; [] x>-9 -> (x'=x-1); endmodule label \"even\" = {};",
        values.join("|")
    );
    let space = parse(&text).unwrap().explore().unwrap().space;
    assert_eq!((space.states(), &space.labels[0].states[..]), (10, &[0, 2, 4, 6, 8][..]));
}

#[test]
fn undefined_real_constants_stay_in_the_program() {
    let text = "ctmc const double r; const int unused; const double twice = 2*r; module m [] true -> twice : true; endmodule";
    let template = parse(text).unwrap();
    assert_eq!((template.parameters(), template.is_template()), (&["r".to_owned()][..], true));
    assert!(template.explore().unwrap_err().to_string().contains("--const r="));
    let program = Program::parse(Source::new("m", text), &"r=1/4".parse().unwrap()).unwrap();
    assert_eq!(program.explore().unwrap().space.weights, [0.5]);
}

#[test]
fn a_file_of_properties_has_names_constants_and_labels() {
    let program = parse("dtmc module m x:[0..3]; [] true -> true; endmodule").unwrap();
    let text = "const T; label \"high\" = x>1; // a comment\n\"soon\": P>=0.5 [ F<=T (\"high\") ];\nT=? [ F \"end\" ]";
    let properties =
        Property::parse(&Source::new("p", text), Some(&program), &"T=3".parse().unwrap()).unwrap();
    assert_eq!(
        (properties[0].name.as_deref(), &properties[0].text[..]),
        (Some("soon"), "P>=0.5 [ F<=T (\"high\") ]")
    );
    assert!(
        matches!(&properties[1].operands[..], [(Operand::Label(name), _), (Operand::Operator(_), _)] if name == "end")
    );
}
