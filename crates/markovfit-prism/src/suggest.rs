//! What a mistyped name may have meant.

/// The end of a message about an unknown name: the known one most like it, or nothing.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST: usize = 100;
    let name = name.to_lowercase();
    let distance = |other: &str| strsim::osa_distance(&name, &other.to_lowercase());
    let candidates = known.into_iter().filter(|other| other.len().max(name.len()) <= LONGEST);
    let nearest = candidates.map(|other| (distance(other), other)).min();
    match nearest.filter(|nearest| nearest.0 <= (name.chars().count() + 1) / 3) {
        Some((_, other)) => format!("; did you mean {other:?}?"),
        None => String::new(),
    }
}
