//! Scripts in either language, one after another, as in a shell or a notebook.

use std::sync::Arc;

use freshet_plan::sink::Sink;
use freshet_plan::user_code::Dialect;
use freshet_plan::{Host, Plan, Registry, Script, ScriptFault};

use crate::{meteor, pig};

/// Each script sees the definitions of those before it. Meteor also sees Pig's relations, and `METEOR` blocks in
/// Pig see Meteor's variables.
pub struct Session<'a> {
    pig: pig::Compiler<'a>,
    meteor: meteor::Compiler<'a>,
    /// Of the last script.
    dialect: Dialect,
    /// What has been assigned since the language last changed.
    unshared: Vec<String>,
    pig_variables: usize,
}

impl<'a> Session<'a> {
    pub fn new(
        parameters: &'a [(String, String)],
        registry: &'a Registry,
        host: &'a dyn Host,
    ) -> Result<Self, ScriptFault> {
        Ok(Session {
            pig: pig::Compiler::new(parameters, registry, host)?,
            meteor: meteor::Compiler::new(parameters, registry, host),
            dialect: Dialect::Pig,
            unshared: Vec::new(),
            pig_variables: 0,
        })
    }

    /// After a fault, what came before it stays defined.
    pub fn add(&mut self, dialect: Dialect, script: &Arc<Script>) -> Result<(), ScriptFault> {
        if std::mem::replace(&mut self.dialect, dialect) != dialect {
            self.share();
        }
        match dialect {
            Dialect::Meteor => self.meteor.add(script),
            Dialect::Pig => self.pig.add(script),
        }
    }

    fn share(&mut self) {
        for name in self.unshared.drain(..) {
            match name.strip_prefix('$') {
                Some(name) => self.meteor.held(name).into_iter().for_each(|data| self.pig.offer(name, data)),
                None => self.pig.data_set(&name).into_iter().for_each(|data| self.meteor.offer(&name, data)),
            }
        }
    }

    /// Adds an output of a variable's records to the last script, if it has a variable of that name.
    pub fn collect(&mut self, name: &str, sink: Arc<dyn Sink>) -> Option<Result<(), ScriptFault>> {
        match self.dialect {
            Dialect::Meteor => self.meteor.collect(name.trim_start_matches('$'), sink).map(Ok),
            Dialect::Pig => self.pig.collect(name, sink),
        }
    }

    /// The plan of the last script. It must be taken before the next is added.
    pub fn take_plan(&mut self) -> Plan {
        let mut plan =
            if self.dialect == Dialect::Pig { self.pig.take_plan() } else { self.meteor.take_plan() };
        if self.dialect == Dialect::Pig {
            let all = plan.variables.len();
            plan.variables.drain(..std::mem::replace(&mut self.pig_variables, all));
        }
        self.unshared.extend(plan.variables.iter().map(|variable| variable.name.clone()));
        plan
    }
}
