//! Times are microseconds since the epoch. A clock says where they come from, and a notation how a script spells them.

pub const MICROS_PER_SECOND: i64 = 1_000_000;

/// The longest duration, about 36,000 years. Times go up to four times this, so that no sum overflows.
pub const MOST_MICROS: i64 = 1 << 60;

/// What is wrong with a row that cannot be placed in time.
pub const NO_TIME: &str = "the row's time is null, or neither a date nor a number in range";

/// Where times come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Clock {
    Arrival,
    /// On a socket, a row is late once one has come that is more than `lateness` after it.
    Event {
        lateness: i64,
    },
}

/// How a script spells times, and so gets the bounds of its windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Notation {
    Date,
    /// Whole numbers of this many microseconds.
    Count(i64),
    /// Seconds or dates, as the data has them.
    Either,
}

/// The columns that stand before a row's own and place it in its sequence: the time, and a tie-break.
pub(crate) const LEADING_COLUMNS: usize = 2;
