//! What is known of a value before any is read: which parts of which sources it can be, and what the script put in it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::Origin;
use crate::fingerprint::Fingerprint;
use crate::value::Text;

/// Each step can double a shape. One that outgrows this is taken as unknown.
const MOST_PARTS: usize = 2000;
const LONGEST_PATH: usize = 8;

/// The default is that of null, which has no parts.
#[derive(Clone, Default)]
pub struct Shape {
    pub origins: BTreeSet<Origin>,
    /// All that these fields can be, whatever the origins have.
    pub fields: BTreeMap<Text, Rc<Shape>>,
    elements: Option<Rc<Shape>>,
    /// Whether it can also be something that is not described here.
    pub is_open: bool,
    /// The sources whose records can be anywhere in that.
    pub hidden: BTreeSet<Fingerprint>,
    parts: usize,
}

impl Shape {
    pub fn unknown() -> Rc<Shape> {
        Shape::made_of([])
    }

    pub fn record_of(source: Fingerprint) -> Rc<Shape> {
        Shape { origins: [(source, Vec::new())].into(), ..Shape::default() }.finished()
    }

    /// Anything that a function can make of its arguments.
    pub fn made_of<'a>(arguments: impl IntoIterator<Item = &'a Shape>) -> Rc<Shape> {
        let mut hidden = BTreeSet::new();
        arguments.into_iter().for_each(|argument| argument.add_sources(&mut hidden));
        Rc::new(Shape { is_open: true, hidden, ..Shape::default() })
    }

    pub fn array_of(elements: Rc<Shape>) -> Rc<Shape> {
        Shape { elements: Some(elements), ..Shape::default() }.finished()
    }

    pub fn any_of(shapes: impl IntoIterator<Item = Rc<Shape>>) -> Rc<Shape> {
        shapes.into_iter().reduce(Shape::either).unwrap_or_default()
    }

    pub fn either(a: Rc<Shape>, b: Rc<Shape>) -> Rc<Shape> {
        if Rc::ptr_eq(&a, &b) {
            return a;
        }
        let names = BTreeSet::from_iter(a.fields.keys().chain(b.fields.keys()));
        let field = |name: &Text| (name.clone(), Shape::either(a.field(name), b.field(name)));
        let has_elements = a.elements.is_some() || b.elements.is_some();
        let both = Shape {
            origins: &a.origins | &b.origins,
            fields: names.into_iter().map(field).collect(),
            elements: has_elements.then(|| Shape::either(a.element(), b.element())),
            is_open: a.is_open || b.is_open,
            hidden: &a.hidden | &b.hidden,
            parts: 0,
        };
        both.finished()
    }

    pub fn field(&self, name: &Text) -> Rc<Shape> {
        self.fields.get(name).cloned().unwrap_or_else(|| {
            let within = self.origins.iter().filter(|(_, path)| path.len() < LONGEST_PATH);
            let longer = |(source, path): &Origin| (*source, [path, std::slice::from_ref(name)].concat());
            let origins = BTreeSet::from_iter(within.map(longer));
            let is_open = self.is_open || origins.len() < self.origins.len();
            Shape { origins, is_open, hidden: self.hidden.clone(), ..Shape::default() }.finished()
        })
    }

    pub fn element(&self) -> Rc<Shape> {
        self.elements.clone().unwrap_or_else(|| {
            let is_open = self.is_open || !self.origins.is_empty();
            Rc::new(Shape { is_open, hidden: self.hidden.clone(), ..Shape::default() })
        })
    }

    pub fn finished(mut self) -> Rc<Shape> {
        self.parts = self.origins.len() + self.inner().map(|part| 1 + part.parts).sum::<usize>();
        if self.parts > MOST_PARTS { Shape::made_of([&self]) } else { Rc::new(self) }
    }

    fn inner(&self) -> impl Iterator<Item = &Rc<Shape>> {
        self.fields.values().chain(&self.elements)
    }

    /// Adds the sources whose whole records can be anywhere in it.
    pub fn add_sources(&self, sources: &mut BTreeSet<Fingerprint>) {
        let whole = self.origins.iter().filter(|(_, path)| path.is_empty()).map(|(source, _)| source);
        sources.extend(whole.chain(&self.hidden));
        self.inner().for_each(|part| part.add_sources(sources));
    }
}
