//! Outputs that write nothing. They are computed for the sake of the faults that they raise.

use std::path::Path;
use std::sync::Arc;

use crate::batch::Batch;
use crate::diagnostic::{RunError, Span};
use crate::fingerprint::Fingerprint;
use crate::output::Output;
use crate::primitive::Node;
use crate::sink::{Draft, Encoder, Sink};
use crate::value::Value;

impl Output {
    /// An output that only raises the node's faults. The node must have no rows.
    pub fn for_faults(node: Node, span: Span) -> Output {
        let sink = Arc::new(Nowhere(node.fingerprint()));
        Output::new(node, 1, Vec::new(), sink, span)
    }
}

#[derive(Clone, Copy)]
struct Nowhere(Fingerprint);

impl Sink for Nowhere {
    fn describe(&self) -> String {
        "nowhere".to_owned()
    }

    fn fingerprint(&self) -> Fingerprint {
        self.0
    }

    fn path(&self) -> Option<&Path> {
        None
    }

    fn takes_rows(&self) -> bool {
        false
    }

    fn encoder(&self) -> Box<dyn Encoder> {
        Box::new(*self)
    }

    fn record(&self, row: Vec<Value>) -> Value {
        Value::array(row)
    }

    fn create(&self) -> Result<Box<dyn Draft>, RunError> {
        Ok(Box::new(*self))
    }
}

impl Encoder for Nowhere {
    fn head(&self) -> Vec<u8> {
        Vec::new()
    }

    fn encode(&self, _: &Batch, _: usize, _: &mut Vec<u8>) -> Result<(), RunError> {
        Ok(())
    }
}

impl Draft for Nowhere {
    fn write(&mut self, _: &[u8]) -> Result<(), RunError> {
        Ok(())
    }

    fn finish(&mut self) -> Result<(), RunError> {
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<(), RunError> {
        Ok(())
    }
}
