//! Axes: from values to places, with round ticks.

use freshet_plan::value::date;

use super::shortened;

/// The range of an axis, and its labelled values.
pub struct Axis {
    low: f64,
    high: f64,
    pub ticks: Vec<(f64, String)>,
}

fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(it), high.max(it)));
    // Ticks on a narrower range than this could not be told apart.
    let least = low.abs().max(high.abs()) * 1e-9;
    match () {
        () if low > high => (0.0, 1.0),
        () if high - low > least.max(1e-300) => (low, high),
        () => (low - (low.abs() / 10.0).max(1.0), high + (high.abs() / 10.0).max(1.0)),
    }
}

/// Long names often differ only at their ends, as addresses do.
fn label(name: &str) -> String {
    const WIDTH: usize = 22;
    let whole = shortened(name, WIDTH);
    let Some((tail, _)) = name.char_indices().rev().nth(7).filter(|_| whole.ends_with('…')) else {
        return whole;
    };
    shortened(name, WIDTH - 8) + &shortened(&name[tail..], 16)
}

impl Axis {
    /// With steps of 1, 2 or 5 times a power of ten; whole ones if the values are whole.
    pub fn of_numbers(values: impl Iterator<Item = f64> + Clone) -> Axis {
        let (low, high) = range(values.clone());
        let mut rough = (high - low) / 7.0;
        if values.into_iter().all(|it| it.fract() == 0.0) {
            rough = rough.max(1.0);
        }
        let power = 10_f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0].map(|it| it * power).into_iter().find(|it| *it >= rough).unwrap_or(10.0 * power);
        let (first, last) = ((low / step).floor() as i64, (high / step).ceil() as i64);
        let (largest, places) = (low.abs().max(high.abs()), (-step.log10().floor()).max(0.0) as usize);
        let label = |value: f64| match () {
            () if value == 0.0 => "0".to_owned(),
            () if (1e-5..1e10).contains(&largest) => format!("{value:.places$}"),
            () => format!("{value:.*e}", (largest.log10().floor() - step.log10().floor()).max(0.0) as usize),
        };
        let ticks =
            (first..=last).map(|count| count as f64 * step).map(|value| (value, label(value))).collect();
        Axis { low: first as f64 * step, high: last as f64 * step, ticks }
    }

    /// The values are milliseconds since the epoch.
    pub fn of_times(values: impl Iterator<Item = f64>) -> Axis {
        const SECOND: f64 = 1000.0;
        const DAY: f64 = 86400.0 * SECOND;
        let (low, high) = range(values);
        let seconds = [1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 10800.0, 21600.0].map(|it| it * SECOND);
        let rough = (high - low) / 5.0;
        let step = seconds.into_iter().find(|it| *it >= rough).unwrap_or((rough / DAY).ceil() * DAY);
        let label = |millis: f64| {
            let text = date::format(date::Moment::from_millis(millis as i64)).replace('T', " ");
            let length = if step >= DAY {
                10
            } else if step >= 60.0 * SECOND {
                16
            } else {
                19
            };
            text.chars().take(length).collect()
        };
        let counts = (low / step).floor() as i64..=(high / step).ceil() as i64;
        let ticks = Vec::from_iter(counts.map(|count| count as f64 * step).map(|time| (time, label(time))));
        Axis { low: ticks[0].0, high: ticks[ticks.len() - 1].0, ticks }
    }

    /// The value of each name is its place. Of many names, only some are labelled.
    pub fn of_names(names: &[String]) -> Axis {
        const MOST_LABELS: usize = 32;
        let labelled = names.iter().enumerate().step_by(names.len().div_ceil(MOST_LABELS).max(1));
        let ticks = labelled.map(|(place, name)| (place as f64, label(name))).collect();
        Axis { low: -0.5, high: names.len().max(1) as f64 - 0.5, ticks }
    }

    pub fn place(&self, value: f64, (start, end): (f64, f64)) -> f64 {
        start + (value - self.low) / (self.high - self.low) * (end - start)
    }

    pub fn longest_label(&self) -> f64 {
        self.ticks.iter().map(|(_, label)| unicode_width::UnicodeWidthStr::width(&**label)).max().unwrap_or(0)
            as f64
    }
}
