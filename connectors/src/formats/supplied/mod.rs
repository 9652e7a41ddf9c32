//! Reads the formats of text that packages supply, such as those of RDF. The package only parses.

use std::sync::Arc;

use freshet_plan::format::{FormatInfo, FormatSpec, Typing};
use freshet_plan::records::{Cutter, RecordFormat, RecordParser};
use freshet_plan::source::{InputFile, Template};
use freshet_plan::{Fingerprint, RunError};

use crate::format::{Contents, Format, Reader};
use crate::request::ReadRequest;
use crate::text::file::{Parsing, PieceParser, TextFile};
use crate::text::flaw::Halt;
use crate::text::framing::Framing;
use crate::text::stream::TextStream;

/// It reads whatever [`FormatSpec::supplied`] holds.
pub struct Supplied;

impl Format for Supplied {
    fn info(&self) -> FormatInfo {
        FormatInfo::new(FormatSpec::SUPPLIED, &[], Typing::NoFields)
    }

    fn reader(&self, request: Arc<ReadRequest>) -> Result<Box<dyn Reader>, String> {
        let format = request.spec.supplied.clone().ok_or("no package supplies this format")?;
        Ok(Box::new(SuppliedReader { request, format }))
    }

    fn width(&self, spec: &FormatSpec) -> usize {
        spec.supplied.as_ref().map_or(0, |format| format.width())
    }
}

struct SuppliedReader {
    request: Arc<ReadRequest>,
    format: Arc<dyn RecordFormat>,
}

impl Reader for SuppliedReader {
    fn open(&self, file: &InputFile) -> Result<Arc<dyn Contents>, RunError> {
        let (stream, parser) = (TextStream::open(&self.request, &file.path)?, self.format.parser(&file.path));
        Ok(Arc::new(TextFile::new(&self.request, stream.transcoding(), Framing::Lines, parser)))
    }

    fn keeping(&self, templates: &[Template]) -> Option<FormatSpec> {
        Some(self.request.spec.clone().supplied_by(self.format.keeping(templates)?))
    }

    fn detected(&self, file: &InputFile) -> Result<Vec<String>, RunError> {
        Ok(TextStream::open(&self.request, &file.path)?.describe())
    }
}

impl PieceParser for Box<dyn RecordParser> {
    fn parse(&self, parsing: Parsing) -> Result<(), Halt> {
        let (text, Parsing { piece, flaws, receiver, .. }) = (parsing.text()?, parsing);
        let bad = RecordParser::parse(&**self, &text, piece.context, receiver)?;
        Ok(bad.into_iter().try_for_each(|bad| flaws.add(&text, bad))?)
    }

    fn context(&self) -> Fingerprint {
        RecordParser::context(&**self)
    }

    fn cutter(&self) -> Option<Box<dyn Cutter>> {
        RecordParser::cutter(&**self)
    }
}
