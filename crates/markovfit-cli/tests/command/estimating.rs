//! `markovfit estimate`.

use crate::scratch::{Scratch, assert_near};

const SIMULATE: &str = "simulate epidemic.prism --const contact=0.5,illness=4 --observe ill --count 3 --until 40 --every 1 -o absences.csv";

#[test]
fn the_epidemic_goes_from_simulation_to_a_checked_property() {
    let scratch = Scratch::new();
    scratch.json(SIMULATE);
    let estimate =
        scratch.json("estimate epidemic.prism absences.csv --sampling snapshots -o fitted.prism");
    assert_eq!(
        (&estimate["stopped"], &estimate["unidentifiable"]),
        (&"converged".into(), &serde_json::json!([]))
    );
    let [contact, illness] =
        ["contact", "illness"].map(|name| &estimate["parameters"][name]["value"]);
    for (name, truth) in [("contact", 0.5), ("illness", 4.0)] {
        let end = |side: usize| estimate["parameters"][name]["interval"][side].as_f64().unwrap();
        assert!(end(0) < truth && truth < end(1) && end(1) < 3.0 * end(0));
    }
    let filled =
        scratch.read("epidemic.prism").replace("contact;", &format!("contact = {contact};"));
    assert_eq!(
        scratch.read("fitted.prism"),
        filled.replace("illness;", &format!("illness = {illness};"))
    );

    let chance = |model: &str| {
        scratch.json(&format!("check {model} P=?[F\"closed\"]"))["results"][0]["value"].clone()
    };
    assert_eq!(
        chance("fitted.prism"),
        chance(&format!("epidemic.prism --const contact={contact},illness={illness}"))
    );
}

#[test]
fn given_constants_are_kept_and_written_too() {
    let scratch = Scratch::new();
    scratch.write("coin.prism", "dtmc const int n; const double p; const double q;\nmodule m x : [0..n]; [] true -> p*q : (x'=1) + 1-p*q : (x'=0); endmodule");
    scratch.write("tosses.csv", "x\n0\n1\n0\n0\n0\n");
    let estimate = scratch.json("estimate coin.prism tosses.csv --const n=1,q=1/2 -o fitted.prism");
    assert_near(&estimate["parameters"]["p"]["value"], 0.5, 1e-3);
    assert!(estimate["parameters"]["q"].is_null());
    assert_near(&scratch.json("check fitted.prism P=?[X(x=n)]")["results"][0]["value"], 0.25, 1e-3);

    let both = scratch.json("estimate coin.prism tosses.csv --const n=1");
    assert_eq!(both["unidentifiable"], serde_json::json!([["p", "q"]]));
    assert!(both["parameters"]["p"]["interval"].is_null());
    assert_near(&both["combinations"]["p * q"]["value"], 0.25, 1e-3);
}

#[test]
fn a_call_that_cannot_work_says_why_and_loses_nothing() {
    let scratch = Scratch::new();
    scratch.json(SIMULATE);
    let template = scratch.read("epidemic.prism");
    for (options, status, cause) in [
        ("", 1, "say with --sampling"),
        (" --sampling jumps", 1, "absences.csv, line 2: at step"),
        (
            " --sampling snapshots --start contacts=1",
            1,
            "the undefined constants are contact, illness",
        ),
        (" --sampling snapshots --start contact=-1", 1, "at the given start"),
        (" --sampling snapshots --const contact=1,illness=2", 1, "undefined constant to estimate"),
        (" --sampling snapshots -o epidemic.prism", 2, "named twice"),
    ] {
        let message =
            scratch.failure(&format!("estimate epidemic.prism absences.csv{options}"), status);
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(scratch.read("epidemic.prism"), template);
}
