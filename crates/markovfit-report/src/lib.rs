//! Pictures of models and fits, and the self-contained page that shows them.
//!
//! A [`Report`] is a list of [`Section`]s, whose pictures are SVG and whose tables are HTML. Nothing
//! in them is a script or refers to another file.

mod chart;
mod comparison;
mod graph;
mod markup;
mod sections;

use std::fmt::Write;

pub use graph::graph;
use markovfit::{Compute, Estimate, ExpectedCounts, Fit, Loaded, Model, Named, Result, Traces};
pub use markup::rounded;
use markup::{escaped, table};

/// The most states of a template that are listed for its pictures.
const MOST_LISTED: usize = 20_000;

/// One topic of a report.
#[derive(Clone, Debug)]
pub struct Section {
    /// A word that names it in programs.
    pub name: &'static str,
    /// Its heading.
    pub title: &'static str,
    /// How to read it, as plain text.
    pub caption: String,
    /// Each a whole SVG document.
    pub pictures: Vec<String>,
    /// An HTML table, or nothing.
    pub table: String,
}

impl Section {
    fn new(name: &'static str, title: &'static str, caption: impl Into<String>) -> Self {
        Self { name, title, caption: caption.into(), pictures: Vec::new(), table: String::new() }
    }

    fn to_html(&self) -> String {
        let Self { name, title, caption, pictures, table } = self;
        let pictures = pictures.concat();
        format!(
            "<section id=\"{name}\">\n<h2>{title}</h2>\n<p>{}</p>\n<div class=\"pictures\">{pictures}</div>\n{table}</section>\n",
            escaped(caption)
        )
    }
}

/// What there is to see about a fit.
#[derive(Clone, Debug)]
pub struct Report {
    /// Its heading, as plain text.
    pub title: String,
    /// In the order of the page.
    pub sections: Vec<Section>,
}

impl Report {
    /// The report on a learned model.
    pub fn of_fit(title: &str, fit: &Fit, traces: &Traces, compute: Compute) -> Result<Self> {
        let (model, counts) = (&fit.model, ExpectedCounts::new(&fit.model, traces, None, compute)?);
        let mut facts = vec![("model", format!("{} with {} states", model.kind(), model.states()))];
        facts.extend(model.time_unit().map(|unit| ("time unit", unit.to_string())));
        facts.extend(fit.held_out.map(|log| ("held-out log-likelihood", format!("{log:.2}"))));
        let mut sections = vec![summary(
            facts,
            traces,
            fit.log_likelihood,
            (fit.history.len(), fit.stopped.name()),
        )];
        sections.extend(against_traces(model, traces, &counts, compute)?);
        sections.extend(sections::convergence(&fit.history, fit.log_likelihood));
        sections.extend(sections::sizes(&fit.sizes, model.states()));
        sections.push(sections::transitions(model, &counts));
        Ok(Self { title: title.to_owned(), sections })
    }

    /// The report on the estimated constants of a template.
    pub fn of_estimate(
        title: &str,
        estimate: &Estimate,
        traces: &Traces,
        compute: Compute,
    ) -> Result<Self> {
        let steps = (estimate.history.len(), estimate.stopped.name());
        let mut sections = vec![
            summary(Vec::new(), traces, estimate.log_likelihood, steps),
            sections::constants(estimate),
        ];
        let fitted = markovfit::format::parse_model(
            "the fitted model",
            &estimate.source,
            &Default::default(),
        )?;
        let is_small = |fitted: &Loaded| {
            fitted.program().is_some_and(|program| program.explore_up_to(MOST_LISTED).is_ok())
        };
        match is_small(&fitted).then(|| fitted.into_model_for(traces)).and_then(Result::ok) {
            Some(model) => match ExpectedCounts::new(&model, traces, None, compute) {
                Ok(counts) => sections.extend(against_traces(&model, traces, &counts, compute)?),
                // Rows that leave jumps unseen are no paths to set beside the model's.
                Err(_) => sections.push(sections::model(&model, None)),
            },
            None => sections.push(Section::new(
                "model",
                "The model",
                format!("It is not drawn, since it has over {MOST_LISTED} states."),
            )),
        }
        sections.extend(sections::convergence(&estimate.history, estimate.log_likelihood));
        Ok(Self { title: title.to_owned(), sections })
    }

    /// The whole page.
    pub fn to_html(&self) -> String {
        let (title, style) = (escaped(&self.title), include_str!("page.css"));
        let mut page = format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<h1>{title}</h1>\n"
        );
        self.sections.iter().for_each(|section| page.push_str(&section.to_html()));
        writeln!(
            page,
            "<footer>markovfit {}</footer>\n</body>\n</html>",
            env!("CARGO_PKG_VERSION")
        )
        .expect("a string takes any text");
        page
    }
}

fn summary(
    mut facts: Vec<(&str, String)>,
    traces: &Traces,
    log_likelihood: f64,
    (updates, stopped): (usize, &str),
) -> Section {
    facts.extend([
        ("traces", traces.counts().iter().sum::<u64>().to_string()),
        ("observations", traces.observations().to_string()),
        ("log-likelihood", format!("{log_likelihood:.2}")),
        ("stopped", format!("{stopped}, after {updates} updates")),
    ]);
    let columns =
        Vec::from_iter(traces.columns_taken().iter().map(|(role, name)| format!("{role}: {name}")));
    let caption = if columns.is_empty() {
        String::new()
    } else {
        format!("Columns taken. {}.", columns.join("; "))
    };
    let (headings, values): (Vec<_>, Vec<_>) = facts.into_iter().unzip();
    Section { table: table(&headings, [values]), ..Section::new("summary", "Summary", caption) }
}

fn against_traces(
    model: &Model,
    traces: &Traces,
    counts: &ExpectedCounts,
    compute: Compute,
) -> Result<Vec<Section>> {
    let mut sections = vec![sections::model(model, Some(counts))];
    sections.extend(comparison::sections(model, traces, compute)?);
    sections.push(sections::least_likely(model, traces, compute)?);
    Ok(sections)
}
