//! Users' own files: event logs, XES, JSON Lines, FASTA, Abbadingo and PRISM's paths.

use std::io::Write;

use markovfit::format::{self, DateOrder, TableOptions};
use markovfit::{Kind, Result, TimeUnit, Traces};
use rand::RngExt;

use crate::kit::rng;
use crate::tables::written;

fn read(name: &str, content: impl AsRef<[u8]>, options: &TableOptions) -> Result<Traces> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    format::read_traces(&folder.path().join(name), options)
}

fn table(name: &str, content: impl AsRef<[u8]>, options: &TableOptions) -> String {
    written(&read(name, content, options).unwrap_or_else(|error| panic!("{error}")))
}

#[track_caller]
fn assert_refused(name: &str, content: impl AsRef<[u8]>, options: &TableOptions, cause: &str) {
    let message = read(name, content, options).expect_err(cause).to_string();
    assert!(message.contains(name) && message.contains(cause), "{message}");
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

const LOG: &str = "trace,time,label\n1,0.0,café open\n1,90.0,b\n1,90.0,a\n2,0.0,a\n2,3600.0,b\n";
const CSV: &str = "Case ID,Activity,Complete Timestamp,Resource\n7,b,2024-03-31 01:01:30,x\n3,a,2024-04-01 10:00,\n\
    7,café open,2024-03-31 01:00:00,y\n7,a,2024-03-31 01:01:30,x\n3,b,2024-04-01 11:00,x\n";
const XES: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<log xes.version="1.0"><global scope="event"><string key="concept:name" value="unnamed"/></global>
<trace><string key="concept:name" value="7"/>
<event><string key="concept:name" value="caf&#233; open"/><date key="time:timestamp" value="2024-03-31T01:59:00+01:00"/></event>
<event><date key="time:timestamp" value="2024-03-31T03:00:30+02:00"/><string key="concept:name" value="b"/></event>
<event><string key="concept:name" value="a"><string key="concept:name" value="inner"/></string><date key="time:timestamp" value="2024-03-31T01:00:30Z"/></event>
</trace><trace>
<event><string key="concept:name" value="a"/><date key="time:timestamp" value="2024-04-01T10:00:00.000Z"/></event>
<event><string key="concept:name" value="b"/><date key="time:timestamp" value="2024-04-01T11:00:00.000Z"/></event>
</trace></log>
"#;
const EVENTS: &str = r#"{"case": 7, "activity": "café open", "time": 0, "tags": [1]}
{"case": "x", "activity": "a", "time": 0}
{"activity": "b", "case": 7, "time": 90}
{"case": 7, "activity": "a", "time": 90.0}
{"case": "x", "activity": "b", "time": 3600}
"#;
const LISTS: &str = "{\"labels\": [\"café open\", \"b\", \"a\"], \"times\": [0, 90, 90]}\n{\"labels\": [\"a\", \"b\"], \"times\": [0, 3600]}\n";
const WORDS: &str = "trace,label\n1,A\n1,C\n1,C\n2,G\n2,A\n";
const PATH: &str = "action step time x\n- 0 0.0 1\n[go] 1 0.5 2\nm 2 2.0 2\n";

/// A file's name and text, and the table that it means.
const SAMPLES: [(&str, &str, &str); 10] = [
    ("log.csv", CSV, LOG),
    ("log.xes", XES, LOG),
    ("events.jsonl", EVENTS, LOG),
    ("lists.jsonl", LISTS, LOG),
    ("bare.jsonl", "[\"A\", \"C\", \"C\"]\n[\"G\", \"A\"]\n", WORDS),
    ("genes.fa", ">one of two\nAC\nc\n>two\nGA\n", WORDS),
    ("strings.dat", "2 3\n1 3 A C C\n1 2 G A\n", WORDS),
    ("pautomac.dat", "2 3\n3 A C C\n2 G A\n", WORDS),
    ("plain.txt", "A C C\nG A\n", WORDS),
    ("path.txt", PATH, "trace,time,label\n1,0.0,1\n1,0.5,2\n1,2.0,2\n"),
];

#[test]
fn every_format_means_the_same_however_it_is_saved_or_named() {
    for (name, text, expected) in SAMPLES {
        let utf16 =
            Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
        let variants = [
            text.into(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
            text.replace('\n', "\r").into(),
            text.replace('\n', " \n\n").into(),
            text.trim_end().into(),
            gzipped(text.as_bytes()),
            gzipped(&utf16),
            utf16,
        ];
        for (number, bytes) in variants.iter().enumerate() {
            for name in [name, "unnamed"] {
                assert_eq!(table(name, bytes, &Default::default()), expected, "{name}, {number}");
            }
        }
    }
}

#[test]
fn a_spreadsheets_log_equals_the_clean_one() {
    for text in [
        CSV.replace(',', ";"),
        CSV.replace(',', "\t"),
        CSV.replace(',', " , "),
        format!("Exported log,,,\n,,,\n{}", CSV.replace("Activity", "ACTIVITY")),
        CSV.replace(
            "Case ID,Activity,Complete Timestamp",
            "case:concept:name,concept:name,time:timestamp",
        ),
        CSV.replace("2024-03-31", "31.03.2024").replace("2024-04-01", "01.04.2024"),
        CSV.replace("2024-03-31", "3/31/2024").replace("2024-04-01", "4/1/2024"),
    ] {
        assert_eq!(table("log.csv", &text, &Default::default()), LOG, "{text}");
    }
}

#[test]
fn serial_numbers_that_differ_only_in_spelling_are_different_cases() {
    let cases = ["1", "01", "001", "c1", "10", "0", "00", "12345678", "1.0"];
    for first in 0..cases.len() {
        let rows = cases
            .iter()
            .cycle()
            .skip(first)
            .take(2 * cases.len())
            .map(|case| format!("{case},a\n"));
        let traces =
            read("t.csv", format!("case,label\n{}", String::from_iter(rows)), &Default::default())
                .unwrap();
        assert!(
            traces.len() == cases.len()
                && (0..cases.len()).all(|entry| traces.rows(entry).len() == 2)
        );
    }
}

#[test]
fn an_open_choice_is_asked_for_by_the_options_name() {
    let (none, dated) =
        (TableOptions::default(), "case,activity,date\n1,a,01/02/2024\n1,b,01/03/2024\n");
    let in_hours = TableOptions { time_unit: Some(TimeUnit::Hours), ..Default::default() };
    assert_refused("t.csv", dated, &none, "--date-order dmy or mdy");
    assert_refused("t.csv", "who,activity\n1,a\n", &none, "--trace-column");
    assert_refused("t.csv", "case,activity,start time,end time\n1,a,1,2\n", &none, "--time-column");
    assert_refused("t.csv", "case,activity,time\n1,a,1700000000\n", &in_hours, "--clock-unit");
    assert_refused(
        "t.csv",
        "case,activity,time\n1,a,45292.25\n",
        &in_hours,
        "a spreadsheet's dates",
    );
    assert_refused(
        "t.csv",
        "case,activity,time\n1,a,2024-01-01 10:00Z\n1,a,2024-01-01 11:00\n",
        &none,
        "time zone",
    );
    assert_refused("t.dat", "2 2\n1 2 a b\n0 2 b b\n", &none, "--class");
    assert_refused("t.fa", ">a\n>b\nAC\n", &none, "--skip-empty");
    let mistyped = TableOptions { observe: vec!["activty".into()], ..Default::default() };
    assert_refused("t.csv", dated, &mistyped, "did you mean \"activity\"");
    for (order, hours) in [(DateOrder::DayFirst, 29.0 * 24.0), (DateOrder::MonthFirst, 24.0)] {
        let traces =
            read("t.csv", dated, &TableOptions { date_order: Some(order), ..in_hours.clone() })
                .unwrap();
        assert_eq!(traces.times(0), [0.0, hours]);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let none = &TableOptions::default();
    assert_refused(
        "t.xes",
        format!("<log>{}", "<list>".repeat(100_000)),
        none,
        "limit of 128 nested",
    );
    assert_refused("t.jsonl", "[".repeat(100_000), none, "recursion limit");
    assert_refused(
        "t.csv",
        format!("trace,label\n1,\"{}", "a\n".repeat(9 << 20)),
        none,
        "never closed",
    );
    assert_refused("t.dat", "1000000000000 2\n1 2 a b\n1 2 a a\n", none, "declares");
    assert_refused("t.txt", "action step x\n- 0 1\nm 99999999999 2\n", none, "limit");
    assert_refused(
        "t.gz",
        gzipped(&b" \n".repeat(1 << 20)).repeat(200),
        none,
        "unpacks to more than the limit",
    );
    let whole = gzipped(&b"a b c\n".repeat(1000));
    assert_refused("t.gz", &whole[..whole.len() - 9], none, "gzip data is damaged");
}

#[test]
fn a_log_cut_short_is_an_error() {
    for length in (0..XES.trim_end().len()).filter(|&length| XES.is_char_boundary(length)) {
        assert!(read("t.xes", &XES[..length], &Default::default()).is_err(), "{}", &XES[..length]);
    }
}

/// `MARKOVFIT_FUZZ` sets the number of rounds, for a longer run.
#[test]
fn random_damage_gives_sound_traces_or_an_error_that_names_the_file() {
    const PIECES: [&str; 22] = [
        "\n",
        "\r",
        ",",
        ";",
        "\"",
        " ",
        "é",
        "-",
        "0",
        "99999999999999999999",
        "1e999",
        "NaN",
        "null",
        "[",
        "]",
        "{",
        "<",
        ">",
        "&",
        "\u{feff}",
        ":",
        "/",
    ];
    let (rng, folder) = (&mut rng(1), tempfile::tempdir().unwrap());
    let rounds = std::env::var("MARKOVFIT_FUZZ").map_or(500, |rounds| rounds.parse().unwrap());
    for (name, text, _) in SAMPLES.iter().cycle().take(rounds * SAMPLES.len()) {
        let mut bytes = text.as_bytes().to_vec();
        for _ in 0..rng.random_range(1..5) {
            let [place, other] = [(); 2].map(|()| rng.random_range(0..=bytes.len()));
            let [end, other_end] =
                [place, other].map(|start| bytes.len().min(start + rng.random_range(0..12)));
            let piece = match rng.random_range(0..3) {
                0 => bytes[other..other_end].to_vec(),
                _ => PIECES[rng.random_range(0..PIECES.len())].into(),
            };
            bytes.splice(place..if rng.random() { end } else { place }, piece);
        }
        let kind =
            [None, Some(Kind::Ctmc), Some(Kind::Mdp), Some(Kind::Gaussian)][rng.random_range(0..4)];
        let (path, shown) = (
            folder.path().join(if rng.random() { name } else { "unnamed" }),
            String::from_utf8_lossy(&bytes),
        );
        std::fs::write(&path, &bytes).unwrap();
        let options = TableOptions { kind, ..Default::default() };
        match std::panic::catch_unwind(|| format::read_traces(&path, &options)).expect(&shown) {
            Err(error) => assert!(error.to_string().contains(path.to_str().unwrap()), "{error}"),
            Ok(traces) => {
                let is_sound =
                    |entry| !traces.rows(entry).is_empty() && traces.times(entry).is_sorted();
                assert!(
                    (0..traces.len()).all(is_sound)
                        && !traces.columns().values.iter().any(|value| value.is_infinite()),
                    "{shown}"
                );
            }
        }
    }
}

#[test]
fn accents_may_be_characters_of_their_own() {
    let (clean, options) = ("café thé café\n", TableOptions::default());
    for text in ["cafe\u{301} thé café\n", "cafe\u{301} the\u{301} cafe\u{301}\n"] {
        assert_eq!(table("t.txt", text, &options), table("t.txt", clean, &options));
    }
    let apart = Traces::from_sequences([["cafe\u{301}", "the\u{301}", "cafe\u{301}"]]).unwrap();
    let model = markovfit::random_start(&apart, Kind::Hmm, 2, 1).unwrap();
    let score = |traces: &Traces| markovfit::score(&model, traces, Default::default()).unwrap();
    assert_eq!(score(&read("t.txt", clean, &options).unwrap()), score(&apart));
}
