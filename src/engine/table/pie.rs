//! A pie chart of the first series.

use std::f64::consts::TAU;

use super::series::Data;
use super::shortened;
use super::svg::{COLOURS, Canvas};

const CENTRE: (f64, f64) = (220.0, 205.0);
const RADIUS: f64 = 155.0;

pub fn draw(data: &Data) -> Result<String, String> {
    let series = &data.series[0];
    let mut slices = Vec::from_iter(
        data.labels.iter().zip(&series.values).filter_map(|(label, value)| Some((label.clone(), (*value)?))),
    );
    let total: f64 = slices.iter().map(|(_, value)| value).sum();
    if total == 0.0 || slices.iter().any(|(_, value)| *value < 0.0) {
        return Err("a pie needs numbers that are not negative, and not all zero".to_owned());
    }
    if slices.len() > COLOURS.len() {
        slices.sort_by(|a, b| b.1.total_cmp(&a.1));
        let rest = slices.split_off(COLOURS.len() - 1);
        slices.push((format!("{} others", rest.len()), rest.iter().map(|(_, value)| value).sum()));
    }
    let mut canvas = Canvas::new(&format!("{}: {} by {}", data.title, series.name, data.heading));
    let on_rim = |share: f64| {
        let (sine, cosine) = (share * TAU).sin_cos();
        format!("{:.2} {:.2}", CENTRE.0 + RADIUS * sine, CENTRE.1 - RADIUS * cosine)
    };
    let (mut start, mut legend) = (0.0, Vec::new());
    for ((label, value), colour) in slices.iter().zip(COLOURS) {
        let share = value / total;
        // Two arcs, since one cannot be a whole circle.
        let arcs = [0.5, 1.0]
            .map(|part| format!("A{RADIUS} {RADIUS} 0 0 1 {}", on_rim(start + share * part)))
            .concat();
        let path = format!("M{} {}L{}{arcs}z", CENTRE.0, CENTRE.1, on_rim(start));
        canvas.shape(
            "path",
            &format!("d=\"{path}\" fill=\"{colour}\" stroke=\"#fff\""),
            &format!("{label}: {value}"),
        );
        legend.push(format!("{} ({:.1}%)", shortened(label, 30), 100.0 * share));
        start += share;
    }
    canvas.legend((420.0, CENTRE.1 - 10.0 * legend.len() as f64), &legend);
    Ok(canvas.finish())
}
