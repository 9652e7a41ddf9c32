//! ISO 8601 as Joda-Time reads it: datetimes, offsets and durations.

use freshet_plan::Value;
use freshet_plan::value::date::{self, EPOCH, Moment};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, ISOWeekDate, Weekday};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

/// The text that is still to be read. A failed read takes nothing.
pub struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    /// Takes the text, in any case.
    pub fn takes(&mut self, wanted: &str) -> bool {
        let split =
            self.0.split_at_checked(wanted.len()).filter(|(start, _)| start.eq_ignore_ascii_case(wanted));
        split.inspect(|(_, rest)| self.0 = rest).is_some()
    }

    pub fn digits_ahead(&self) -> usize {
        self.0.bytes().take_while(u8::is_ascii_digit).count()
    }

    fn digits(&mut self, most: usize) -> &'a str {
        let digits;
        (digits, self.0) = self.0.split_at(self.digits_ahead().min(most));
        digits
    }

    pub fn number(&mut self, most_digits: usize) -> Option<i64> {
        self.digits(most_digits).parse().ok()
    }

    pub fn signed(&mut self, most_digits: usize) -> Option<i64> {
        let is_negative = !self.takes("+") && self.takes("-");
        self.number(most_digits).map(|number| if is_negative { -number } else { number })
    }

    /// The digits after a decimal point, as a share of `whole`.
    pub fn fraction(&mut self, most_digits: usize, whole: i64) -> Option<i64> {
        let digits = self.digits(most_digits);
        let leading = &digits[..digits.len().min(9)];
        Some(leading.parse::<i64>().ok()? * whole / 10_i64.pow(leading.len() as u32))
    }

    /// `Z`, `+02`, `+0200` or `+02:00`.
    pub fn offset(&mut self) -> Option<TimeZone> {
        if self.takes("Z") {
            return Some(TimeZone::UTC);
        }
        let sign = if self.takes("-") { -1 } else { self.takes("+").then_some(1)? };
        let mut seconds = 0;
        for (unit, limit) in [(3600, 24), (60, 60), (1, 60)] {
            let is_due = unit == 3600 || self.takes(":");
            if self.digits_ahead() >= 2 {
                seconds += unit * self.number(2).filter(|number| *number < limit)?;
            } else if is_due {
                return None;
            }
        }
        Some(Offset::from_seconds(sign * seconds as i32).ok()?.to_time_zone())
    }
}

/// An offset, or a name such as `Europe/Oslo`.
pub fn zone(name: &str) -> Option<TimeZone> {
    let mut cursor = Cursor(name);
    let offset = cursor.offset().filter(|_| cursor.0.is_empty());
    offset.or_else(|| TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()))
}

/// The milliseconds of a local time, and whether clocks skipped it. Of a repeated time, the first.
pub fn instant(time: DateTime, zone: &TimeZone) -> (i64, bool) {
    let (offset, is_skipped) = match zone.to_ambiguous_timestamp(time).offset() {
        AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. } => {
            (offset, false)
        }
        AmbiguousOffset::Gap { before, .. } => (before, true),
    };
    (time.duration_since(EPOCH).as_millis() as i64 - i64::from(offset.seconds()) * 1000, is_skipped)
}

pub fn calendar_date(year: i64, month: i64, day: i64) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

pub fn week_date(year: i64, week: i64, day: i64) -> Option<Date> {
    let day = Weekday::from_monday_one_offset(day.try_into().ok()?).ok()?;
    Some(ISOWeekDate::new(year.try_into().ok()?, week.try_into().ok()?, day).ok()?.date())
}

pub fn ordinal_date(year: i64, day: i64) -> Option<Date> {
    calendar_date(year, 1, 1)?.with().day_of_year(day.try_into().ok()?).build().ok()
}

/// A date of which the later parts may be missing, then perhaps such a time, and an offset.
pub fn iso(text: &str) -> Option<Value> {
    let mut cursor = Cursor(text);
    let year = cursor.signed(9)?;
    let day = if cursor.takes("-W") {
        week_date(year, cursor.number(2)?, if cursor.takes("-") { cursor.number(1)? } else { 1 })?
    } else if !cursor.takes("-") {
        calendar_date(year, 1, 1)?
    } else if cursor.digits_ahead() == 3 {
        ordinal_date(year, cursor.number(3)?)?
    } else {
        calendar_date(year, cursor.number(2)?, if cursor.takes("-") { cursor.number(2)? } else { 1 })?
    };
    let (mut millis, mut zone) = (0, TimeZone::UTC);
    if cursor.takes("T") || (text.len() - cursor.0.len() == 10 && cursor.takes(" ")) {
        for (unit, limit) in [(3_600_000, 24), (60_000, 60), (1000, 60)] {
            if !(if limit == 24 { cursor.digits_ahead() > 0 } else { cursor.takes(":") }) {
                break;
            }
            millis += unit * cursor.number(2).filter(|number| *number < limit)?;
            if cursor.takes(".") || cursor.takes(",") {
                millis += cursor.fraction(18, unit)?;
                break;
            }
        }
        if !cursor.0.is_empty() {
            zone = cursor.offset()?;
        }
    }
    let time = DateTime::from(day).checked_add(SignedDuration::from_millis(millis)).ok()?;
    cursor.0.is_empty().then(|| date::in_zone(Moment::from_millis(instant(time, &zone).0), zone))
}

#[derive(Default)]
pub struct Period {
    pub years: i64,
    pub months: i64,
    pub days: i64,
    pub millis: i64,
}

/// `P1Y2M3W4DT5H6M7.5S`. Each part may be missing or negative.
pub fn period(text: &str) -> Option<Period> {
    let (mut cursor, mut period) = (Cursor(text), Period::default());
    let mut units = cursor.takes("P").then_some("YMWDT")?;
    let mut is_time = false;
    while !cursor.0.is_empty() {
        if !is_time && cursor.takes("T") {
            (units, is_time) = ("HMS", true);
            continue;
        }
        let sign = if cursor.0.starts_with('-') { -1 } else { 1 };
        let number = cursor.signed(10)?;
        let has_fraction = cursor.takes(".") || cursor.takes(",");
        let fraction = if has_fraction { cursor.fraction(18, 1000)? } else { 0 };
        let place = (0..units.len()).find(|&at| cursor.takes(&units[at..=at]))?;
        match (&units[place..=place], is_time) {
            ("S", _) => period.millis += number * 1000 + sign * fraction,
            _ if has_fraction => return None,
            ("Y", _) => period.years = number,
            ("M", false) => period.months = number,
            ("W", _) => period.days += 7 * number,
            ("D", _) => period.days += number,
            ("H", _) => period.millis += number * 3_600_000,
            ("M", true) => period.millis += number * 60_000,
            _ => return None,
        }
        units = &units[place + 1..];
    }
    Some(period)
}
