//! The formats of model checkers: what we write reads back, and names stay text.
//! `tests/test_storm.py` tests them against Storm.

mod foreign;

use std::fs;
use std::path::{Path, PathBuf};

use markovfit::format::{self, ModelFormat};
use markovfit::prism::{Label, ModelType, Rewards, StateSpace};
use markovfit::{Kind, Result};
use rand::RngExt;

use crate::kit::*;

const READABLE: [ModelFormat; 4] =
    [ModelFormat::Prism, ModelFormat::Drn, ModelFormat::Umb, ModelFormat::Tra];
const TYPES: [ModelType; 3] = [ModelType::Dtmc, ModelType::Ctmc, ModelType::Mdp];
const NAMES: [&str; 18] = [
    "init",
    "deadlock",
    "init_",
    "a b",
    "a_b",
    "a\"b",
    "a_22_b",
    "",
    "unnamed",
    "=1+1",
    "module",
    "</script>",
    "x\nlabel \"y\" = true;",
    "größe 🌧",
    "__NOLABEL__",
    "7",
    "back\\",
    "\r\0",
];

fn read(path: &Path) -> Result<StateSpace> {
    format::read_model(path, &Default::default())?.0.to_space().map(|space| space.into_owned())
}

fn write(folder: &Path, space: &StateSpace, format: ModelFormat) -> PathBuf {
    let path = folder.join(format!("model.{format}"));
    format::write_space(&path, space, format).unwrap();
    path
}

fn round_trip(space: &StateSpace, format: ModelFormat) -> StateSpace {
    read(&write(tempfile::tempdir().unwrap().path(), space, format)).unwrap()
}

fn files(folder: &Path) -> Vec<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string();
    let mut names = Vec::from_iter(folder.read_dir().unwrap().map(|entry| name(entry).unwrap()));
    names.sort();
    names
}

/// A model with awkward names, in which each state leads to the next and the last is a deadlock.
fn random_space(rng: &mut Rng, model_type: ModelType, states: u32) -> StateSpace {
    let (last, is_mdp) = (states - 1, model_type == ModelType::Mdp);
    let mut space = StateSpace {
        model_type,
        choice_starts: vec![0],
        branch_starts: vec![0],
        actions: ["", "go on", "init", "__NOLABEL__"].map(String::from).into(),
        initial: vec![0, 2, 3],
        initial_weights: rng.random::<bool>().then(|| vec![0.1, 0.2, 0.7]),
        deadlocks: vec![last],
        observed_labels: [0, 5][rng.random_range(0..2)],
        ..Default::default()
    };
    space.actions.truncate(if is_mdp { 4 } else { 0 });
    for state in 0..states {
        for _ in 0..if is_mdp && state < last { rng.random_range(1..4) } else { 1 } {
            let others = if state < last { rng.random_range(0..4) } else { 0 };
            let mut targets = Vec::from_iter((0..others).map(|_| rng.random_range(0..states)));
            targets.push(last.min(state + 1));
            targets.sort_unstable();
            targets.dedup();
            let tiny = |k| if k == 1 && state % 4 == 0 { 1e-315 } else { 1.0 };
            let weights = Vec::from_iter((0..targets.len()).map(|k| rng.random::<f64>() * tiny(k)));
            let is_rate = model_type == ModelType::Ctmc && state < last;
            let divisor = if is_rate { 0.1 } else { weights.iter().sum() };
            space.weights.extend(weights.iter().map(|weight| weight / divisor));
            space.targets.extend(targets);
            space.branch_starts.push(space.targets.len());
            let action = if state < last { rng.random_range(0..4) } else { 0 };
            space.choice_actions.extend(is_mdp.then_some(action));
        }
        space.choice_starts.push(space.choices());
    }
    let shown = Vec::from_iter((0..states).map(|_| rng.random_range(0..5)));
    for (k, name) in NAMES.into_iter().enumerate() {
        let has =
            |&state: &u32| if k < 5 { shown[state as usize] == k } else { rng.random_bool(0.2) };
        space.labels.push(Label { name: name.into(), states: (0..states).filter(has).collect() });
    }
    if space.observed_labels == 0 && rng.random() {
        space.labels[0].states = space.initial.clone();
    }
    let deadlock_earns: bool = rng.random();
    for (k, name) in ["time taken", "", "", "a b"].into_iter().enumerate() {
        let mut values = |count: usize| {
            let mut values =
                Vec::from_iter((0..count).map(|k| rng.random::<f64>() * (k % 3) as f64));
            values.last_mut().filter(|_| !deadlock_earns).into_iter().for_each(|last| *last = 0.0);
            values
        };
        let (states, choices) = (values(k % 2 * space.states()), values(k / 2 * space.choices()));
        space.rewards.push(Rewards { name: name.into(), states, choices });
    }
    space
}

