//! Dates as people and programs write them.

use jiff::civil::Date;

crate::names::named_enum! {
    /// The order of the numbers in a date such as 03/04/12.
    pub enum DateOrder {
        /// Day, month, year.
        DayFirst = "dmy" | "day-first",
        /// Month, day, year.
        MonthFirst = "mdy" | "month-first",
        /// Year, month, day.
        YearFirst = "ymd" | "year-first",
    }
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A date whose numbers have yet to be given their meaning.
pub(super) struct Written {
    /// Each with the number of its digits, or 0 for the name of a month.
    parts: [(u32, usize); 3],
    separator: u8,
    /// Since midnight, in UTC if there is a zone.
    seconds: i64,
    pub nanoseconds: u32,
    pub has_zone: bool,
}

struct Scanner<'a>(&'a [u8]);

impl<'a> Scanner<'a> {
    #[inline]
    fn take_while(&mut self, test: impl Fn(&u8) -> bool) -> &'a [u8] {
        let count = self.0.iter().position(|byte| !test(byte)).unwrap_or(self.0.len());
        self.0.split_off(..count).expect("it is within the text")
    }

    #[inline]
    fn skip(&mut self, bytes: &[u8]) -> bool {
        self.0.first().is_some_and(|byte| bytes.contains(byte))
            && self.0.split_off_first().is_some()
    }

    /// A number and the count of its digits, of which there are at most `most`.
    #[inline]
    fn number(&mut self, most: usize) -> Option<(u32, usize)> {
        let digits = self.take_while(u8::is_ascii_digit);
        let value = || digits.iter().fold(0, |value, digit| 10 * value + u32::from(digit - b'0'));
        (1..=most).contains(&digits.len()).then(|| (value(), digits.len()))
    }

    /// The place of the name that the next word is, or abbreviates.
    fn name(&mut self, names: &[&str]) -> Option<u32> {
        let mut ahead = Self(self.0);
        let word = ahead.take_while(u8::is_ascii_alphabetic);
        let fits = |name: &&str| {
            name.as_bytes().get(..word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word))
        };
        let place = (word.len() >= 3).then(|| names.iter().position(fits))??;
        *self = ahead;
        Some(place as u32)
    }

    fn word(&mut self, word: &str) -> bool {
        self.take_while(|&byte| byte == b' ');
        let is_next =
            self.0.get(..word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word.as_bytes()));
        is_next && self.0.split_off(..word.len()).is_some()
    }

    /// Seconds and nanoseconds since midnight.
    #[inline]
    fn time_of_day(&mut self) -> Option<(i64, u32)> {
        let mut hour = self.number(2)?.0;
        let minute = self.skip(b":").then(|| self.number(2))??.0;
        let (second, mut nanoseconds) = (if self.skip(b":") { self.number(2)?.0 } else { 0 }, 0);
        if self.skip(b".,") {
            let digits = self.take_while(u8::is_ascii_digit);
            let digit = |k: usize| digits.get(k).map_or(0, |digit| u32::from(digit - b'0'));
            nanoseconds = (0..9).fold(0, |value, k| 10 * value + digit(k));
        }
        if !self.0.is_empty()
            && let Some(half) = ["am", "pm"].iter().position(|word| self.word(word))
        {
            hour = (1..=12).contains(&hour).then_some(hour % 12 + 12 * half as u32)?;
        }
        let seconds = 3600 * hour + 60 * minute + second;
        (seconds <= 86_400 && minute < 60 && second <= 60).then_some((seconds.into(), nanoseconds))
    }

    /// The seconds ahead of UTC.
    fn zone(&mut self) -> Option<i64> {
        let is_named = ["z", "utc", "gmt"].iter().any(|word| self.word(word));
        let is_behind = self.0.starts_with(b"-");
        if !self.skip(b"+-") {
            return is_named.then_some(0);
        }
        let (hours, minutes) = match self.number(4)? {
            (both, 4) => (both / 100, both % 100),
            (hours, _) => (hours, if self.skip(b":") { self.number(2)?.0 } else { 0 }),
        };
        let ahead = i64::from(3600 * hours + 60 * minutes);
        (hours < 24 && minutes < 60).then_some(if is_behind { -ahead } else { ahead })
    }
}

