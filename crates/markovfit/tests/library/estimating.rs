//! Estimating a template's constants.

use markovfit::format::{self, TableOptions};
use markovfit::prism::Program;
use markovfit::{
    Engine, Estimate, EstimateOptions, Sampling, Simulation, Stopped, Traces, TracesBuilder,
};

use crate::dense_likelihood::{assignments, log_likelihood, maximum, program};
use crate::kit::{compute, public_data};

const ENGINES: [Engine; 3] = [Engine::Explicit, Engine::Hybrid, Engine::Symbolic];

/// Two synchronising modules, of which a part is hidden. State 3 can be entered and left.
const QUEUE: &str = "ctmc const double r; const double p; const double mean;
    formula seen = n;
    module line n : [0..3];
      [arrive] n < 3 -> r*(1-p) : (n'=n+1) + r*p*n/4 : (n'=0);
      [serve] n > 0 -> 1/mean : (n'=n-1); endmodule
    module server busy : bool;
      [arrive] true -> true;
      [serve] busy -> 2 : (busy'=false);
      [serve] !busy -> p : true;
      [] !busy -> 1.5 : (busy'=true); endmodule
    label \"full\" = n = 3;";
const ENZYME: &str = "ctmc const double v; const double k; formula seen = s;
    module m s : [0..6] init 3; [] s > 0 -> v*s/(k+s) : (s'=s-1); [] s < 6 -> 1 : (s'=s+1); endmodule";
const WALK: &str = "dtmc const double p; const double q; formula seen = x + y;
    module a x : [0..2];
      [go] x < 2 -> p : (x'=x+1) + 1-p : (x'=0);
      [go] x = 2 -> pow(q,2) : (x'=1) + 1-pow(q,2) : (x'=0); endmodule
    module b y : [0..1];
      [go] true -> q : (y'=1-y) + 1-q : true;
      [] y = 1 -> (y'=0); endmodule
    init x = 0 endinit";
const ROBOT: &str = "mdp const double p; const double q; formula seen = min(x, 2);
    module m x : [0..3];
      [on] true -> p : (x'=min(x+1,3)) + q : (x'=0) + 1-p-q : true;
      [on] x = 2 -> (x'=1);
      [back] x > 0 -> q/x : (x'=x-1) + 1-q/x : true; endmodule";

fn draw(text: &str, constants: &str, simulation: Simulation) -> Traces {
    markovfit::simulate_program(
        &program(text, constants),
        &Simulation { observe: vec!["seen".into()], ..simulation },
    )
    .unwrap()
}

fn run(template: &Program, traces: &Traces, options: EstimateOptions) -> Estimate {
    let estimate = markovfit::estimate(template, traces, &options, &mut ()).unwrap();
    assert_eq!(estimate.stopped, Stopped::Converged);
    estimate
}

fn fit(text: &str, traces: &Traces) -> Estimate {
    run(&program(text, ""), traces, EstimateOptions::default())
}

fn values(estimate: &Estimate) -> Vec<f64> {
    estimate.parameters.iter().map(|own| own.value).collect()
}

fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * b.abs());
    assert!(is_near, "{found:?} against {expected:?}");
}

/// The same traces, with changed columns.
fn edited(traces: &Traces, edit: impl FnOnce(&mut markovfit::Columns)) -> Traces {
    let mut builder = TracesBuilder::default();
    (builder.columns, builder.sampling) = (traces.columns().clone(), traces.sampling());
    edit(&mut builder.columns);
    (0..traces.len())
        .for_each(|k| builder.end_trace_at(traces.rows(k).end, 1, traces.is_censored(k), 0));
    builder.finish(None).unwrap()
}

#[test]
fn every_engine_finds_the_maximum_of_the_dense_likelihood() {
    let steps = Simulation::new(6, 40, 3);
    let watched = Simulation { count: 4, until: Some(20.0), seed: 3, ..Default::default() };
    let snapshots = Simulation { every: Some(0.5), ..watched.clone() };
    let queue = |simulation| draw(QUEUE, "r=2,p=0.4,mean=0.8", simulation);
    let (rates, chances) = (
        (QUEUE, &["r", "p", "mean"][..], &[2.0, 0.4, 0.8][..]),
        (&["p", "q"][..], &[0.5, 0.3][..]),
    );
    let robot = draw(ROBOT, "p=0.5,q=0.3", steps.clone());
    let gaps = |columns: &mut markovfit::Columns| {
        columns.values.iter_mut().step_by(7).for_each(|value| *value = f64::NAN)
    };
    let cases = [
        (rates, queue(watched.clone()), None),
        (rates, edited(&queue(steps.clone()), |columns| columns.times.clear()), None),
        (rates, queue(Simulation { sampling: Some(Sampling::Changes), ..watched.clone() }), None),
        (rates, edited(&queue(snapshots.clone()), gaps), None),
        (
            rates,
            queue(Simulation { exact_entry: Some("full".into()), every: Some(0.1), ..watched }),
            Some(3.0),
        ),
        (
            (ENZYME, &["v", "k"][..], &[2.0, 1.5][..]),
            draw(ENZYME, "v=2,k=1.5", steps.clone()),
            None,
        ),
        ((WALK, chances.0, chances.1), draw(WALK, "p=0.5,q=0.3", steps), None),
        (
            (ROBOT, chances.0, chances.1),
            edited(&robot, |columns| columns.actions = Default::default()),
            None,
        ),
        ((ROBOT, chances.0, chances.1), robot, None),
    ];
    for (case, ((text, names, truth), traces, entry)) in cases.into_iter().enumerate() {
        let height =
            |at: &[f64]| log_likelihood(&program(text, &assignments(names, at)), &traces, entry);
        let (best, top) = maximum(truth, height);
        for engine in ENGINES {
            let options = EstimateOptions {
                compute: compute(engine, 2),
                exact_entry: entry.map(|_| "full".into()),
                ..Default::default()
            };
            let estimate = run(&program(text, ""), &traces, options);
            println!("case {case} on {engine}: {:?}", values(&estimate));
            assert_eq!(estimate.engine, engine);
            assert_near(&[estimate.log_likelihood], &[height(&values(&estimate))], 1e-9);
            assert!(estimate.log_likelihood > top - 1e-6);
            assert!(
                values(&estimate).iter().zip(&best).all(|(a, b)| (a - b).abs() < 0.02 * b + 1e-6),
                "{best:?}"
            );
        }
    }
}

#[test]
fn intervals_cover_the_truth() {
    let watched = Simulation { count: 10, until: Some(30.0), ..Default::default() };
    let cases = [
        (QUEUE, "r=2,p=0.4,mean=0.8", &[2.0, 0.4, 0.8][..], watched.clone()),
        (QUEUE, "r=2,p=0.4,mean=0.8", &[2.0, 0.4, 0.8], Simulation { every: Some(0.4), ..watched }),
        (WALK, "p=0.5,q=0.3", &[0.5, 0.3], Simulation::new(10, 50, 0)),
        (ROBOT, "p=0.5,q=0.3", &[0.5, 0.3], Simulation::new(10, 50, 0)),
    ];
    for (text, constants, truth, simulation) in cases {
        let mut covered = vec![0; truth.len()];
        for seed in 0..200 {
            let estimate =
                fit(text, &draw(text, constants, Simulation { seed, ..simulation.clone() }));
            for (own, count) in covered.iter_mut().enumerate() {
                *count += usize::from(
                    estimate.parameters[own]
                        .interval
                        .is_some_and(|[low, high]| (low..high).contains(&truth[own])),
                );
            }
        }
        assert!(covered.iter().all(|count| (180..=198).contains(count)), "{covered:?}");
    }
}

#[test]
fn what_the_traces_cannot_determine_is_named() {
    let text =
        "ctmc const double a; const double b; const double c; const double d; const double e;
        const double never; const double back; formula seen = x;
        module m x : [0..3];
          [] x = 0 -> a*b : (x'=1); [] x = 1 -> c : (x'=2); [] x = 1 -> d : (x'=2);
          [] x = 2 -> e : (x'=0) + never : (x'=3); [] x = 3 -> back : (x'=0); endmodule";
    let traces = draw(text, "a=2,b=3,c=1,d=0.5,e=1,never=0,back=1", Simulation::new(1, 3001, 1));
    let stays = |state: usize| {
        traces.times(0).windows(2).skip(state).step_by(3).map(|pair| pair[1] - pair[0]).sum::<f64>()
    };
    for engine in ENGINES {
        let estimate = run(
            &program(text, ""),
            &traces,
            EstimateOptions { compute: compute(engine, 2), ..Default::default() },
        );
        assert_eq!(estimate.unidentifiable, [vec!["a", "b"], vec!["c", "d"], vec!["back"]]);
        assert_eq!(estimate.on_boundary, ["never"]);
        let with_interval = estimate
            .parameters
            .iter()
            .filter(|own| own.interval.is_some())
            .chain(&estimate.combinations);
        let (names, found): (Vec<&str>, Vec<[f64; 2]>) = with_interval
            .map(|own| (&own.name[..], [own.value, own.standard_error.unwrap()]))
            .unzip();
        assert_eq!(names, ["e", "a * b", "c + d"]);
        let expected =
            [2, 0, 1].map(|state| [1000.0 / stays(state), 1000_f64.sqrt() / stays(state)]);
        assert_near(found.as_flattened(), expected.as_flattened(), 1e-3);
    }
}

#[test]
fn estimates_stay_where_the_model_is_valid_and_reach_all_of_it() {
    let die = "dtmc const double p; const double q; formula seen = x;
        module m x : [0..2]; [] true -> p : (x'=0) + q : (x'=1) + 1-p-q : (x'=2); endmodule";
    let traces = draw(die, "p=0.25,q=0.75", Simulation::new(1, 1001, 1));
    let ones = traces.columns().values.iter().sum::<f64>() / 1000.0;
    let estimate = fit(die, &traces);
    assert_near(&values(&estimate), &[1.0 - ones, ones], 1e-4);
    assert_eq!(estimate.on_boundary, ["p", "q"]);
    assert!(program(&estimate.source, "").explore().is_ok());

    let biased = "dtmc const double bias; formula seen = x;
        module m x : [0..1]; [] true -> 0.5+bias : (x'=1) + 0.5-bias : (x'=0); endmodule";
    let traces = draw(biased, "bias=-0.2", Simulation::new(1, 1001, 1));
    assert_near(
        &values(&fit(biased, &traces)),
        &[traces.columns().values.iter().sum::<f64>() / 1000.0 - 0.5],
        1e-3,
    );
}

#[test]
fn the_unit_of_time_and_the_start_do_not_matter() {
    let births = "ctmc const double birth; const double life; formula seen = n;
        module m n : int init 30; [] true -> birth : (n'=n+1); [] n > 0 -> n/life : (n'=n-1); endmodule";
    let traces = draw(
        births,
        "birth=20,life=2",
        Simulation { count: 3, until: Some(20.0), every: Some(0.5), ..Default::default() },
    );
    let best = fit(births, &traces);
    assert!(best.cut_off > 0.0 && best.cut_off < 1e-6);
    for unit in [1e-9, 86_400.0] {
        let found = values(&fit(
            births,
            &edited(&traces, |columns| columns.times.iter_mut().for_each(|time| *time *= unit)),
        ));
        assert_near(&[found[0] * unit, found[1] / unit], &values(&best), 1e-3);
    }
    for factor in [0.01, 10.0] {
        let start = vec![("birth".into(), 20.0 * factor), ("life".into(), 2.0 / factor)];
        assert_near(
            &values(&run(
                &program(births, ""),
                &traces,
                EstimateOptions { start, ..Default::default() },
            )),
            &values(&best),
            1e-3,
        );
    }
}

#[test]
fn alike_machines_are_estimated_as_their_count_is() {
    let head = "ctmc const double failure; const double repair;";
    let machine = |k| {
        format!(
            "module m{k} d{k} : [0..1]; [] d{k}=0 -> failure : (d{k}'=1); [] d{k}=1 -> repair : (d{k}'=0); endmodule\n"
        )
    };
    let sum = Vec::from_iter((0..30).map(|k| format!("d{k}"))).join("+");
    let each = format!(
        "{head} {} formula seen = floor(({sum})/4);",
        String::from_iter((0..30).map(machine))
    );
    let counted = format!("{head} formula seen = floor(d/4);
        module m d : [0..30]; [] d<30 -> (30-d)*failure : (d'=d+1); [] d>0 -> d*repair : (d'=d-1); endmodule");
    let traces = draw(&each, "failure=0.8,repair=0.5", Simulation::new(5, 40, 1));
    let estimate = fit(&each, &traces);
    assert_eq!(estimate.engine, Engine::Hybrid);
    assert_near(&values(&estimate), &values(&fit(&counted, &traces)), 1e-4);
}

#[test]
fn the_panel_study_gives_the_published_figures() {
    let Some(data) = public_data() else { return };
    let template = Program::parse(
        markovfit::prism::Source::new(
            "cav.prism",
            std::fs::read_to_string(data.join("templates/cav.prism")).unwrap(),
        ),
        &Default::default(),
    )
    .unwrap();
    let table = TableOptions {
        trace_column: Some("case".into()),
        time_column: Some("years".into()),
        observe: vec!["state".into()],
        kind: Some(markovfit::Kind::Chain),
        sampling: Some(Sampling::Snapshots),
        ..Default::default()
    };
    let traces = format::read_traces(&data.join("real/cav.csv"), &table).unwrap();
    let estimate = run(
        &template,
        &traces,
        EstimateOptions { exact_entry: Some("dead".into()), ..Default::default() },
    );
    assert_near(&[-2.0 * estimate.log_likelihood], &[3968.7979], 1e-7);
    assert_near(
        &values(&estimate),
        &[0.12787, 0.04250, 0.22512, 0.34261, 0.04021, 0.13062, 0.30648],
        0.01,
    );
    assert_near(
        [0, 4].map(|own| estimate.parameters[own].interval.unwrap()).as_flattened(),
        &[0.11135, 0.14684, 0.01129, 0.14324],
        0.01,
    );
}

#[test]
fn a_template_that_cannot_be_estimated_is_refused_with_its_line() {
    let traces = draw(WALK, "p=0.5,q=0.3", Simulation::new(3, 20, 1));
    let faults = [
        ("x < 2 ->", "x < 2*p ->", "line 3: an undefined constant stands in a guard"),
        ("(x'=1)", "(x'=floor(q))", "line 4: an undefined constant stands in an assignment"),
        ("1-p :", "(p>0.5 ? 1-p : 0) :", "line 3: an undefined constant stands in a comparison"),
        ("1-p :", "q :", "line 3: in this command of module a, the probabilities must sum to 1"),
        ("seen = x + y", "seen = 2*(x + y)", "the model cannot show"),
    ];
    for ((right, wrong, message), engine) in
        faults.into_iter().flat_map(|fault| ENGINES.map(|engine| (fault, engine)))
    {
        let options = EstimateOptions { compute: compute(engine, 2), ..Default::default() };
        let error = markovfit::estimate(
            &program(&WALK.replace(right, wrong), ""),
            &traces,
            &options,
            &mut (),
        )
        .unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn threads_do_not_change_an_estimate() {
    let births = "ctmc const double birth; const double death; formula seen = floor(n/3);
        module m n : int init 9; [] true -> birth : (n'=n+1); [] n > 0 -> n*death : (n'=n-1); endmodule";
    let snapshots =
        Simulation { count: 40, until: Some(5.0), every: Some(0.5), ..Default::default() };
    let traces = draw(births, "birth=10,death=0.5", snapshots);
    let [one, three] = [1, 3].map(|threads| {
        let options =
            EstimateOptions { compute: compute(Engine::Explicit, threads), ..Default::default() };
        let estimate = run(&program(births, ""), &traces, options);
        (values(&estimate), estimate.log_likelihood)
    });
    assert_eq!(one, three);
}

#[test]
fn a_start_at_the_edge_gives_the_same_interval() {
    let traces = draw(WALK, "p=0.5,q=0.3", Simulation::new(10, 50, 1));
    let interval = |estimate: Estimate| estimate.parameters[0].interval.unwrap();
    for p in [0.0, 1.0] {
        let options = EstimateOptions { start: vec![("p".into(), p)], ..Default::default() };
        assert_near(
            &interval(run(&program(WALK, ""), &traces, options)),
            &interval(fit(WALK, &traces)),
            1e-3,
        );
    }
}

#[test]
fn an_estimate_is_valid_in_states_that_no_trace_reaches() {
    let ladder = "dtmc const double p; formula seen = x;
        module m x : [1..10]; [] true -> p*x : (x'=1) + 1-p*x : (x'=min(x+1,10)); endmodule";
    let traces = draw(&ladder.replace("p*x", "p"), "p=0.8", Simulation::new(1, 200, 1));
    for engine in ENGINES {
        let options = EstimateOptions { compute: compute(engine, 1), ..Default::default() };
        let estimate = run(&program(ladder, ""), &traces, options);
        assert_near(&values(&estimate), &[0.1], 1e-4);
        assert_eq!(estimate.on_boundary, ["p"]);
        assert!(program(&estimate.source, "").explore().is_ok());
    }
}
