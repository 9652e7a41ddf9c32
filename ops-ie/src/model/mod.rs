//! Hugging Face models for token classification, run in this process.

mod classifier;
mod config;
mod encoder;
mod hub;
mod runs;
mod tokenizer;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use classifier::{Classifier, Word};
use config::Config;
use freshet_plan::operator::{Context, Syntax};
use freshet_plan::{Body, Column, Fault, Fingerprint, Function, Outcome, ScriptFault, Value};
use runs::{Run, entity_label};

use crate::annotation::rounded;
use crate::records::{items, step};

const CONFIG: &str = "config.json";
const WEIGHTS: &str = "model.safetensors";
const TOKENIZER: &str = "tokenizer.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const VOCABULARY: &str = "vocab.txt";

/// The models that this process has opened, so that all steps and all plans share one copy of the weights.
static OPENED: Mutex<BTreeMap<PathBuf, Arc<Model>>> = Mutex::new(BTreeMap::new());

pub struct Model {
    name: String,
    folder: PathBuf,
    fingerprint: Fingerprint,
    config: Config,
    /// Loaded for the first sentence, so a rerun that has none never reads the weights.
    classifier: Mutex<Option<Arc<Classifier>>>,
}

/// The model in the folder of this name, or else the one with this id on the hub.
pub fn open(context: &mut dyn Context, syntax: &Syntax) -> Result<Arc<Model>, ScriptFault> {
    let name = context.text(syntax)?;
    let fault =
        |why: String| ScriptFault::new(&syntax.span, format!("the model `{name}` cannot be used: {why}"));
    let (folder, fingerprint) = if Path::new(&name).is_dir() {
        (PathBuf::from(&name), content_of(Path::new(&name)).map_err(fault)?)
    } else if hub::is_id(&name) {
        let help = "give an id on the hub, such as 'dslim/distilbert-NER', or a folder with a model's files";
        let folder = hub::snapshot(context.host().http(), &name).map_err(|why| fault(why).with_help(help))?;
        let commit = Fingerprint::of(folder.file_name().unwrap_or_default().as_encoded_bytes());
        (folder, commit.then_bytes(&name))
    } else {
        return Err(fault("there is no such folder".to_owned()));
    };
    let config =
        context.host().read_text(&folder.join(CONFIG)).and_then(|it| Config::parse(&it)).map_err(fault)?;
    let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
    if opened.get(&folder).is_none_or(|known| known.fingerprint != fingerprint) {
        let model = Model { name, folder: folder.clone(), fingerprint, config, classifier: Mutex::default() };
        opened.insert(folder.clone(), Arc::new(model));
    }
    Ok(Arc::clone(&opened[&folder]))
}

/// The first line of an error, with the file that it is about. An error of candle may go on with a backtrace.
fn in_file(name: &str, why: &dyn std::fmt::Display) -> String {
    format!("{name}: {}", why.to_string().lines().next().unwrap_or_default())
}

fn content_of(folder: &Path) -> Result<Fingerprint, String> {
    let has = |name: &&str| folder.join(name).is_file();
    if let Some(absent) =
        [&[CONFIG][..], &[WEIGHTS], &[TOKENIZER, VOCABULARY]].iter().find(|it| !it.iter().any(has))
    {
        return Err(format!("the folder has no {}", absent.join(" or ")));
    }
    let add_file = |fingerprint: Fingerprint, name: &str| -> io::Result<Fingerprint> {
        let (mut file, mut fingerprint) = (File::open(folder.join(name))?, fingerprint.then_bytes(name));
        let mut block = Vec::new();
        while file.by_ref().take(1 << 20).read_to_end(&mut block)? > 0 {
            fingerprint = fingerprint.then_bytes(&block);
            block.clear();
        }
        Ok(fingerprint)
    };
    let mut files = [CONFIG, WEIGHTS, TOKENIZER, TOKENIZER_CONFIG, VOCABULARY].into_iter().filter(has);
    files.try_fold(Fingerprint::default(), |it, name| {
        add_file(it, name).map_err(|why| format!("{name}: {why}"))
    })
}

