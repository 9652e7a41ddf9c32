//! The kinds of annotation that this package makes.

use freshet_plan::operator::effects::Kind;

pub const SENTENCE: Kind = Kind { name: "sentence", fields: &["kind", "start", "end"], has_default: true };
pub const TOKEN: Kind = Kind { name: "token", fields: &["kind", "start", "end", "token"], has_default: true };
pub const POS: Kind = Kind { name: "pos", fields: &["kind", "start", "end", "pos"], has_default: true };
pub const STEM: Kind = Kind { name: "stem", fields: &["kind", "start", "end", "stem"], has_default: true };
pub const LEMMA: Kind = Kind { name: "lemma", fields: &["kind", "start", "end", "lemma"], has_default: true };
pub const ENTITY: Kind =
    Kind { name: "entity", fields: &["kind", "start", "end", "entity", "type", "score"], has_default: false };
pub const RELATION: Kind = Kind {
    name: "relation",
    fields: &["kind", "start", "end", "relation", "from", "to", "score"],
    has_default: false,
};

pub const SENTENCES: &[Kind] = &[SENTENCE];
pub const TOKENS: &[Kind] = &[SENTENCE, TOKEN];

/// The kinds that a document loses when it is annotated with this one.
pub fn replaced_by(kind: &'static Kind) -> &'static [Kind] {
    match kind.name {
        "token" => &[TOKEN, POS, STEM, LEMMA],
        _ if kind.has_default => std::slice::from_ref(kind),
        _ => &[],
    }
}

/// The field of a document whose characters the annotations of all kinds refer to.
pub const TEXT: &str = "text";
