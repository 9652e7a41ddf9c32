//! Every kind of chart is drawn from the same data: a label for each row, and series of numbers.

pub(super) struct Series {
    pub name: String,
    /// None for a null, and for a number that cannot be drawn.
    pub values: Vec<Option<f64>>,
}

pub(super) struct Data {
    pub title: String,
    /// The name of the first column, and its text in each row.
    pub heading: String,
    pub labels: Vec<String>,
    pub series: Vec<Series>,
}
