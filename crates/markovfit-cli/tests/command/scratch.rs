//! A folder to run the command in.

use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::Value;

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    /// A folder with a copy of the examples.
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        for example in
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").read_dir().unwrap()
        {
            let example = example.unwrap();
            std::fs::copy(example.path(), scratch.0.path().join(example.file_name())).unwrap();
        }
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The command with these arguments, which are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_markovfit"));
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    pub fn run(&self, arguments: &str) -> Assert {
        self.command(arguments).assert()
    }

    /// The result of a call that succeeds without a word on standard error.
    pub fn json(&self, arguments: &str) -> Value {
        let done = self.command(arguments).arg("--json").assert().success().stderr("");
        serde_json::from_slice(&done.get_output().stdout).unwrap()
    }

    /// The message of a call that ends with `status` and prints no result.
    pub fn failure(&self, arguments: &str, status: i32) -> String {
        String::from_utf8(self.run(arguments).code(status).stdout("").get_output().stderr.clone())
            .unwrap()
    }
}

#[track_caller]
pub fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    let found = found.as_f64().unwrap();
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not {expected}");
}
