//! The kind and size of a model.

use markovfit_prism::{Count, ErrorKind, Program, Size};

use crate::{Engine, Kind, Loaded, Result};

/// Up to this many states, listing them is about as fast as setting up diagrams.
const WORTH_LISTING: usize = 20_000;

/// What `markovfit info` tells.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The model's family.
    pub kind: Kind,
    /// Its counts, unless they depend on an undefined constant.
    pub size: Option<Size>,
    /// A learned model's free parameters, or a PRISM model's undefined constants.
    pub parameters: usize,
    /// The names of its labels.
    pub labels: Vec<String>,
    /// The names of a PRISM model's undefined constants.
    pub undefined_constants: Vec<String>,
    /// The builder that counted a PRISM model.
    pub engine: Option<Engine>,
}

impl Loaded {
    /// Describes the model. A program is built by `engine`; `hybrid` builds as `symbolic` does.
    pub fn summary(&self, engine: Engine) -> Result<Summary> {
        let listed = |kind, size, parameters, labels| Summary {
            kind,
            size: Some(size),
            parameters,
            labels,
            undefined_constants: Vec::new(),
            engine: None,
        };
        Ok(match self {
            Self::Model(model) => {
                let choices =
                    model.transitions().row_sums().iter().filter(|&&sum| sum > 0.0).count();
                let counts = [
                    model.states(),
                    model.transitions().entry_count(),
                    choices,
                    model.initial_states(),
                ];
                let [states, transitions, choices, initial_states] =
                    counts.map(|count| Count::from(count as u64));
                let size = Size { states, transitions, choices, initial_states };
                listed(model.kind(), size, model.parameters(), model.labels().to_vec())
            }
            Self::Space(space) => {
                let labels = space.labels.iter().map(|label| label.name.clone()).collect();
                listed(space.model_type.into(), space.size(), 0, labels)
            }
            Self::Program(program) => {
                let (size, engine) =
                    (!program.is_template()).then(|| build(program, engine)).transpose()?.unzip();
                Summary {
                    kind: program.model_type().into(),
                    size,
                    parameters: program.parameters().len(),
                    labels: program.label_names().map(String::from).collect(),
                    undefined_constants: program.parameters().to_vec(),
                    engine,
                }
            }
        })
    }
}

fn build(program: &Program, engine: Engine) -> markovfit_prism::Result<(Size, Engine)> {
    let explicit = |explored: markovfit_prism::Explored| (explored.space.size(), Engine::Explicit);
    let unless_too_large = |error: markovfit_prism::Error| {
        if error.kind() == ErrorKind::TooLarge { Ok(()) } else { Err(error) }
    };
    match engine {
        Engine::Explicit => program.explore().map(explicit),
        Engine::Hybrid | Engine::Symbolic => {
            program.symbolic_size().map(|size| (size, Engine::Symbolic))
        }
        Engine::Auto => program.explore_up_to(WORTH_LISTING).map(explicit).or_else(|error| {
            unless_too_large(error)?;
            build(program, Engine::Symbolic).or_else(|error| {
                unless_too_large(error).and_then(|()| build(program, Engine::Explicit))
            })
        }),
    }
}
