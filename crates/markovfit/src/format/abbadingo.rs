//! Abbadingo: the numbers of strings and symbols, then each string after its class and its length.
//! PAutomaC's files have no classes.

use super::TableOptions;
use super::input::Input;
use super::text::Text;
use crate::error::quoted;
use crate::{Error, Result, Traces, TracesBuilder};

fn header(line: &str) -> Option<[usize; 2]> {
    let words = line.split_whitespace().take(3).map(|word| word.parse().ok());
    words.collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// Whether the word at `place` is the number of those that follow it.
fn has_length_at(line: &str, place: usize) -> bool {
    let mut words = line.split_whitespace();
    words.nth(place).and_then(|word| word.parse().ok()) == Some(words.count())
}

/// The place of the length in each line, if the file is in this format. Plain traces of numbers can
/// fit it by chance, so a short file must also have as many strings as its header says.
pub(super) fn place_of_length(head: &Text) -> Option<usize> {
    let mut lines = head.lines().map(|(_, line)| line);
    let [declared, _] = header(lines.next()?)?;
    let sample = Vec::from_iter(lines.take(100));
    [1, 0].into_iter().find(|&place| {
        let fitting = sample.iter().filter(|line| has_length_at(line, place)).count();
        // One string of one symbol each is what a column of ones beside any number looks like.
        let varies = sample.iter().any(|line| line.split_whitespace().count() > 2);
        let is_exact = fitting == sample.len() && declared == sample.len();
        varies && (is_exact || (fitting >= 2 && 5 * fitting >= 3 * sample.len()))
    })
}

pub(super) fn read(input: Input, place: usize, options: &TableOptions) -> Result<Traces> {
    let (name, mut builder) = (input.name.clone(), TracesBuilder::default());
    builder.skip_empty = options.skip_empty;
    let (mut declared, mut found, mut first_class) = (None, 0, None::<String>);
    input.for_each_line(|number, line| {
        let fault = |cause: String| Err(Error::at_line(&name, number, cause));
        let Some(class) = line.split_whitespace().next() else { return Ok(()) };
        if declared.is_none() {
            declared = header(line).map(|[strings, _]| (strings, number));
            return Ok(());
        }
        if !has_length_at(line, place) {
            return fault("in this Abbadingo file, the length is not the number of symbols after it".into());
        }
        found += 1;
        match options.class.as_deref().filter(|_| place == 1) {
            Some(wanted) if wanted != class && wanted != "all" => return Ok(()),
            None if place == 1 && first_class.get_or_insert_with(|| class.into()) != class => {
                return fault(format!(
                    "the strings have the classes {} and {}; choose one with --class, or --class all",
                    quoted(first_class.as_deref().unwrap_or_default()),
                    quoted(class)
                ));
            }
            _ => {}
        }
        builder.require_room(line.len() / 2)?;
        let symbols = line.split_whitespace().skip(place + 1);
        symbols.for_each(|symbol| builder.columns.labels.push(Some(symbol)));
        builder.end_trace(1, number);
        Ok(())
    })?;
    match declared {
        Some((strings, line)) if strings != found => {
            let cause = format!("this Abbadingo file declares {strings} strings, but has {found}");
            Err(Error::at_line(&name, line, cause))
        }
        _ => builder.finish(Some(&name)),
    }
}
