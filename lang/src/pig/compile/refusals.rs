//! Goes on after a script's first fault, to list every later place that cannot run here.
//!
//! Other later faults may be mere consequences of the first, and are left out.

use freshet_plan::ScriptFault;
use freshet_plan::format::FormatSpec;

use super::Compiler;
use crate::pig::Result;
use crate::pig::syntax::{Parsed, Statement, Use, UserStatement};
use crate::pig::typing::{Fields, Scope};

const MOST_FAULTS: usize = 100;

impl Compiler<'_> {
    pub(super) fn statement_or_faults(&mut self, Parsed { statement, uses }: Parsed) {
        let needs_no_alias = matches!(
            statement,
            Err(_)
                | Ok(Statement::Command(_)
                    | Statement::Set(..)
                    | Statement::User(UserStatement::Register { .. }))
        );
        let Err(fault) = statement.and_then(|statement| self.statement(&statement)) else { return };
        if self.faults.is_empty() || needs_no_alias {
            self.note_fault(fault);
        }
        for used in &uses {
            self.check_use(used).unwrap_or_else(|fault| self.note_fault(fault));
        }
    }

    fn note_fault(&mut self, fault: ScriptFault) {
        let is_known = |known: &ScriptFault| {
            known.span.is_same_site(&fault.span)
                || (known.message == fault.message && known.span.line() == fault.span.line())
        };
        if self.faults.len() < MOST_FAULTS && !self.faults.iter().any(is_known) {
            self.faults.push(fault);
        }
    }

    fn check_use(&self, used: &Use) -> Result<()> {
        match used {
            Use::Storage(using) => self.storage(Some(using)).map(drop),
            Use::Location(path) => {
                let source = self.host.source(&path.text, FormatSpec::named("lines"));
                source.map(drop).map_err(|message| ScriptFault::new(&path.span, message))
            }
            Use::Function(name) => {
                Scope::new(&self.definitions, Fields::Known(Vec::new())).check_function(name)
            }
        }
    }
}
