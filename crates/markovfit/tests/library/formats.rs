//! Files: round trips, files as people save them, and damaged ones.

use std::path::Path;

use markovfit::format::{self, ModelFormat, TraceFormat};
use markovfit::{Kind, Matrix, Model, Observation, Result, Traces};
use rand::RngExt;

use crate::kit::*;

const FORMATS: [ModelFormat; 3] = [ModelFormat::Json, ModelFormat::Cupaal, ModelFormat::Jajapy];

const CUPAAL: &str = "states\nx y\nlabels\na b\ninitial\n1 0\ntransitions\n0.5 0.5\n0.25 0.75\nemissions\n0.9 0.2\n0.1 0.8\n";
const JAJAPY: &str = "MC\n['a', 'init']\nname\n[1.0, 0.0]\n[[1.0, 0.0], [0.25, 0.75]]\n";
const JSON: &str = include_str!("version_1.json");
const SET: &str = "0\n['a', 'b']\n3\n['b']\n1\n";

fn read<T>(content: impl AsRef<[u8]>, reader: impl Fn(&Path) -> Result<T>) -> Result<T> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("file.txt"), content).unwrap();
    reader(&folder.path().join("file.txt"))
}

fn model(content: impl AsRef<[u8]>) -> Result<Model> {
    read(content, read_model)
}

fn traces(content: impl AsRef<[u8]>) -> Result<Vec<(Vec<String>, u64)>> {
    let list = |traces: Traces| {
        (0..traces.len())
            .map(|k| (traces.sequence(k).map(String::from).collect(), traces.counts()[k]))
            .collect()
    };
    read(content, read_traces).map(list)
}

fn written(model: &Model, format: ModelFormat) -> Result<Vec<u8>> {
    read("", |path| format::write_model(path, model, format).map(|()| std::fs::read(path).unwrap()))
}

#[test]
fn every_format_reads_back_exactly() {
    for seed in 0..20 {
        let kind = [Kind::Chain, Kind::Hmm][seed as usize % 2];
        let original =
            random_model(&mut rng(seed), kind, 12, 4, [1.0, 0.2, 0.5][seed as usize % 3]);
        for format in FORMATS {
            assert_eq!(
                model(written(&original, format).unwrap()).unwrap(),
                original,
                "seed {seed}, {format}"
            );
        }
    }
    for (text, format) in [JSON, CUPAAL, JAJAPY].into_iter().zip(FORMATS) {
        let original = model(text).unwrap();
        assert_eq!(model(written(&original, format).unwrap()).unwrap(), original);
    }
}

#[test]
fn each_format_means_what_its_makers_say() {
    let cupaal = model(CUPAAL).unwrap();
    assert_eq!(dense(&cupaal.emissions()), [[0.9, 0.1], [0.2, 0.8]]);
    assert_eq!(cupaal.state_names().unwrap(), ["x", "y"]);
    assert_eq!(model(JAJAPY).unwrap().initial(), [0.0, 1.0], "Jajapy starts in init");
    let json = model(JSON).unwrap();
    assert_eq!(dense(json.transitions()), [[0.5, 0.25, 0.25], [0.0, 0.0, 1.0], [0.0, 0.0, 1.0]]);
    assert_eq!(traces(SET).unwrap(), [(vec!["a".into(), "b".into()], 3), (vec!["b".into()], 1)]);
    assert_eq!(traces("0\n[np.str_('a'), 7]\n2\n").unwrap(), [(vec!["a".into(), "7".into()], 2)]);
    let rounded = model(CUPAAL.replace("0.25 0.75", "0.333333 0.666666")).unwrap();
    assert_close(&rounded.transitions().dense_row(1), &[1.0 / 3.0, 2.0 / 3.0], "six digits");
}

#[test]
fn odd_labels_survive_or_are_refused() {
    let labels = ["it's", "a \"b\" \\", "é😀\n", "", "initial"].map(String::from).to_vec();
    let uniform = Matrix::from_fn(5, 5, |_, _| 0.2);
    let odd = Model::new(vec![0.2; 5], uniform, labels, Observation::Labelling((0..5).collect()))
        .unwrap();
    for format in [ModelFormat::Json, ModelFormat::Jajapy] {
        assert_eq!(model(written(&odd, format).unwrap()).unwrap(), odd);
    }
    assert!(
        written(&odd, ModelFormat::Cupaal).is_err()
            && TraceFormat::Plain.check_fits(&simulate(&odd, 1, 40, 1).unwrap()).is_err()
    );
    let (simulated, mut set) = (simulate(&odd, 1, 40, 1).unwrap(), Vec::new());
    TraceFormat::Jajapy.write(&mut set, &simulated).unwrap();
    assert_eq!(traces(set).unwrap()[0].0, Vec::from_iter(simulated.sequence(0)));
}

fn as_people_save(text: &str) -> Vec<Vec<u8>> {
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let line_ends = ["\r\n", "\r", "\n\n", " \t\r\n \r\n"].map(|end| text.replace('\n', end));
    let others = [
        format!("\u{feff}{text}"),
        format!("\n{text}\n"),
        text.trim_end().into(),
        text.replace(' ', "\t "),
    ];
    line_ends.into_iter().chain(others).map(String::into_bytes).chain([utf16]).collect()
}

