//! Reads CoNLL-U.

use crate::tagger::TAGS;

#[derive(Clone)]
pub struct Word {
    pub form: String,
    pub lemma: String,
    pub tag: usize,
    /// Whether the text has no space after it.
    pub is_joined: bool,
}

#[derive(Clone, Default)]
pub struct Sentence {
    /// The number of its document.
    pub document: usize,
    pub starts_paragraph: bool,
    pub text: String,
    pub words: Vec<Word>,
}

pub fn read(conllu: &str) -> Result<Vec<Sentence>, String> {
    let (mut sentences, mut sentence) = (Vec::new(), Sentence::default());
    // The last word of the contraction that is being read, and whether the text has no space after that.
    let mut contraction = (0, false);
    for (line, number) in conllu.lines().chain([""]).zip(1..) {
        let flaw = |what: &str| format!("line {number}: {what}");
        if let Some(comment) = line.strip_prefix("# ") {
            sentence.document += usize::from(comment.starts_with("newdoc"));
            sentence.starts_paragraph |= comment.starts_with("newdoc") || comment.starts_with("newpar");
            sentence.text.extend(comment.strip_prefix("text = "));
        } else if let [id, form, lemma, tag, _, _, _, _, _, misc] = line.split('\t').collect::<Vec<_>>()[..] {
            let is_joined = misc.contains("SpaceAfter=No");
            if let Some((_, last)) = id.split_once('-') {
                contraction = (last.parse().map_err(|_| flaw("no range of words"))?, is_joined);
            } else if let Ok(id) = id.parse::<usize>() {
                let tag = TAGS.iter().position(|it| *it == tag).ok_or_else(|| flaw("an unknown tag"))?;
                let is_joined = is_joined || id < contraction.0 || (id, true) == contraction;
                sentence.words.push(Word { form: form.to_owned(), lemma: lemma.to_owned(), tag, is_joined });
            }
        } else if !line.is_empty() {
            return Err(flaw("neither a comment nor ten columns"));
        } else if !sentence.words.is_empty() {
            let next = Sentence { document: sentence.document, ..Sentence::default() };
            sentences.push(std::mem::replace(&mut sentence, next));
            contraction = (0, false);
        }
    }
    if sentences.is_empty() { Err("no sentences".to_owned()) } else { Ok(sentences) }
}

impl Sentence {
    pub fn forms(&self) -> Vec<&str> {
        self.words.iter().map(|word| word.form.as_str()).collect()
    }

    /// The sentence with `don't` as one word with the tag and lemma of `do`, as the default tokens have it.
    pub fn with_whole_contractions(&self) -> Option<Sentence> {
        let mut words: Vec<Word> = Vec::new();
        for word in &self.words {
            let is_clitic = word.form.contains(['\'', '’']) && word.form.ends_with(char::is_alphabetic);
            match words.last_mut() {
                Some(last) if is_clitic && last.is_joined && last.form.ends_with(char::is_alphanumeric) => {
                    last.form += &word.form;
                    last.is_joined = word.is_joined;
                }
                _ => words.push(word.clone()),
            }
        }
        (words.len() < self.words.len()).then(|| Sentence { words, ..self.clone() })
    }
}

pub struct Paragraph {
    pub document: usize,
    pub text: String,
    /// The bytes at which all sentences but the last end.
    pub ends: Vec<usize>,
}

pub fn paragraphs(sentences: &[Sentence]) -> Vec<Paragraph> {
    let paragraph = |sentences: &[Sentence]| {
        let (mut text, mut ends) = (String::new(), Vec::new());
        for sentence in sentences {
            text += &sentence.text;
            ends.push(text.len());
            text.extend(sentence.words.last().is_some_and(|word| !word.is_joined).then_some(' '));
        }
        ends.pop();
        Paragraph { document: sentences[0].document, text, ends }
    };
    sentences.chunk_by(|_, next| !next.starts_paragraph).map(paragraph).collect()
}
