//! Jajapy's parametric CTMC, read as the PRISM program that says the same.

use std::fmt::Write;

use markovfit_prism::{Constants, Program, Source};

use super::INIT;
use super::literal::Literal;
use super::read::Lines;
use crate::error::quoted;
use crate::{Categories, Loaded, Result};

pub(super) fn read(lines: &mut Lines, constants: &Constants) -> Result<Loaded> {
    lines.skip_name();
    let (numbers, numbers_line) = (lines.matrix("numbers of the expressions", None)?, lines.latest);
    let mut labels = Categories::default();
    lines.names("labels")?.iter().for_each(|name| labels.push(Some(name)));
    let values = lines.parse("parameters' values", Literal::dictionary)?;
    lines.parse("parameters' places", |line| {
        line.list(|places| places.list(|place| place.list(Literal::number)))
    })?;
    let (parameters, expressions) = (lines.names("parameters")?, lines.names("expressions")?);
    lines.finish()?;
    let (text, states) = (lines.text, labels.rows.len());
    let is_plain = |text: &String| {
        !text.contains("//")
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-*/() ".contains(c))
    };
    let odd_label = labels.numbering.names().iter().find(|name| name.contains(['"', '\n', '\r']));
    if let Some(odd) =
        parameters.iter().chain(&expressions).find(|text| !is_plain(text)).or(odd_label)
    {
        return Err(
            text.fault_at_end(format!("{} cannot be part of a parametric model", quoted(odd)))
        );
    }
    let is_valid =
        |number: f64| number.fract() == 0.0 && (0.0..expressions.len() as f64).contains(&number);
    if (numbers.rows(), numbers.columns()) != (states, states)
        || states == 0
        || !numbers.entries().all(|entry| is_valid(entry.2))
    {
        return Err(text.fault_at(
            numbers_line,
            format!("this must be {states} by {states} numbers of expressions"),
        ));
    }

    let mut source = String::from("ctmc\n");
    let mut line = |text: String| writeln!(source, "{text}").expect("a string takes any text");
    for name in &parameters {
        let value = values.iter().find(|value| value.0 == *name && value.1.is_finite());
        line(format!(
            "const double {name}{};",
            value.map_or_else(String::new, |value| format!(" = {:?}", value.1))
        ));
    }
    line(format!("module chain _state : [0..{}];", states - 1));
    for state in (0..states).filter(|&state| !numbers.row(state).values.is_empty()) {
        let update = |(to, number): (u32, f64)| {
            format!("({}) : (_state'={to})", expressions[number as usize].replace("**", "^"))
        };
        line(format!(
            "[] _state={state} -> {};",
            Vec::from_iter(numbers.row(state).iter().map(update)).join(" + ")
        ));
    }
    line("endmodule".into());
    for (label, name) in (0..).zip(labels.numbering.names()) {
        let own = Vec::from_iter(
            (0..states)
                .filter(|&state| labels.rows[state] == label)
                .map(|state| format!("_state={state}")),
        )
        .join(" | ");
        line(if name == INIT {
            format!("init {own} endinit")
        } else {
            format!("label \"{name}\" = {own};")
        });
    }
    Ok(Loaded::Program(
        Program::parse(
            Source::new(format!("{}, as a PRISM program", text.name), source),
            constants,
        )?
        .into(),
    ))
}
