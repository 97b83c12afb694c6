//! The units of rates, times and bounds.

crate::names::named_enum! {
    /// A unit of time.
    pub enum TimeUnit {
        /// 10^-9 seconds.
        Nanoseconds = "nanoseconds" | "nanosecond" | "ns",
        /// 10^-6 seconds.
        Microseconds = "microseconds" | "microsecond" | "us",
        /// 10^-3 seconds.
        Milliseconds = "milliseconds" | "millisecond" | "ms",
        /// The default for dates.
        Seconds = "seconds" | "second" | "s",
        /// 60 seconds.
        Minutes = "minutes" | "minute" | "min",
        /// 60 minutes.
        Hours = "hours" | "hour" | "h",
        /// 24 hours.
        Days = "days" | "day" | "d",
        /// 7 days.
        Weeks = "weeks" | "week",
        /// 365.25 days.
        Years = "years" | "year",
    }
}

impl TimeUnit {
    fn seconds(self) -> f64 {
        match self {
            Self::Nanoseconds => 1e-9,
            Self::Microseconds => 1e-6,
            Self::Milliseconds => 1e-3,
            Self::Seconds => 1.0,
            Self::Minutes => 60.0,
            Self::Hours => 3600.0,
            Self::Days => 86_400.0,
            Self::Weeks => 604_800.0,
            Self::Years => 31_557_600.0,
        }
    }

    /// How many of the `other` unit one of this is.
    pub fn ratio(self, other: Self) -> f64 {
        self.seconds() / other.seconds()
    }
}

/// What the times of traces are counted in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Clock {
    /// Whatever the model's rates are.
    #[default]
    Plain,
    /// This unit.
    Unit(TimeUnit),
    /// Seconds between dates, for which nobody has chosen a unit.
    Dates,
}

impl Clock {
    /// The unit, if it is known.
    pub fn unit(self) -> Option<TimeUnit> {
        match self {
            Self::Plain => None,
            Self::Unit(unit) => Some(unit),
            Self::Dates => Some(TimeUnit::Seconds),
        }
    }
}
