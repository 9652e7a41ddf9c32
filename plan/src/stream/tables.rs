//! A table for each window, or for each version of a result, from a sink that writes one table.

use std::path::Path;
use std::sync::Arc;

use super::{Pace, bounds};
use crate::batch::Batch;
use crate::diagnostic::RunError;
use crate::expr::Expr;
use crate::fingerprint::Fingerprint;
use crate::output::Output;
use crate::primitive::SortKey;
use crate::sink::{Delivery, Draft, Encoder, Reception, Sink};
use crate::value::Value;

/// If the output is windowed, each window that has rows gets a draft of its own from the sink, with head and tail.
/// So does each version of another result that follows a socket. The sink must not be a file.
pub fn table_per_window(output: Output) -> Output {
    let Output { node, width, order, sink, span, .. } = &output;
    let (number, delivery) = match node.window() {
        Some(_) => (bounds::number(), Delivery::AsTheyCome),
        None if node.pace() == Pace::Fixed => return output,
        None => (Expr::constant(0), Delivery::Afresh),
    };
    Output {
        node: node.project([vec![number], Expr::columns(0..node.width())].concat()),
        width: width + 1,
        order: order.iter().map(|key| SortKey { column: key.column + 1, ..*key }).collect(),
        sink: Arc::new(Tables(Arc::clone(sink), delivery)),
        span: span.clone(),
        as_written: None,
        guessed: None,
    }
}

/// Its rows start with their window's number.
struct Tables(Arc<dyn Sink>, Delivery);

impl Sink for Tables {
    fn describe(&self) -> String {
        format!("{}, table by table", self.0.describe())
    }

    fn fingerprint(&self) -> Fingerprint {
        self.0.fingerprint().then_bytes("by window")
    }

    fn path(&self) -> Option<&Path> {
        None
    }

    fn delivery(&self) -> Delivery {
        self.1
    }

    fn encoder(&self) -> Box<dyn Encoder> {
        Box::new(Framing(self.0.encoder()))
    }

    fn record(&self, mut row: Vec<Value>) -> Value {
        self.0.record(row.split_off(1))
    }

    fn create(&self) -> Result<Box<dyn Draft>, RunError> {
        Ok(Box::new(Pending { sink: Arc::clone(&self.0), tables: Vec::new() }))
    }
}

/// Rows are encoded out of order, so each tells the draft its window and its length.
struct Framing(Box<dyn Encoder>);

impl Encoder for Framing {
    fn head(&self) -> Vec<u8> {
        Vec::new()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        let fields = batch.columns[1..].iter().map(|column| column.gather(&[row]));
        let mut text = Vec::new();
        self.0.encode(&Batch::new(fields.collect(), 1), 0, &mut text)?;
        out.extend(bounds::int(batch.columns[0].get(row)).to_le_bytes());
        out.extend((text.len() as u64).to_le_bytes());
        out.extend(text);
        Ok(())
    }
}

struct Pending {
    sink: Arc<dyn Sink>,
    /// The number and the rows of each window.
    tables: Vec<([u8; 8], Vec<u8>)>,
}

impl Draft for Pending {
    fn write(&mut self, mut bytes: &[u8]) -> Result<(), RunError> {
        while let Some((window, rest)) = bytes.split_first_chunk()
            && let Some((length, rest)) = rest.split_first_chunk()
        {
            let text;
            (text, bytes) = rest.split_at(u64::from_le_bytes(*length) as usize);
            match self.tables.last_mut() {
                Some((last, rows)) if last == window => rows.extend(text),
                _ => self.tables.push((*window, text.into())),
            }
        }
        Ok(())
    }

    fn publish(&mut self) -> Result<Reception, RunError> {
        let (encoder, mut reception) = (self.sink.encoder(), Reception::Open);
        for (_, rows) in self.tables.drain(..) {
            let mut draft = self.sink.create()?;
            let parts = [&encoder.head(), &rows[encoder.separator_len()..], &encoder.tail(true)];
            parts.into_iter().try_for_each(|part| draft.write(part))?;
            reception = draft.publish()?;
            draft.finish()?;
            draft.commit()?;
        }
        Ok(reception)
    }

    fn finish(&mut self) -> Result<(), RunError> {
        Ok(())
    }

    fn commit(mut self: Box<Self>) -> Result<(), RunError> {
        self.publish().map(drop)
    }
}
