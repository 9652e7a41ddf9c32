//! The canvas of a chart.

use std::fmt::Write;

use super::html::escaped;
use super::shortened;

pub const WIDTH: f64 = 720.0;
pub const HEIGHT: f64 = 380.0;
/// About that of a letter.
pub const LETTER: f64 = 6.6;

/// Okabe and Ito's palette, which people with any common colour blindness can tell apart, and a grey.
pub const COLOURS: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#f0e442", "#999999"];

pub struct Canvas(String);

impl Canvas {
    pub fn new(title: &str) -> Canvas {
        let mut canvas = Canvas(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{HEIGHT}\" \
             viewBox=\"0 0 {WIDTH} {HEIGHT}\" font-family=\"sans-serif\" font-size=\"12\" role=\"img\">\n\
             <title>{}</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
            escaped(title)
        ));
        canvas.text((WIDTH / 2.0, 20.0), "middle", "font-size=\"15\"", &shortened(title, 80));
        canvas
    }

    pub fn text(&mut self, (x, y): (f64, f64), anchor: &str, attributes: &str, text: &str) {
        let text = escaped(text);
        let _ = writeln!(
            self.0,
            "<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\" fill=\"#222\" {attributes}>{text}</text>"
        );
    }

    pub fn turned_text(&mut self, (x, y): (f64, f64), anchor: &str, degrees: i32, text: &str) {
        self.text((x, y), anchor, &format!("transform=\"rotate({degrees} {x:.1} {y:.1})\""), text);
    }

    pub fn line(&mut self, (x1, y1): (f64, f64), (x2, y2): (f64, f64), colour: &str) {
        let _ = writeln!(self.0, "<path d=\"M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}\" stroke=\"{colour}\"/>");
    }

    /// `tip` shows when the pointer rests on the shape.
    pub fn shape(&mut self, tag: &str, attributes: &str, tip: &str) {
        let _ =
            writeln!(self.0, "<{tag} {attributes}><title>{}</title></{tag}>", escaped(&shortened(tip, 200)));
    }

    pub fn legend(&mut self, (x, top): (f64, f64), names: &[String]) {
        for ((name, colour), line) in names.iter().zip(COLOURS).zip(0..) {
            let y = top + 20.0 * f64::from(line);
            self.shape("path", &format!("d=\"M{x:.1} {y:.1}h12v12h-12z\" fill=\"{colour}\""), name);
            self.text((x + 18.0, y + 10.0), "start", "", name);
        }
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>"
    }
}
