//! Macros and IMPORT. A call substitutes its arguments into the macro's text, and compiles that with aliases of
//! its own.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use freshet_plan::limits::max_nesting;
use freshet_plan::{OperatorUse, Script, ScriptFault, Span, counted};

use super::Compiler;
use crate::pig::source::Source;
use crate::pig::syntax::{Macro, Word};
use crate::pig::{Result, too_deep};

/// Macros that each call another twice multiply, so a short script could take for ever.
const MAX_CALLS: usize = 10_000;

#[derive(Default)]
pub(super) struct Macros {
    defined: HashMap<String, Rc<Macro>>,
    /// The macros being expanded, outermost first.
    active: Vec<String>,
    calls: usize,
    /// The text of each imported file, so that a file counts once by whatever path it is reached.
    imported: HashSet<String>,
}

impl Macros {
    pub fn depth(&self) -> usize {
        self.active.len()
    }

    pub fn has(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub fn define(&mut self, definition: &Rc<Macro>) -> Result<()> {
        let Word { text: name, span } = &definition.name;
        match self.defined.insert(name.clone(), Rc::clone(definition)) {
            None => Ok(()),
            Some(earlier) => Err(ScriptFault::new(
                span,
                format!("the macro `{name}` is already defined at {}", earlier.name.span),
            )),
        }
    }

    /// Checks a call, and notes that its expansion begins.
    fn enter(
        &mut self,
        Word { text: name, span }: &Word,
        arguments: usize,
        outputs: usize,
    ) -> Result<Rc<Macro>> {
        let fault = |message: String| ScriptFault::new(span, message);
        let definition = self.defined.get(name).cloned().ok_or_else(|| {
            if name.eq_ignore_ascii_case("rdfload") {
                return fault(format!("`{name}` takes one path in quotes, and gives one relation"));
            }
            let known = self.defined.keys().map(String::as_str).chain(["RDFLOAD"]);
            fault(format!("there is no macro `{name}`")).suggesting(name, known)
        })?;
        if arguments != definition.parameters.len() {
            let wanted = counted(definition.parameters.len(), "argument");
            return Err(fault(format!("`{name}` takes {wanted}, but is given {arguments}")));
        }
        if outputs != definition.outputs.len() {
            let returned = counted(definition.outputs.len(), "relation");
            return Err(fault(format!("`{name}` returns {returned}, but the call names {outputs}")));
        }
        if self.active.contains(name) {
            return Err(fault(format!("the macro `{name}` calls itself")));
        }
        if self.depth() >= max_nesting() {
            return Err(too_deep(span));
        }
        self.calls += 1;
        if self.calls > MAX_CALLS {
            return Err(fault(format!(
                "with this call of `{name}`, macros are called more than {MAX_CALLS} times"
            )));
        }
        self.active.push(name.clone());
        Ok(definition)
    }
}

impl Compiler<'_> {
    pub(super) fn call_macro(&mut self, name: &Word, arguments: &[Word], outputs: &[Word]) -> Result<()> {
        let depth = self.macros.depth();
        let definition = self.macros.enter(name, arguments.len(), outputs.len())?;
        let texts = |words: &[Word]| words.iter().map(|word| word.text.clone()).collect();
        let Word { text, span } = name.clone();
        let (inputs, details) = (texts(arguments), String::new());
        self.plan.operators.push(OperatorUse {
            name: text,
            inputs,
            outputs: texts(outputs),
            details,
            depth,
            span,
        });

        let shared = || arguments.iter().chain(outputs);
        let mut parameters = self.parameters.clone();
        for (parameter, value) in definition.parameters.iter().chain(&definition.outputs).zip(shared()) {
            parameters.set(&parameter.text, &value.text);
        }
        let mut outer = std::mem::take(&mut self.definitions.relations);
        let visible =
            arguments.iter().filter_map(|word| Some((word.text.clone(), outer.get(&word.text)?.clone())));
        self.definitions.relations = visible.collect();
        let known = self.faults.len();
        let mut outcome =
            parameters.expand(&definition.body, self.host).and_then(|body| self.statements(&body));
        for fault in self.faults[known..].iter_mut().chain(outcome.as_mut().err()).filter(|_| depth == 0) {
            fault.message = format!("{} (in the call of `{}` at {})", fault.message, name.text, name.span);
        }
        self.macros.active.pop();
        outcome?;
        let inner = &self.definitions.relations;
        if let Some((unset, _)) =
            definition.outputs.iter().zip(outputs).find(|(_, alias)| !inner.contains_key(&alias.text))
        {
            return Err(ScriptFault::new(
                &unset.span,
                format!("the macro `{}` never defines `${}`", name.text, unset.text),
            ));
        }
        outer.extend(shared().filter_map(|word| Some((word.text.clone(), inner.get(&word.text)?.clone()))));
        self.definitions.relations = outer;
        Ok(())
    }

    /// Looks for the file in the working folder, then beside the script that names it.
    pub(super) fn read_script(&self, path: &Path, span: &Span) -> Result<Source> {
        let read = |file: &Path| {
            self.host.read_script(file).map(|text| Script { name: file.display().to_string(), text })
        };
        let beside = Path::new(span.file()).with_file_name("").join(path);
        let script =
            read(path).or_else(|message| read(&beside).map_err(|_| ScriptFault::new(span, message)))?;
        Ok(Source::of(&Arc::new(script)))
    }

    pub(super) fn import(&mut self, path: &Word) -> Result<()> {
        let script = self.read_script(Path::new(&path.text), &path.span)?;
        if !self.macros.imported.insert(script.text().to_owned()) {
            return Ok(());
        }
        let source = self.parameters.expand(&script, self.host)?;
        self.statements(&source)
    }
}