impl Model {
    pub fn entity_types(&self) -> BTreeSet<String> {
        self.config.labels.iter().filter_map(|label| Some(entity_label(label)?.1)).collect()
    }

    /// From an array of sentences to the entities of each, as tuples of first byte, end, type and score.
    pub fn entities(self: Arc<Self>) -> Function {
        self.function("ie:model_names", |labels, sentence, words| {
            let found = runs::entities(labels, sentence.as_str().unwrap_or_default(), words);
            Value::array(found.into_iter().map(|Run { bytes, name, probabilities }| {
                let score = rounded(probabilities.iter().sum::<f64>() / probabilities.len() as f64);
                let (start, end) = (bytes.start as i64, bytes.end as i64);
                Value::tuple([start.into(), end.into(), name.into(), score.into()])
            }))
        })
    }

    /// From an array of sentences, each an array of words, to the label of each word. One without pieces gets `X`.
    pub fn labels(self: Arc<Self>) -> Function {
        self.function("ie:model_labels", |labels, sentence, words| {
            let mut all = vec![Value::from("X"); items(sentence).len()];
            words.iter().for_each(|word| all[word.number] = labels[word.label].as_str().into());
            Value::array(all)
        })
    }

    fn function(self: Arc<Self>, name: &str, read: ReadVerdicts) -> Function {
        let declared = step(name, |_| unreachable!("it is given another body"));
        let declared = declared.depending_on(self.fingerprint).always_remembered();
        declared.with_body(Arc::new(Batched { model: self, read }))
    }

    fn classifier(&self) -> Result<Arc<Classifier>, tokenizers::Error> {
        let mut loaded = self.classifier.lock().unwrap_or_else(PoisonError::into_inner);
        match &*loaded {
            Some(classifier) => Ok(Arc::clone(classifier)),
            None => Ok(Arc::clone(loaded.insert(Arc::new(Classifier::load(&self.folder, &self.config)?)))),
        }
    }
}

/// Makes the result for one sentence, given the model's labels.
type ReadVerdicts = fn(&[String], &Value, &[Word]) -> Value;

/// Runs the sentences of many documents together.
struct Batched {
    model: Arc<Model>,
    read: ReadVerdicts,
}

impl Batched {
    /// A failure is the model's and not a row's. So unlike others that fail the run, this function need not see
    /// the rows that a later filter drops, and is not declared to.
    fn run(&self, documents: &[&Value]) -> Result<Vec<Value>, Fault> {
        let Model { name, config, .. } = &*self.model;
        let sentences: Vec<_> = documents.iter().flat_map(|document| items(document)).collect();
        let words = if sentences.is_empty() {
            Ok(Vec::new())
        } else {
            self.model.classifier().and_then(|it| it.classify(&sentences))
        };
        let words =
            words.map_err(|why| Fault::new(format!("the model `{name}` cannot be run: {why}")).fatal())?;
        let mut results = sentences
            .iter()
            .zip(&words)
            .map(|(sentence, words)| (self.read)(&config.labels, sentence, words));
        Ok(documents
            .iter()
            .map(|document| Value::array(results.by_ref().take(items(document).len())))
            .collect())
    }
}

impl Body for Batched {
    fn call(&self, arguments: &[&Value]) -> Outcome {
        Ok(self.run(arguments)?.remove(0))
    }

    fn call_batch(
        &self,
        arguments: &[Column],
        rows: usize,
        on_fault: &mut dyn FnMut(usize, Fault),
    ) -> Column {
        let results = self.run(&Vec::from_iter((0..rows).map(|row| arguments[0].get(row))));
        results.map(Column::from).unwrap_or_else(|fault| {
            (0..rows).for_each(|row| on_fault(row, fault.clone()));
            Column::constant(Value::Null)
        })
    }
}
