//! Files as other tools and people write them, good and bad.

use std::io::Read;

use super::*;

const DRN: &str = "// By hand\n@type: MDP\n@parameters\n\n@reward_models\n cost \n@nr_states\n2\n\
    @nr_choices\n3\n@model\nstate 0 [1, 0] init \"two words\"\n//[x=0]\n\taction 0 [0, 4]\n\
    \t\t1 : 3/4\n\t\t0 : 0.25\n\taction go [0, 0]\n\t\t1 : 1\nstate 1 [0, 2] deadlock\n\
    \taction __NOLABEL__ [0, 0]\n\t\t1 : 1\n";
const TRA: &str = "3 4\n0 1 2 job\n0 1 1 fix\n0 2 1\n1 0 0.5\n";
const LAB: &str = "0=\"init\" 1=\"deadlock\" 2=\"full\"\n1: 0 2\n";

/// Reads the first of the files.
fn read_files(files: &[(&str, impl AsRef<[u8]>)]) -> Result<StateSpace> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, content)| fs::write(folder.path().join(name), content).unwrap());
    read(&folder.path().join(files[0].0))
}

fn assert_refused(files: &[(&str, impl AsRef<[u8]>)], expected: &str) {
    let message = read_files(files).expect_err(expected).to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

pub fn decompressed(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(fs::File::open(path).unwrap()).read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn drn_means_what_storm_says() {
    let space = read_files(&[("m.txt", DRN)]).unwrap();
    assert_eq!(space.branches(0), (&[0, 1][..], &[0.25, 0.75][..]));
    assert_eq!(
        (&space.actions[..], &space.choice_actions[..]),
        (&["".into(), "go".into()][..], &[0, 1, 0][..])
    );
    assert_eq!((space.label("two words").unwrap(), &space.deadlocks[..]), (&[0][..], &[1][..]));
    let unnamed = Rewards { states: vec![1.0, 0.0], ..Default::default() };
    let cost =
        Rewards { name: "cost".into(), states: vec![0.0, 2.0], choices: vec![4.0, 0.0, 0.0] };
    assert_eq!(space.rewards, [unnamed, cost]);
}

#[test]
fn explicit_files_mean_what_prism_says() {
    let space = read_files(&[
        ("m.tra", TRA),
        ("m.lab", LAB),
        ("m1.srew", "# Reward structure \"queue\"\n# State rewards\n3 1\n1 7\n"),
        ("m2.trew", "3 2\n0 1 6 job\n0 2 2\n"),
    ])
    .unwrap();
    assert_eq!(space.model_type, ModelType::Ctmc);
    assert_eq!(space.branches(0), (&[1, 2][..], &[3.0, 1.0][..]));
    assert_eq!((&space.initial[..], &space.deadlocks[..]), (&[1][..], &[2][..]));
    let queue = Rewards { name: "queue".into(), states: vec![0.0, 7.0, 0.0], choices: Vec::new() };
    let per_jump =
        Rewards { choices: vec![(2.0 * 6.0 + 2.0) / 4.0, 0.0, 0.0], ..Default::default() };
    assert_eq!(space.rewards, [queue, per_jump]);

    let storms = read_files(&[
        ("m.tra", "ctmc\n0 1 3\n0 2 1\n1 0 0.5\n"),
        ("m.lab", "#DECLARATION\ninit full\n#END\n1 init full\n"),
    ]);
    assert_eq!(storms.unwrap(), StateSpace { rewards: Vec::new(), ..space });
}

#[test]
fn line_ends_blank_lines_and_byte_order_marks_change_nothing() {
    let space = random_space(&mut rng(8), ModelType::Dtmc, 9);
    let resaved = |text: &str| format!("\u{feff}\r\n{}", text.replace('\n', "\r\n\r\n"));
    for format in [ModelFormat::Prism, ModelFormat::Drn, ModelFormat::Tra] {
        let folder = tempfile::tempdir().unwrap();
        let path = write(folder.path(), &space, format);
        for part in files(folder.path()).iter().map(|name| folder.path().join(name)) {
            fs::write(&part, resaved(&fs::read_to_string(&part).unwrap())).unwrap();
        }
        assert_eq!(read(&path).unwrap(), space, "{format}");
    }
    assert_eq!(read_files(&[("m", resaved(DRN))]).unwrap(), read_files(&[("m", DRN)]).unwrap());
}

#[test]
fn faults_in_text_name_their_file_line_and_cause() {
    for (old, new, expected) in [
        ("states\n2", "states\n1000000000000", "line 8: the file is too short"),
        ("MDP", "POMDP", "line 2: the model type \"POMDP\""),
        ("MDP", "DTMC", "line 17: state 0 has a second choice"),
        ("@parameters\n", "@parameters\np", "line 4: parametric"),
        ("3/4", "0.5", "line 14: the transitions from state 0 sum to 0.75"),
        ("3/4", "nan", "line 15: \"nan\" is not a finite number"),
        ("1 : 3/4", "2 : 3/4", "line 15: there is no state 2"),
        ("[0, 2]", "[2]", "line 19: there are 1 rewards for 2"),
        (" init", "", "line 21: no state is initial"),
    ] {
        assert_refused(&[("m.drn", DRN.replace(old, new))], &format!("m.drn, {expected}"));
    }
    for (tra, expected) in [
        ("1000000000000 1\n0 0 1\n", "line 1: the file is too short"),
        ("2 1000000000000\n0 0 1\n", "line 2: the file ends after 1 entries"),
        ("1 1\n0 0 0.5\n", "line 2: the transitions from state 0 sum to 0.5, not to 1; a CTMC"),
        ("# Transitions (CTMC)\n1 1\n0 0 -1\n", "line 3: -1 is neither"),
    ] {
        assert_refused(&[("m.tra", tra)], &format!("m.tra, {expected}"));
    }
    assert_refused(
        &[("m.tra", TRA), ("m.lab", &LAB.replace(" 2\n", " 3\n"))],
        "m.lab, line 2: \"3\"",
    );
    assert_refused(&[("m.tra", TRA), ("m.srew", "4 0\n")], "m.srew, line 1: this is for 4 states");
    assert_refused(
        &[("m.tra", TRA), ("m.trew", "3 1\n1 1 1\n")],
        "m.trew, line 2: there is no such",
    );
}

#[test]
fn an_edited_export_keeps_additions_and_refuses_contradictions() {
    let folder = tempfile::tempdir().unwrap();
    let mut space = random_space(&mut rng(9), ModelType::Dtmc, 9);
    space.initial_weights = Some(vec![0.5, 0.25, 0.25]);
    let source = fs::read_to_string(write(folder.path(), &space, ModelFormat::Prism)).unwrap();
    let extended = read_files(&[("m.prism", format!("{source}label \"late\" = s>6;\n"))]).unwrap();
    assert_eq!(extended.label("late").unwrap(), [7, 8]);
    let moved = source.replace("\ninit s=0 |", "\ninit s<2 |");
    assert_refused(&[("m.prism", moved)], "line 1: there are 3 weights for 4 initial states");
}

#[test]
fn sizes_that_an_archive_only_declares_are_refused() {
    let archive = |size: Option<u64>, content: &str| {
        let mut header = tar::Header::new_ustar();
        header.set_size(size.unwrap_or(content.len() as u64));
        let mut archive = tar::Builder::new(Vec::new());
        archive.append_data(&mut header, "index.json", content.as_bytes()).unwrap();
        [("m.umb", archive.into_inner().unwrap())]
    };
    let index = r##"{"format-version": 1, "transition-system": {"time": "discrete", "#players": 0,
        "#states": 1000000000000, "#initial-states": 1, "#choices": 1, "#branches": 1}}"##;
    assert_refused(&archive(None, index), "m.umb, member \"index.json\": the file is too short");
    assert_refused(&archive(Some(1 << 40), index), "over 4 GiB");
    assert_refused(&archive(Some(1 << 31), index), "cut short");
}