pub(super) fn is_time_of_day(text: &str) -> bool {
    Scanner(text.as_bytes()).time_of_day().is_some()
}

impl Written {
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        let mut scanner = Scanner(text.as_bytes());
        if scanner.name(&WEEKDAYS).is_some() {
            scanner.take_while(|byte| b", ".contains(byte));
        }
        let (mut parts, mut separator) = ([(0, 0); 3], 0);
        for (place, part) in parts.iter_mut().enumerate() {
            if place > 0 {
                separator = *scanner.take_while(|byte| b"-/., ".contains(byte)).first()?;
            }
            *part = if scanner.0.first()?.is_ascii_digit() {
                scanner.number(4)?
            } else {
                (scanner.name(&MONTHS)? + 1, 0)
            };
        }
        let mut written = Self { parts, separator, seconds: 0, nanoseconds: 0, has_zone: false };
        if !scanner.take_while(|byte| b"Tt, ".contains(byte)).is_empty() {
            (written.seconds, written.nanoseconds) = scanner.time_of_day()?;
        }
        if !scanner.0.is_empty() {
            (written.seconds, written.has_zone) = (written.seconds - scanner.zone()?, true);
        }
        // A zone's name in brackets adds nothing to its offset.
        (scanner.0.is_empty() || (scanner.0.starts_with(b"[") && scanner.0.ends_with(b"]")))
            .then_some(written)
    }

    /// The order that the form alone shows.
    #[inline]
    pub fn evident_order(&self) -> Option<DateOrder> {
        match self.parts.map(|part| part.1) {
            [4, ..] => Some(DateOrder::YearFirst),
            [0, ..] => Some(DateOrder::MonthFirst),
            [_, 0, _] => Some(DateOrder::DayFirst),
            _ => None,
        }
    }

    /// Whether anyone writes dates of this form in that order.
    pub fn is_customary(&self, order: DateOrder) -> bool {
        match order {
            DateOrder::DayFirst => true,
            DateOrder::MonthFirst => self.separator != b'.',
            DateOrder::YearFirst => self.separator == b'-' && self.parts[2].1 == 2,
        }
    }

    /// The seconds since 1970, unless there is no such day.
    #[inline]
    pub fn seconds(&self, order: DateOrder) -> Option<i64> {
        let [year, month, day] = match order {
            DateOrder::DayFirst => [2, 1, 0],
            DateOrder::MonthFirst => [2, 0, 1],
            DateOrder::YearFirst => [0, 1, 2],
        }
        .map(|place| self.parts[place]);
        let year = match year {
            (year, 4) => year,
            (year @ ..69, 2) => 2000 + year,
            (year, 2) => 1900 + year,
            _ => return None,
        };
        let date = Date::new(year as i16, month.0.try_into().ok()?, day.0.try_into().ok()?).ok()?;
        (day.1 > 0)
            .then(|| date.duration_since(Date::constant(1970, 1, 1)).as_secs() + self.seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_moment_gives_its_unix_time() {
        let seconds = |text| {
            let written = Written::parse(text)?;
            written.seconds(written.evident_order().unwrap_or(DateOrder::DayFirst))
        };
        for text in [
            "2012-04-03 16:55:38",
            "2012/04/03 16:55:38.000",
            "2012-04-03T18:55:38+02:00",
            "2012-04-03T18:55:38+02:00[Europe/Paris]",
            "2012-04-03 11:25:38 -0530",
            "2012-04-03T16:55:38Z",
            "2012-04-03 16:55:38 UTC",
            "3.4.2012 16:55:38",
            "03/04/12 4:55:38 PM",
            "Apr 3, 2012, 4:55:38 pm",
            "03-Apr-12 16:55:38",
            "Tue, 03 April 2012 16:55:38 GMT",
        ] {
            assert_eq!(seconds(text), Some(1_333_472_138), "{text}");
        }
        for text in
            ["2012-02-30", "2012-04-03 25:00", "2012-04-03 16:55 CET", "16:55:38", "2012-04"]
        {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
