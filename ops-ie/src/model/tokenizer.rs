//! Loads a model's tokenizer as the library `transformers` does: `tokenizer_config.json` overrules the other files.

use std::fs;
use std::path::Path;

use serde_json::{Value as Json, json};
use tokenizers::{Encoding, Error, Tokenizer};

use super::{TOKENIZER, TOKENIZER_CONFIG, VOCABULARY, in_file};

/// The tokenizers that a list of word pieces describes in full.
const OF_WORD_PIECES: [&str; 4] = ["Bert", "DistilBert", "Electra", "MobileBert"];

/// Cuts text into a model's pieces.
pub struct Cutter {
    tokenizer: Tokenizer,
    /// Whether the start of a word is known only by the space before it, as in RoBERTa.
    marks_by_space: bool,
}

impl Cutter {
    pub fn load(folder: &Path) -> Result<Cutter, Error> {
        let text = |name| fs::read_to_string(folder.join(name)).map_err(|why| in_file(name, &why));
        let json = |name| serde_json::from_str::<Json>(&text(name)?).map_err(|why| in_file(name, &why));
        let settings =
            if folder.join(TOKENIZER_CONFIG).is_file() { json(TOKENIZER_CONFIG)? } else { json!({}) };
        let (name, mut description) = if folder.join(TOKENIZER).is_file() {
            (TOKENIZER, json(TOKENIZER)?)
        } else {
            let class = settings["tokenizer_class"].as_str().unwrap_or("BertTokenizer");
            if !OF_WORD_PIECES.contains(&class.trim_end_matches("Fast").trim_end_matches("Tokenizer")) {
                return Err(format!("its tokenizer is a {class}, which needs {TOKENIZER}").into());
            }
            (VOCABULARY, word_pieces(&text(VOCABULARY)?, &settings))
        };
        let mut marks_by_space = false;
        for part in ["normalizer", "pre_tokenizer", "post_processor"] {
            if let Some(step) = description.get_mut(part) {
                marks_by_space |= adjust(step, &settings) && part == "pre_tokenizer";
            }
        }
        let mut tokenizer: Tokenizer = description.to_string().parse().map_err(|why| in_file(name, &why))?;
        tokenizer.with_padding(None).with_truncation(None)?;
        // A text that holds `[SEP]` does not mean the special piece.
        tokenizer.set_encode_special_tokens(true);
        Ok(Cutter { tokenizer, marks_by_space })
    }

    pub fn of_text(&self, text: &str) -> Result<Encoding, Error> {
        self.tokenizer.encode(text, true)
    }

    /// The pieces of words that are already cut, each as it would be within a sentence.
    pub fn of_words<'a>(&self, words: impl Iterator<Item = &'a str>) -> Result<Encoding, Error> {
        let space = if self.marks_by_space { " " } else { "" };
        self.tokenizer.encode(Vec::from_iter(words.map(|word| [space, word].concat())), true)
    }
}

/// Applies the settings to a step of the tokenizer and to those within it. Gives whether one of them works on bytes.
fn adjust(step: &mut Json, settings: &Json) -> bool {
    let mut is_on_bytes = step["type"] == "ByteLevel";
    let overruled: &[_] = match step["type"].as_str() {
        Some("BertNormalizer") => &[
            ("lowercase", "do_lower_case"),
            ("strip_accents", "strip_accents"),
            ("handle_chinese_chars", "tokenize_chinese_chars"),
        ],
        Some("ByteLevel") => &[("add_prefix_space", "add_prefix_space")],
        _ => &[],
    };
    for (field, setting) in overruled {
        match settings.get(setting) {
            Some(value) if value.is_boolean() || *field == "strip_accents" => step[field] = value.clone(),
            _ => {}
        }
    }
    // Trimming would take the first letter for a space that was put before it. Entities are trimmed later.
    if let Some(trims) = step.get_mut("trim_offsets") {
        *trims = false.into();
    }
    for list in ["normalizers", "pretokenizers", "processors"] {
        for inner in step.get_mut(list).and_then(Json::as_array_mut).into_iter().flatten() {
            is_on_bytes |= adjust(inner, settings);
        }
    }
    is_on_bytes
}

/// The `tokenizer.json` of a model that has only BERT's older files.
fn word_pieces(vocabulary: &str, settings: &Json) -> Json {
    let ids: serde_json::Map<_, _> =
        vocabulary.lines().zip(0..).map(|(piece, id)| (piece.to_owned(), json!(id))).collect();
    let name = |setting: &str, usual: &'static str| {
        settings[setting].as_str().or(settings[setting]["content"].as_str()).unwrap_or(usual)
    };
    let special = |setting, usual| json!([name(setting, usual), ids.get(name(setting, usual))]);
    json!({
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": true,
            "handle_chinese_chars": true,
            "strip_accents": null,
            "lowercase": true,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "BertProcessing",
            "cls": special("cls_token", "[CLS]"),
            "sep": special("sep_token", "[SEP]"),
        },
        "model": {
            "type": "WordPiece",
            "unk_token": name("unk_token", "[UNK]"),
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    })
}