#[test]
fn line_ends_blank_lines_and_byte_order_marks_change_nothing() {
    for text in [CUPAAL, JAJAPY, JSON] {
        as_people_save(text)
            .iter()
            .for_each(|variant| assert_eq!(model(variant).unwrap(), model(text).unwrap()));
    }
    for text in [SET, "a b é\nb a\n"] {
        as_people_save(text)
            .iter()
            .for_each(|variant| assert_eq!(traces(variant).unwrap(), traces(text).unwrap()));
    }
}

#[test]
fn errors_name_the_file_the_line_and_the_cause() {
    let model_error = |text: &str, old: &str, new: &str| model(text.replace(old, new)).unwrap_err();
    let cases = [
        (model_error(CUPAAL, "0.25 0.75", "0.25 0.5"), 9, "from state 1 sum to 0.75"),
        (model_error(CUPAAL, "0.25 0.75", "-0.25 1.25"), 9, "-0.25, which is no probability"),
        (model_error(CUPAAL, "0.25 0.75", "nan 0.75"), 9, "no probability"),
        (model_error(CUPAAL, "0.25 0.75", "0,25 0,75"), 9, "\"0,25\" is not a number"),
        (model_error(CUPAAL, "0.25 0.75", "0.25"), 9, "ends after 3"),
        (model_error(CUPAAL, "0.1 0.8", "0.1 0.8 0"), 12, "goes on"),
        (model_error(CUPAAL, "a b", "a a"), 4, "listed twice"),
        (model_error(CUPAAL, "1 0", "0 0"), 6, "initial probabilities sum to 0"),
        (model_error(JAJAPY, "0.75", "0.7"), 5, "sum to 0.95"),
        (model_error(JAJAPY, "]]", "]"), 5, "the line ends"),
        (model_error(JSON, "0.25,0.25", "0.25,0.2"), 11, "sum to 0.95"),
        (model_error(JSON, "\"at\":[2]", "\"at\":[3]"), 12, "below 3"),
        (model_error(JSON, "\"version\": 1", "\"version\": 9, \"new\": 1"), 1, "version 9"),
        (model_error(JSON, "\"states\": 3", "\"states\": 1000000000000"), 5, "3 rows"),
        (traces("0\n['a']\n2\n['b']\n").unwrap_err(), 4, "count"),
        (traces("0\n['a']\n-2\n").unwrap_err(), 3, "no count"),
        (traces(b"a b\nb \xe9\n").unwrap_err(), 2, "UTF-8"),
        (traces(CUPAAL).unwrap_err(), 1, "this is a model"),
    ];
    for (error, line, cause) in cases {
        let message = error.to_string();
        assert!(
            message.contains(&format!("file.txt, line {line}: ")) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn a_model_cut_short_anywhere_is_an_error() {
    for text in [CUPAAL, JAJAPY, JSON] {
        for length in 0..text.trim_end().len() {
            let message = model(&text[..length]).expect_err(&text[..length]).to_string();
            assert!(message.contains("file.txt, line "), "{message}");
        }
    }
}

#[test]
fn random_damage_gives_a_sound_model_or_an_error() {
    let rng = &mut rng(1);
    for text in [CUPAAL, JAJAPY, JSON, SET].repeat(300) {
        let mut characters: Vec<char> = text.chars().collect();
        for _ in 0..rng.random_range(1..4) {
            let (place, other) =
                (rng.random_range(0..characters.len()), rng.random_range(0..characters.len()));
            characters[place] = [characters[other], 'é', '\\', '9', ' '][rng.random_range(0..5)];
        }
        let damaged = String::from_iter(characters);
        let _ = traces(&damaged);
        if let Ok(model) = model(&damaged) {
            let sums = dense(model.transitions()).into_iter().map(|row| row.iter().sum());
            assert_close(&Vec::from_iter(sums), &vec![1.0; model.states()], &damaged);
        }
    }
}

#[test]
fn every_file_of_jajapys_own_loads() {
    let Some(data) = public_data() else { return };
    let folders = data
        .join("jajapy")
        .read_dir()
        .unwrap()
        .filter_map(|entry| entry.unwrap().path().read_dir().ok());
    let mut kinds = Vec::new();
    for path in folders.flatten().map(|entry| entry.unwrap().path()) {
        if path.file_name().unwrap().to_str().unwrap().starts_with("training_set") {
            let (traces, mut text) = (read_traces(&path).unwrap(), Vec::new());
            TraceFormat::Jajapy.write(&mut text, &traces).unwrap();
            assert_eq!(read(text, read_traces).unwrap().observations(), traces.observations());
        } else {
            let loaded = format::read_model(&path, &Default::default())
                .unwrap_or_else(|error| panic!("{error}"))
                .0;
            kinds.push(
                loaded.summary(Default::default()).unwrap_or_else(|error| panic!("{error}")).kind,
            );
        }
    }
    assert!(
        [Kind::Chain, Kind::Hmm, Kind::Gaussian, Kind::Mdp, Kind::Ctmc]
            .iter()
            .all(|kind| kinds.contains(kind))
    );
}