/// Asserts what the documentation of `StateSpace` promises.
fn assert_sound(space: &StateSpace) {
    let is_set = |states: &[u32]| {
        states.is_sorted_by(|a, b| a < b) && states.iter().all(|&s| (s as usize) < space.states())
    };
    assert!(space.choice_starts.is_sorted_by(|a, b| a < b));
    assert_eq!(space.choice_starts[space.states()], space.choices());
    if space.model_type == ModelType::Mdp {
        assert_eq!(space.choice_actions.len(), space.choices());
        assert!(space.choice_actions.iter().all(|&action| (action as usize) < space.actions.len()));
    } else {
        assert_eq!(space.choices(), space.states());
    }
    for (targets, weights) in (0..space.choices()).map(|choice| space.branches(choice)) {
        assert!(is_set(targets) && !targets.is_empty());
        assert!(weights.iter().all(|weight| weight.is_finite() && *weight > 0.0));
        let sum: f64 = weights.iter().sum();
        assert!(space.model_type == ModelType::Ctmc || (sum - 1.0).abs() < 1e-9);
    }
    assert!(is_set(&space.initial) && !space.initial.is_empty() && is_set(&space.deadlocks));
    assert!(space.initial_weights.iter().all(|weights| weights.len() == space.initial.len()));
    assert!(space.labels.iter().all(|label| is_set(&label.states)));
    for Rewards { states, choices, .. } in &space.rewards {
        assert!([0, space.states()].contains(&states.len()));
        assert!([0, space.choices()].contains(&choices.len()));
    }
}

/// Each state's choices with their actions and rewards, in an order of their own.
fn unordered_choices(space: &StateSpace) -> Vec<Vec<String>> {
    let describe = |choice: usize| {
        // Building a CTMC averages the rewards of a state's commands, which may cost the last digit.
        let digits = if space.model_type == ModelType::Ctmc { 10 } else { 17 };
        let reward = |r: &Rewards| r.choices.get(choice).map(|value| format!("{value:.digits$e}"));
        let rewards = Vec::from_iter(space.rewards.iter().map(reward));
        format!("{:?}", (space.branches(choice), space.choice_actions.get(choice), rewards))
    };
    let of_state = |state| {
        let mut choices = Vec::from_iter(space.choices_of(state).map(describe));
        choices.sort();
        choices.dedup();
        choices
    };
    (0..space.states()).map(of_state).collect()
}

#[test]
fn every_format_reads_back_exactly() {
    for seed in 0..36 {
        // The last are large enough for states to share commands in PRISM source.
        let states = if seed < 33 { 6 + 5 * seed as u32 } else { 5000 };
        let original = random_space(&mut rng(seed), TYPES[seed as usize % 3], states);
        assert_sound(&original);
        for format in READABLE {
            let mut copy = round_trip(&original, format);
            if format == ModelFormat::Prism {
                // The language leaves the order of a state's choices open.
                assert_eq!(unordered_choices(&copy), unordered_choices(&original), "seed {seed}");
                for (copy, original) in copy.rewards.iter_mut().zip(&original.rewards) {
                    copy.choices.clone_from(&original.choices);
                }
                let StateSpace { initial, initial_weights, deadlocks, labels, rewards, .. } = copy;
                let (actions, observed_labels) = (copy.actions, copy.observed_labels);
                copy = StateSpace {
                    initial,
                    initial_weights,
                    deadlocks,
                    labels,
                    rewards,
                    actions,
                    observed_labels,
                    ..original.clone()
                };
            }
            assert!(copy == original, "seed {seed}, {format}:\n{copy:?}\n{original:?}");
        }
    }
}

#[test]
fn a_learned_chain_comes_back_as_itself() {
    let (folder, original) =
        (tempfile::tempdir().unwrap(), random_model(&mut rng(1), Kind::Chain, 12, 4, 1.0));
    for format in READABLE {
        let path = folder.path().join(format!("chain.{format}"));
        assert_eq!(ModelFormat::for_path(&path, None), format);
        format::write_model(&path, &original, format).unwrap();
        assert_eq!(read_model(&path).unwrap(), original, "{format}");
    }
}

#[test]
fn names_stay_inside_their_comments_and_strings() {
    let (folder, space) =
        (tempfile::tempdir().unwrap(), random_space(&mut rng(2), ModelType::Mdp, 30));
    let text = |format| fs::read_to_string(write(folder.path(), &space, format)).unwrap();
    for format in [ModelFormat::Prism, ModelFormat::Drn, ModelFormat::Tra] {
        let text = text(format);
        assert!(text.chars().all(|c| matches!(c, ' '..='~' | '\n' | '\t')), "{format}");
        assert!(!text.contains("</script>") && !text.contains("label \"y\""), "{format}");
    }
    let graph = text(ModelFormat::Dot);
    for line in graph.lines().filter(|line| line.contains('"')) {
        let [_, inside, _] = Vec::from_iter(line.split('"'))[..] else { panic!("{line}") };
        assert!(!inside.replace("\\\\", "").ends_with('\\'), "{line}");
        assert!(!inside.contains(|c: char| c == '<' || c.is_control()), "{line}");
    }
    assert!(graph.contains("a&quot;b") && graph.contains("größe 🌧") && graph.contains("go on"));
}

