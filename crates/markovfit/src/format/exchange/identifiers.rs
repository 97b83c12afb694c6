//! Identifiers for names that may be any text.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

/// The words that PRISM or Storm reserves in source files.
pub(super) const KEYWORDS: &str = "A C E F G I P Pmax Pmin Pmaxmax Pmaxmin Pminmax Pminmin R Rmax Rmin \
    Rmaxmax Rmaxmin Rminmax Rminmin S U W X atLeastOneOf atMostOneOf bool ceil clock const csg ctmc \
    ctmdp double dtmc endinit endinvariant endmodule endobservables endplayer endrewards endsystem \
    exactlyOneOf false filter floor formula func global init int invariant label log lts ma max mdp \
    min mod module nondeterministic observable observables of player pomdp popta pow prob \
    probabilistic pta rate rewards round smg stochastic system true";

/// Hands out identifiers, each of them once.
pub(super) struct Identifiers {
    reserved: FxHashSet<&'static str>,
    taken: FxHashSet<String>,
    /// The last suffix tried for each stem, so that many equal names take linear time.
    suffixes: FxHashMap<String, usize>,
}

impl Identifiers {
    /// Never hands out a word from one of the lists in `reserved`.
    pub fn avoiding(reserved: &[&'static str]) -> Self {
        let reserved = reserved.iter().flat_map(|words| words.split_whitespace()).collect();
        Self { reserved, taken: FxHashSet::default(), suffixes: FxHashMap::default() }
    }

    /// An identifier for each name. Those that are usable as they stand have the first pick.
    pub fn assign<'a>(&mut self, names: impl Iterator<Item = &'a str>) -> Vec<String> {
        let claimed: Vec<_> = names
            .map(|name| (name, self.stem(name) == name && self.taken.insert(name.to_owned())))
            .collect();
        let identifier =
            |(name, kept): (&str, _)| if kept { name.into() } else { self.fresh(name) };
        claimed.into_iter().map(identifier).collect()
    }

    /// An unused identifier that resembles the name.
    pub fn fresh(&mut self, name: &str) -> String {
        let stem = self.stem(name);
        let suffix = self.suffixes.entry(stem.clone()).or_insert(1);
        let mut identifier = stem.clone();
        while !self.taken.insert(identifier.clone()) {
            *suffix += 1;
            identifier = format!("{stem}_{suffix}");
        }
        identifier
    }

    fn stem(&self, name: &str) -> String {
        let mut stem = String::from(match name.chars().next() {
            None => "unnamed",
            Some('0'..='9') => "_",
            Some(_) => "",
        });
        for character in name.chars() {
            match character {
                ' ' | '-' | '.' | '_' => stem.push('_'),
                _ if character.is_ascii_alphanumeric() => stem.push(character),
                _ => write!(stem, "_{:x}_", u32::from(character)).expect("a string takes any text"),
            }
        }
        if self.reserved.contains(&stem[..]) {
            stem.push('_');
        }
        stem
    }
}