#[test]
fn an_archive_may_hold_long_rationals_and_leave_out_what_is_implied() {
    let index = r##"{"format-version": 1, "transition-system": {"time": "stochastic",
        "#players": 0, "#states": 2, "#initial-states": 1, "#choices": 2, "#branches": 2,
        "branch-probability-type": {"type": "rational"}, "exit-rate-type": {"type": "double"}},
        "annotations": {"rewards": {"gain": {"applies-to": ["states"],
        "type": {"type": "rational", "size": 256}}}}}"##;
    let words = |values: &[u64]| Vec::from_iter(values.iter().flat_map(|v| v.to_le_bytes()));
    let gains = [-1, 3, 3 << 124, 1 << 100].map(i128::to_le_bytes).concat();
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in [
        ("index.json", index.into()),
        ("state-is-initial.bin", words(&[0b10])),
        ("state-to-exit-rate.bin", words(&[0.0, 2.5].map(f64::to_bits))),
        ("branch-to-target.bin", words(&[0, 0])),
        ("branch-to-probability.bin", words(&[1, 1, 7, 7])),
        ("annotations/rewards/gain/states/values.bin", gains),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, &content[..]).unwrap();
    }
    let space = read_files(&[("m.umb", archive.into_inner().unwrap())]).unwrap();
    assert_eq!((&space.initial[..], &space.deadlocks[..]), (&[1][..], &[0][..]));
    assert_eq!(space.weights, [1.0, 2.5]);
    assert_eq!(space.rewards[0].states, [-1.0 / 3.0, f64::from(3 << 24)]);
}
