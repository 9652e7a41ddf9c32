//! This takes the place of `model` in a build without the feature `transformers`, where no model can be opened.

use std::collections::BTreeSet;
use std::sync::Arc;

use freshet_plan::operator::{Context, Syntax};
use freshet_plan::{Function, ScriptFault, features};

pub enum Model {}

pub fn open(_: &mut dyn Context, syntax: &Syntax) -> Result<Arc<Model>, ScriptFault> {
    Err(features::left_out("transformers", "a Hugging Face model", &syntax.span))
}

impl Model {
    pub fn entity_types(&self) -> BTreeSet<String> {
        match *self {}
    }

    pub fn entities(self: Arc<Self>) -> Function {
        match *self {}
    }

    pub fn labels(self: Arc<Self>) -> Function {
        match *self {}
    }
}
