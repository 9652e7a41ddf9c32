//! A source whose rows start with the name of their file.

use std::path::Path;
use std::sync::Arc;

use freshet_plan::source::{Chunk, Cut, InputFile, Receiver, Source};
use freshet_plan::{Batch, ColumnPath, Fault, Fingerprint, Row, RunError, Value};

pub struct Tagged {
    pub source: Arc<dyn Source>,
    pub whole_path: bool,
}

impl Tagged {
    fn tag(&self, path: &Path) -> Vec<u8> {
        if !self.whole_path {
            return path.file_name().unwrap_or_default().as_encoded_bytes().to_vec();
        }
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        [b"file:", path.as_os_str().as_encoded_bytes()].concat()
    }
}

impl Source for Tagged {
    fn describe(&self) -> String {
        format!("{} with file names", self.source.describe())
    }

    /// The tag of `.` holds the working folder, on which whole paths depend.
    fn fingerprint(&self) -> Fingerprint {
        self.source.fingerprint().then_bytes("tagged").then_bytes(self.tag(Path::new(".")))
    }

    fn width(&self) -> usize {
        1 + self.source.width()
    }

    fn select(&self, paths: &[ColumnPath]) -> Option<Arc<dyn Source>> {
        let (_, others) = paths.split_first().filter(|(first, _)| **first == ColumnPath::whole(0))?;
        let within =
            |path: &ColumnPath| Some(ColumnPath { column: path.column.checked_sub(1)?, ..path.clone() });
        let source = self.source.select(&others.iter().map(within).collect::<Option<Vec<_>>>()?)?;
        Some(Arc::new(Tagged { source, whole_path: self.whole_path }))
    }

    fn files(&self) -> Result<Vec<InputFile>, RunError> {
        self.source.files()
    }

    fn would_read(&self, path: &Path) -> bool {
        self.source.would_read(path)
    }

    fn cut(&self, file: &InputFile, cut: Cut) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        self.cut_by_threads(file, cut, 1)
    }

    fn cut_by_threads(
        &self,
        file: &InputFile,
        cut: Cut,
        threads: usize,
    ) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        let tag = Row::new(&self.tag(&file.path));
        let tagged = |chunk| Box::new(TaggedChunk { chunk, tag: tag.clone() }) as Box<dyn Chunk>;
        Ok(self.source.cut_by_threads(file, cut, threads)?.into_iter().map(tagged).collect())
    }
}

struct TaggedChunk {
    chunk: Box<dyn Chunk>,
    tag: Row,
}

impl Chunk for TaggedChunk {
    fn name(&self) -> Option<Fingerprint> {
        Some(self.chunk.name()?.then_bytes(&self.tag[..]))
    }

    fn progress(&self) -> (u64, u64) {
        self.chunk.progress()
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        self.chunk.read(&mut Tagger { receiver, tag: &self.tag })
    }
}

struct Tagger<'a> {
    receiver: &'a mut dyn Receiver,
    tag: &'a Row,
}

impl Receiver for Tagger<'_> {
    fn rows(&mut self, mut batch: Batch) -> Result<(), RunError> {
        batch.columns.insert(0, vec![Value::Bytes(self.tag.clone()); batch.len()].into());
        self.receiver.rows(batch)
    }

    fn warn(&mut self, fault: Fault) {
        self.receiver.warn(fault);
    }
}