#[test]
fn prism_source_rescales_a_row_that_prism_would_refuse() {
    let mut space = random_space(&mut rng(3), ModelType::Dtmc, 6);
    space.weights[0] += 5e-11;
    let sum: f64 = round_trip(&space, ModelFormat::Prism).branches(0).1.iter().sum();
    assert!((sum - 1.0).abs() < 1e-15, "{sum}");
}

#[test]
fn thousands_of_labels_give_files_of_moderate_size() {
    let mut space = random_space(&mut rng(4), ModelType::Dtmc, 6000);
    space.labels = (0..6000).map(|k| Label { name: format!("l{k}"), states: vec![k] }).collect();
    space.observed_labels = 6000;
    for format in READABLE {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(format!("model.{format}"));
        let remarks = format::write_space(&path, &space, format).unwrap().concat();
        assert_eq!(remarks.contains("only the first"), format != ModelFormat::Prism, "{remarks}");
        assert!(path.metadata().unwrap().len() < 20_000_000 && files(folder.path()).len() < 50);
        assert_eq!(read(&path).unwrap().labels, space.labels);
    }
}

#[test]
fn explicit_files_are_replaced_together_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let rich = random_space(&mut rng(5), ModelType::Dtmc, 9);
    let plain = StateSpace { rewards: Vec::new(), observed_labels: 0, ..rich.clone() };
    let path = write(folder.path(), &rich, ModelFormat::Tra);
    let namesake = folder.path().join("model2.tra");
    let refusal = format::write_space(&namesake, &plain, ModelFormat::Tra).unwrap_err();
    assert!(refusal.to_string().contains("same names"), "{refusal}");

    write(folder.path(), &plain, ModelFormat::Tra);
    assert_eq!(files(folder.path()), ["model.lab", "model.tra"]);
    fs::create_dir(folder.path().join("model4.trew")).unwrap();
    let failure = format::write_space(&path, &rich, ModelFormat::Tra).unwrap_err();
    assert!(failure.to_string().contains("model4.trew"), "{failure}");
    assert_eq!(files(folder.path()), ["model.lab", "model.tra", "model4.trew"]);
    assert_eq!(read(&path).unwrap(), plain);
}

#[test]
fn an_export_cut_short_is_an_error() {
    let space = random_space(&mut rng(6), ModelType::Ctmc, 6);
    for format in [ModelFormat::Drn, ModelFormat::Umb, ModelFormat::Tra] {
        let folder = tempfile::tempdir().unwrap();
        let path = write(folder.path(), &space, format);
        for part in files(folder.path()).iter().map(|name| folder.path().join(name)) {
            let whole = fs::read(&part).unwrap();
            for length in 0..whole.len() {
                fs::write(&part, &whole[..length]).unwrap();
                assert!(read(&path).is_err(), "{part:?} cut to {length} bytes");
            }
            fs::write(&part, whole).unwrap();
        }
    }
}

#[test]
fn random_damage_gives_a_sound_model_or_an_error() {
    let (rng, mut survivors) = (&mut rng(7), 0);
    for (model_type, format) in TYPES.into_iter().flat_map(|t| READABLE.map(|f| (t, f))) {
        let folder = tempfile::tempdir().unwrap();
        let path = write(folder.path(), &random_space(rng, model_type, 6), format);
        if format == ModelFormat::Umb {
            // The checksum of the compressed form would catch everything.
            fs::write(&path, foreign::decompressed(&path)).unwrap();
        }
        let names = files(folder.path());
        for _ in 0..1000 {
            let part = folder.path().join(&names[rng.random_range(0..names.len())]);
            let whole = fs::read(&part).unwrap();
            let used = Vec::from_iter((0..whole.len()).filter(|&place| whole[place] != 0));
            let mut damaged = whole.clone();
            for _ in 0..rng.random_range(1..4) {
                let [place, other] = [(); 2].map(|()| used[rng.random_range(0..used.len())]);
                damaged[place] =
                    [whole[other], rng.random(), b'9', b'\n', 0][rng.random_range(0..5)];
            }
            fs::write(&part, damaged).unwrap();
            match read(&path) {
                Ok(space) => {
                    assert_sound(&space);
                    survivors += 1;
                }
                Err(error) => assert!(error.to_string().contains("model"), "{error}"),
            }
            fs::write(&part, whole).unwrap();
        }
    }
    assert!(survivors > 100, "only {survivors} damaged models were there to examine");
}
