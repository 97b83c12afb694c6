//! Models from text or rows, and comparisons.

use markovfit_check::{Answer, Checker};
use markovfit_prism::{
    Constants, Explored, Label, ModelType, Program, Property, Result, Source, StateSpace,
};

pub struct Model {
    program: Option<Program>,
    pub explored: Explored,
}

impl Model {
    pub fn parse(text: &str, constants: &str) -> Self {
        let constants =
            if constants.is_empty() { Constants::default() } else { constants.parse().unwrap() };
        let program = Program::parse(Source::new("model", text), &constants).unwrap();
        Self { explored: program.explore().unwrap(), program: Some(program) }
    }

    /// From each state's choices, each with a weight for every state. State 0 is initial.
    pub fn of_rows(
        model_type: ModelType,
        rows: &[Vec<Vec<f64>>],
        labels: &[(&str, &[bool])],
    ) -> Self {
        let mut space = StateSpace {
            model_type,
            choice_starts: vec![0],
            branch_starts: vec![0],
            initial: vec![0],
            initial_weights: Some(vec![1.0]),
            ..StateSpace::default()
        };
        for choices in rows {
            for row in choices {
                for (target, &weight) in (0..).zip(row).filter(|branch| *branch.1 > 0.0) {
                    space.targets.push(target);
                    space.weights.push(weight);
                }
                space.branch_starts.push(space.targets.len());
            }
            space.choice_starts.push(space.choices());
        }
        for (name, set) in labels {
            let states = (0..rows.len() as u32).filter(|&state| set[state as usize]).collect();
            space.labels.push(Label { name: name.to_string(), states });
        }
        Self { program: None, explored: space.into() }
    }

    fn property(&self, text: &str) -> Property {
        let source = Source::new("property", text);
        Property::parse(&source, self.program.as_ref(), &Constants::default()).unwrap().remove(0)
    }

    pub fn check(&self, property: &str) -> Result<Answer> {
        Checker::new(&self.explored).check(&self.property(property))
    }

    pub fn values(&self, property: &str) -> Vec<f64> {
        Checker::new(&self.explored).values(&self.property(property)).unwrap()
    }

    #[track_caller]
    pub fn assert_value(&self, property: &str, expected: f64) {
        match self.check(property) {
            Ok(Answer::Number(found)) => assert_near(found, expected, property),
            other => panic!("{property}: {other:?}"),
        }
    }

    #[track_caller]
    pub fn assert_truth(&self, property: &str, expected: bool) {
        assert_eq!(self.check(property).unwrap(), Answer::Truth(expected), "{property}");
    }

    #[track_caller]
    pub fn assert_refused(&self, property: &str, cause: &str) {
        let message = self.check(property).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, what: &str) {
    let is_near = found == expected || (found / expected - 1.0).abs() <= 1e-6;
    assert!(is_near, "{what}: {found:e} is not {expected:e}");
}
