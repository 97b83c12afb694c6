//! Traces as tables.

use markovfit::format::{self, TableOptions, TraceFormat};
use markovfit::{Result, Simulation, Traces, simulate_program};

use crate::programs::program;

pub fn read(text: &str, options: &TableOptions) -> Result<Traces> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.csv"), text).unwrap();
    format::read_traces(&folder.path().join("t.csv"), options)
}

pub fn written(traces: &Traces) -> String {
    let mut text = Vec::new();
    TraceFormat::Csv.write(&mut text, traces).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn simulated_tables_read_back() {
    let mdp = program(
        "mdp module m x:bool; [go] true -> 0.5:(x'=!x) + 0.5:true; [] x -> true; endmodule label \"=on\" = x;",
    );
    let text = written(&simulate_program(&mdp, &Simulation::new(3, 9, 1)).unwrap());
    assert!(
        text.starts_with("trace,action,label\n1,go,init\n") && text.contains(",[],'=on\n"),
        "{text}"
    );
    assert_eq!(written(&read(&text, &TableOptions::default()).unwrap()), text);

    let ctmc = program("ctmc formula r = x/3; module m x:[0..9]; [] x<9 -> (x'=x+1); endmodule");
    let observe = vec!["r".to_owned()];
    let text = written(
        &simulate_program(
            &ctmc,
            &Simulation { count: 3, until: Some(2.0), observe, ..Default::default() },
        )
        .unwrap(),
    );
    assert!(text.starts_with("trace,time,r,end\n1,0.0,0.0,false\n"), "{text}");
    assert_eq!(
        written(
            &read(
                &text,
                &TableOptions { kind: Some(markovfit::Kind::Gaussian), ..Default::default() }
            )
            .unwrap()
        ),
        text
    );
}

#[test]
fn rows_are_grouped_by_trace_and_ordered_by_time() {
    let clean = "trace,time,label\n1,0.5,a\n1,2.0,c\n1,2.0,b\n2,1.0,\n";
    for text in [
        clean,
        "Label; TIME ;trace\r\nc;2;x\r\nNA;1;y\r\n\r\n;;\r\n a ;0,5;x\r\nb;2;x\r\n",
        "note\ttrace\ttime\tlabel\n\t7\t.5\ta\n\t7\t2\tc\n\t7\t2\tb\n\t3\t1\t\n",
    ] {
        assert_eq!(written(&read(text, &TableOptions::default()).unwrap()), clean);
    }
}

#[test]
fn a_faulty_or_ambiguous_table_is_refused_at_its_line() {
    for (text, line, cause) in [
        ("trace,label\n1,a\n\n2\n", 4, "1 cells, but the header has 2"),
        ("trace,time,label\n1,soon,a\n", 2, "\"soon\" in the column \"time\" is not"),
        ("trace,label\n1,a\n,b\n", 3, "must have a value"),
        ("label\na\n\nb\n", 3, "a blank row could be"),
        ("trace,x,y\n1,2,3\n", 1, "--observe"),
        ("trace,x\n1,2.5\n", 2, "--kind"),
        ("label,label\na,b\n", 1, "two columns"),
        ("time,label,end\n0,a,true\n1,a,false\n", 2, "its trace goes on"),
        ("time\tlabel\n1,234\ta\n", 2, "thousands separator"),
    ] {
        let message = read(text, &TableOptions::default()).expect_err(text).to_string();
        assert!(
            message.contains(&format!("t.csv, line {line}: ")) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn titles_and_letter_case_change_nothing() {
    let options = TableOptions { observable: vec!["load".into()], ..Default::default() };
    let clean = read("trace,load,note\n1,3,a\n1,4,b\n", &options).unwrap();
    for head in [
        "Report,,\n,,\ntrace,load",
        "# Exported today\n# by hand\ntrace,load",
        "sep=,\ntrace,load",
        "Time,,\nTRACE,LOAD",
    ] {
        let traces = read(&format!("{head},note\n1,3,a\n1,4,b\n"), &options).unwrap();
        assert_eq!((traces.len(), traces.columns()), (1, clean.columns()), "{head}");
    }
    let error = read("Report,,\nwho,what,note\n1,3,a\n", &TableOptions::default()).unwrap_err();
    assert!(error.to_string().contains("line 2: name the columns"), "{error}");
    assert_eq!(
        read(",x\n0,time\n1,b\n", &TableOptions::default()).unwrap().labels(),
        ["time", "b"]
    );
}
