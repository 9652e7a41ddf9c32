//! A SPARQL endpoint as a source. Its answer stands for one file, which is new in every run.

mod answer;
mod client;
mod completeness;
mod query;
mod results;

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use freshet_plan::http::Client;
use freshet_plan::source::{Chunk, Cut, InputFile, Receiver, Source};
use freshet_plan::table::Table;
use freshet_plan::{BATCH_ROWS, BatchBuilder, ColumnPath, Fingerprint, Node, RunError, Span, row};

use crate::graph::PLACES;
use crate::pattern::Prefixes;
use crate::read::LabelSuffix;
use client::Endpoint;
use query::{Query, Shape};

const USUAL_TIMEOUT: Duration = Duration::from_secs(300);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);

pub struct Question<'a> {
    pub client: Client,
    pub url: &'a str,
    pub query: &'a str,
    pub prefixes: Prefixes,
    /// Whether blank nodes keep the labels that the endpoint gives them.
    pub keeps_labels: bool,
    pub timeout_seconds: Option<f64>,
}

/// The answer to an ASK is one boolean, in a column that has no name. Nothing is sent before the plan runs.
pub fn load(question: &Question, span: &Span) -> Result<Table, String> {
    let timeout =
        question.timeout_seconds.map_or(Some(USUAL_TIMEOUT), |it| Duration::try_from_secs_f64(it).ok());
    let timeout = timeout.filter(|it| !it.is_zero() && *it <= LONGEST_TIMEOUT);
    let timeout = timeout.ok_or("the time-out is a number of seconds, above 0 and at most 86400")?;
    let (endpoint, query) = (
        Endpoint::new(question.client, question.url, timeout)?,
        Query::new(question.query, &question.prefixes)?,
    );
    let names = match &query.shape {
        Shape::Solutions(names) => names.clone(),
        Shape::Triples => PLACES.map(str::to_owned).into(),
        Shape::Boolean => Vec::new(),
    };
    let is_graph = query.shape == Shape::Triples;
    let source = Answered {
        endpoint,
        query,
        width: names.len().max(1),
        keeps_labels: question.keeps_labels,
        stamp: Fingerprint(RandomState::new().hash_one(SystemTime::now()).into()),
        parts: OnceLock::new(),
    };
    let node = Node::source(Arc::new(source), span);
    Ok(Table { node: if is_graph { node.distinct() } else { node }, names })
}

struct Answered {
    endpoint: Endpoint,
    query: Query,
    width: usize,
    keeps_labels: bool,
    /// Like no stamp in saved state, so the query is sent again and its rows are compared with the saved ones.
    stamp: Fingerprint,
    /// Later stages read the same answer.
    parts: OnceLock<Vec<AnswerChunk>>,
}

impl Answered {
    fn fetch(&self) -> Result<Vec<AnswerChunk>, String> {
        let Query { text, shape, .. } = &self.query;
        let suffix = match self.keeps_labels {
            true => LabelSuffix::default(),
            false => LabelSuffix::of([self.endpoint.url(), text.clone()].join(" ")),
        };
        let ask = |text: &str| {
            let reply = self.endpoint.ask(text, answer::accepted(shape))?;
            Ok::<_, String>((answer::rows(&reply, shape, &suffix)?, reply))
        };
        let (rows, reply) = ask(text)?;
        completeness::check(&self.query, &reply, &rows, |text| Ok(ask(text)?.0))?;
        let part = |rows: &[Vec<_>]| {
            let mut packed = Vec::new();
            rows.iter().flatten().for_each(|value| row::pack(value, &mut packed));
            AnswerChunk { width: self.width, packed: packed.into() }
        };
        Ok(rows.chunks(BATCH_ROWS).map(part).collect())
    }
}

impl Source for Answered {
    fn describe(&self) -> String {
        format!("sparql '{}'", self.endpoint.name())
    }

    fn fingerprint(&self) -> Fingerprint {
        let endpoint = Fingerprint::of("sparql").then_bytes(self.endpoint.url());
        endpoint.then_bytes(&self.query.text).then_number(self.keeps_labels.into())
    }

    fn width(&self) -> usize {
        self.width
    }

    fn select(&self, _: &[ColumnPath]) -> Option<Arc<dyn Source>> {
        None
    }

    fn files(&self) -> Result<Vec<InputFile>, RunError> {
        let path = self.endpoint.name().into();
        Ok(vec![InputFile { path, size: 0, stamp: self.stamp, changed: SystemTime::UNIX_EPOCH, terms: None }])
    }

    fn cut(&self, _: &InputFile, _: Cut) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        let parts = match self.parts.get() {
            Some(parts) => parts,
            None => {
                let failed = |why: String| {
                    let why = self.endpoint.without_password(&why);
                    RunError::new(format!("the SPARQL endpoint {} {why}", self.endpoint.name()))
                };
                let parts = self.fetch().map_err(failed)?;
                self.parts.get_or_init(|| parts)
            }
        };
        Ok(parts.iter().map(|part| Box::new(part.clone()) as _).collect())
    }

    fn find_chunks(
        &self,
        _: &InputFile,
        _: Cut,
        wanted: &[(usize, Vec<u64>)],
    ) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        let part = |address: &[u64]| {
            let bytes = address[1..].iter().flat_map(|word| word.to_le_bytes());
            AnswerChunk { width: self.width, packed: bytes.take(address[0] as usize).collect() }
        };
        Ok(wanted.iter().map(|(_, address)| Box::new(part(address)) as _).collect())
    }
}

/// Some rows of the answer.
#[derive(Clone)]
struct AnswerChunk {
    width: usize,
    packed: Arc<[u8]>,
}

impl Chunk for AnswerChunk {
    fn name(&self) -> Option<Fingerprint> {
        Some(Fingerprint::of(&self.packed))
    }

    /// The length and the rows themselves, so that no other process sends the query again.
    fn address(&self) -> Vec<u64> {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        [self.packed.len() as u64].into_iter().chain(self.packed.chunks(8).map(word)).collect()
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        let (mut builder, mut bytes) = (BatchBuilder::new(self.width), &self.packed[..]);
        while !bytes.is_empty() {
            builder.push((0..self.width).map(|_| row::unpack(&mut bytes)), 1);
        }
        receiver.rows(builder.take())
    }
}
