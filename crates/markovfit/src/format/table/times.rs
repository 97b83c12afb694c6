//! A column of times: numbers, or dates whose order of day and month may show only later.

use super::TableOptions;
use super::dates::{DateOrder, Written, is_time_of_day};
use crate::{Clock, Named, TimeUnit};

/// Numbers that all lie above this are taken for moments since 1970, not for times in the user's unit.
const UNIX_TIMES: f64 = 1e8;
/// The days that a spreadsheet counts to the years from 1990 to 2050.
const SPREADSHEET_DATES: std::ops::Range<f64> = 32_874.0..54_789.0;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Number,
    Date { has_zone: bool },
}

pub(super) struct Times {
    /// Dates are in seconds since `origin`, which keeps their fractions exact.
    settled: Vec<f64>,
    /// Each order that is still possible, with its reading of the rows since the orders disagreed.
    readings: Vec<(DateOrder, Vec<f64>)>,
    is_order_given: bool,
    form: Option<Form>,
    origin: Option<i64>,
    /// The first date on which the orders disagreed, with its line.
    doubt: Option<(usize, String)>,
}

impl Times {
    pub fn new(order: Option<DateOrder>) -> Self {
        let orders = DateOrder::ALL.iter().filter(|&&own| order.is_none_or(|given| given == own));
        let readings = orders.map(|&order| (order, Vec::new())).collect();
        Self {
            settled: Vec::new(),
            readings,
            is_order_given: order.is_some(),
            form: None,
            origin: None,
            doubt: None,
        }
    }

    pub fn has_dates(&self) -> bool {
        matches!(self.form, Some(Form::Date { .. }))
    }

    #[inline]
    fn check_form(&mut self, form: Form) -> Result<(), &'static str> {
        match (*self.form.get_or_insert(form), form) {
            (first, own) if first == own => Ok(()),
            (Form::Number, _) => Err("is a date, and the times before it are numbers"),
            (_, Form::Number) => Err("is a number, and the times before it are dates"),
            _ => {
                Err("cannot be compared with the dates before it, since only some have a time zone")
            }
        }
    }

    #[inline]
    pub fn push_number(&mut self, time: f64) -> Result<(), &'static str> {
        self.settled.push(time);
        self.check_form(Form::Number)
    }

    #[inline]
    pub fn push_moment(
        &mut self,
        seconds: i64,
        nanoseconds: u32,
        has_zone: bool,
    ) -> Result<(), &'static str> {
        let time = relative(&mut self.origin, seconds, nanoseconds);
        match self.doubt {
            None => self.settled.push(time),
            Some(_) => self.readings.iter_mut().for_each(|reading| reading.1.push(time)),
        }
        self.check_form(Form::Date { has_zone })
    }

    #[inline]
    pub fn push_date(&mut self, text: &str, line: usize) -> Result<(), &'static str> {
        const NO_DATE: &str = "is not a number or a date such as 2024-01-31 17:45:00+01:00";
        let Some(date) = Written::parse(text) else {
            return Err(if is_time_of_day(text) {
                "is a time of day without a date"
            } else {
                NO_DATE
            });
        };
        if let Some(order) = date.evident_order() {
            return self.push_moment(
                date.seconds(order).ok_or(NO_DATE)?,
                date.nanoseconds,
                date.has_zone,
            );
        }
        self.readings.retain_mut(|(order, times)| {
            let seconds =
                date.seconds(*order).filter(|_| self.is_order_given || date.is_customary(*order));
            times.extend(
                seconds.map(|seconds| relative(&mut self.origin, seconds, date.nanoseconds)),
            );
            seconds.is_some()
        });
        let [(_, first), others @ ..] = &self.readings[..] else {
            return Err(
                "is no date in the order of day and month that --date-order or the rows before it show",
            );
        };
        if others.is_empty()
            || (self.doubt.is_none() && others.iter().all(|other| other.1 == *first))
        {
            self.settled.extend(first);
            self.readings.iter_mut().for_each(|reading| reading.1.clear());
            self.doubt = None;
        } else {
            self.doubt.get_or_insert_with(|| (line, text.to_owned()));
        }
        self.check_form(Form::Date { has_zone: date.has_zone })
    }

    /// The times, with the unit that they are in if it is known, or a line and what is open there.
    pub fn finish(
        self,
        options: &TableOptions,
        first_line: usize,
    ) -> Result<(Vec<f64>, Clock), (usize, String)> {
        if let Some((line, text)) = &self.doubt {
            let orders =
                Vec::from_iter(self.readings.iter().map(|reading| reading.0.name())).join(" or ");
            let cause = format!(
                "in dates such as {text:?}, the day or the month could come first; choose with --date-order {orders}"
            );
            return Err((*line, cause));
        }
        let clock = match (self.form, options.clock_unit, options.time_unit) {
            (None, ..) | (Some(Form::Number), None, None) => Clock::Plain,
            (Some(Form::Date { .. }), ..) => Clock::Dates,
            (_, Some(unit), _) => Clock::Unit(unit),
            (_, None, Some(unit)) => {
                let all = |test: fn(&f64) -> bool| self.settled.iter().all(test);
                let are_days = all(|time| SPREADSHEET_DATES.contains(time))
                    && !all(|time| time.fract() == 0.0);
                let other = match unit {
                    _ if are_days && unit != TimeUnit::Days => {
                        "a spreadsheet's dates, which are days"
                    }
                    _ if unit.ratio(TimeUnit::Seconds) > 1.0 && all(|&time| time > UNIX_TIMES) => {
                        "moments since 1970"
                    }
                    _ => return Ok((self.settled, Clock::Unit(unit))),
                };
                return Err((
                    first_line,
                    format!(
                        "these times look like {other}, not like {unit}; give their unit with --clock-unit"
                    ),
                ));
            }
        };
        Ok((self.settled, clock))
    }
}

#[inline]
fn relative(origin: &mut Option<i64>, seconds: i64, nanoseconds: u32) -> f64 {
    seconds.saturating_sub(*origin.get_or_insert(seconds)) as f64 + f64::from(nanoseconds) / 1e9
}
