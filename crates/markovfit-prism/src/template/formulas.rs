//! A template's states, with a formula in the parameters for each transition.

use super::Template;
use crate::Result;

/// The transitions of a template, spelled out.
#[derive(Debug, Default)]
pub struct Formulas {
    /// For each state, in the order of their discovery, the names of its labels.
    pub labels: Vec<Vec<String>>,
    /// The initial states.
    pub initial: Vec<u32>,
    /// Source, target and weight. Weights between the same two states add up.
    pub transitions: Vec<(u32, u32, String)>,
}

impl Template {
    /// Lists the states, of which there may be `most`.
    pub fn formulas(&self, most: usize) -> Result<Formulas> {
        let (mut terms, labels, mut edges) = (self.terms(), self.label_observables(), Vec::new());
        self.with_listing(false, |mut listing| {
            let mut all = Formulas { initial: listing.initial(most)?, ..Default::default() };
            while all.labels.len() < listing.states() {
                if listing.states() > most {
                    return Err(self
                        .skeleton
                        .source
                        .general(format!("it has more than the limit of {most} states")));
                }
                let (state, mut own) = (all.labels.len() as u32, Vec::new());
                for label in &labels {
                    own.extend(
                        (label.value(listing.valuation(state))? != 0.0).then(|| label.name.clone()),
                    );
                }
                all.labels.push(own);
                listing.expand(state, &mut terms, &mut edges)?;
                let weight =
                    |edge: &super::Edge| terms.text(edge.term, edge.coefficient, self.parameters());
                all.transitions
                    .extend(edges.drain(..).map(|edge| (state, edge.target, weight(&edge))));
            }
            Ok(all)
        })?
    }
}
