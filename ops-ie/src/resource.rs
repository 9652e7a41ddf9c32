//! Resource files: one entry a line, read when the script is planned.

use std::path::Path;

use freshet_plan::operator::{Context, Syntax};
use freshet_plan::{Fingerprint, ScriptFault, Span};

pub struct Resource {
    path: String,
    content: String,
    /// Where the script names it.
    span: Span,
}

impl Resource {
    pub fn read(context: &mut dyn Context, name: &Syntax) -> Result<Self, ScriptFault> {
        let path = context.text(name).map_err(|_| name.expected("the name of a file in quotes"))?;
        let content =
            context.host().read_text(Path::new(&path)).map_err(|why| ScriptFault::new(&name.span, why))?;
        let content = content.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        Ok(Resource { path, content, span: name.span.clone() })
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.content)
    }

    /// Parses each line that is neither blank nor a comment. An error is reported with the file and the line.
    pub fn entries<'a, T>(
        &'a self,
        parse: impl Fn(&'a str) -> Result<T, String>,
    ) -> Result<Vec<T>, ScriptFault> {
        (1..)
            .zip(self.content.split(['\n', '\r']))
            .filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
            .map(|(number, line)| {
                parse(line)
                    .map_err(|why| ScriptFault::new(&self.span, format!("{}:{number}: {why}", self.path)))
            })
            .collect()
    }
}
