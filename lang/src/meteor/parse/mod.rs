//! From a script and its includes to statements.

mod cursor;
mod expression;
mod mask;
mod operator;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use freshet_plan::limits::{max_nesting, script_too_long};
use freshet_plan::operator::{Form, Syntax, Word};
use freshet_plan::{Host, Script, ScriptFault, Span, Value};

use super::visible::Visible;
use super::{Checked, MAX_STATEMENTS, normalised, too_deep, too_long};
use cursor::Cursor;
use mask::{Mask, leading_letters};
pub(super) use operator::{WrittenInput, WrittenOperator};

const RESERVED: [&str; 12] =
    ["and", "or", "not", "in", "if", "else", "fn", "as", "return", "true", "false", "null"];

pub(super) enum Statement<'a> {
    /// The packages that are visible from here on.
    Using(Visible<'a>),
    /// A constant, or a function whose body is an expression.
    Define(Word, Syntax),
    DefineProcedure(Word, Rc<Procedure<'a>>),
    Apply(Vec<Word>, WrittenOperator<'a>),
    /// Variables are given the results of a call, an array's elements, or another variable's data set.
    Assign(Vec<Word>, Syntax),
}

/// A function made of statements.
pub(super) struct Procedure<'a> {
    pub parameters: Vec<Word>,
    pub body: Vec<Statement<'a>>,
    pub results: Vec<Word>,
}

pub(super) fn parse<'a>(
    script: &Arc<Script>,
    visible: Visible<'a>,
    host: &dyn Host,
) -> Checked<Vec<Statement<'a>>> {
    let mut statements = Vec::new();
    Parser { host, visible, open_files: Vec::new(), count: 0, bytes: 0 }.file(script, &mut statements)?;
    Ok(statements)
}

/// Adds the statements of a part of another script, of which the last needs no `;`. Gives the name after every `$`.
pub(super) fn block<'a>(
    body: &Span,
    visible: Visible<'a>,
    host: &dyn Host,
    statements: &mut Vec<Statement<'a>>,
) -> Checked<Vec<String>> {
    let mut mask = Mask::of(body, |name| visible.package(name).is_some())?;
    if !mask.text.trim().is_empty() && !mask.text.trim_end().ends_with(';') {
        mask.text.push(';');
    }
    let mut parser = Parser { host, visible, open_files: Vec::new(), count: 0, bytes: 0 };
    let mut cursor = Cursor::new(body.script(), &mask);
    while !cursor.is_at_end() {
        parser.statement(&mut cursor, statements)?;
    }
    Ok(mask.text.split('$').skip(1).map(|rest| leading_letters(rest).to_owned()).collect())
}

struct Parser<'a, 'h> {
    host: &'h dyn Host,
    visible: Visible<'a>,
    open_files: Vec<PathBuf>,
    count: usize,
    bytes: usize,
}

impl<'a> Parser<'a, '_> {
    fn file(&mut self, script: &Arc<Script>, statements: &mut Vec<Statement<'a>>) -> Checked<()> {
        self.bytes += script.text.len();
        if self.bytes > self.host.max_script() {
            return Err(ScriptFault::new(&Span::new(script, 0..0), script_too_long(self.host.max_script())));
        }
        let mask =
            Mask::of(&Span::new(script, 0..script.text.len()), |name| self.visible.package(name).is_some())?;
        let mut cursor = Cursor::new(script, &mask);
        self.open_files.push(normalised(Path::new(&script.name)));
        while !cursor.is_at_end() {
            self.statement(&mut cursor, statements)?;
        }
        self.open_files.pop();
        Ok(())
    }

    fn statement(&mut self, cursor: &mut Cursor, statements: &mut Vec<Statement<'a>>) -> Checked<()> {
        let (start, mut ahead) = (*cursor, *cursor);
        if let Some(name) = ahead.word().filter(|_| ahead.take("=")) {
            *cursor = ahead;
            statements.push(self.definition(name, cursor)?);
        } else if cursor.take("using") {
            for name in list(cursor, |it| it.word().ok_or_else(|| it.expected("the name of a package")))? {
                self.visible.add(&name)?;
            }
            statements.push(Statement::Using(self.visible.clone()));
        } else if cursor.take("include") {
            self.include(&cursor.string()?, statements)?;
        } else {
            statements.push(self.assignment(cursor)?);
        }
        self.count += 1;
        if self.count > MAX_STATEMENTS {
            return Err(too_long(&cursor.since(&start)));
        }
        cursor.require(";")
    }

    fn include(&mut self, file: &Syntax, statements: &mut Vec<Statement<'a>>) -> Checked<()> {
        let Form::Literal(Value::Text(name)) = &file.form else { return Err(file.expected("a string")) };
        let folder = Path::new(file.span.file()).parent().unwrap_or(Path::new(""));
        let path = folder.join(name.strip_prefix("file://").unwrap_or(name));
        if self.open_files.contains(&normalised(&path)) {
            let fault =
                ScriptFault::new(&file.span, format!("the includes form a cycle through `{}`", &**name));
            return Err(fault.with_help("move what the files share into one that includes neither"));
        }
        if self.open_files.len() >= max_nesting() {
            return Err(too_deep(&file.span));
        }
        let text = self.host.read_script(&path).map_err(|message| ScriptFault::new(&file.span, message))?;
        self.file(&Arc::new(Script { name: path.display().to_string(), text }), statements)
    }

    fn definition(&mut self, name: Word, cursor: &mut Cursor) -> Checked<Statement<'a>> {
        if RESERVED.contains(&name.text.as_str()) {
            let fault = ScriptFault::new(&name.span, format!("`{}` is a reserved word", name.text));
            return Err(fault.with_help("choose another name"));
        }
        let mut ahead = *cursor;
        if cursor.sees("fn") {
            let parameters = ahead.parameters()?;
            if ahead.is_at_statement_body() {
                *cursor = ahead;
                return Ok(Statement::DefineProcedure(name, Rc::new(self.procedure(parameters, cursor)?)));
            }
        }
        let value = cursor.expression()?;
        if matches!(value.form, Form::Name(_)) && (cursor.sees("$") || cursor.sees("from")) {
            let fault = ScriptFault::new(&name.span, format!("`{}` cannot hold a data set", name.text));
            return Err(fault.with_help(format!("write `${}`", name.text)));
        }
        Ok(Statement::Define(name, value))
    }

    fn procedure(&mut self, parameters: Vec<Word>, cursor: &mut Cursor) -> Checked<Procedure<'a>> {
        let (outside, mut body) = (self.visible.clone(), Vec::new());
        cursor.require("{")?;
        while !cursor.take("return") {
            self.statement(cursor, &mut body)?;
        }
        let hint = |it: ScriptFault| {
            it.with_help("`return` gives data sets; a function of values is `fn(x) { x * 2 }`")
        };
        let results = if cursor.sees(";") {
            Vec::new()
        } else {
            list(cursor, Cursor::required_variable).map_err(hint)?
        };
        cursor.take(";");
        cursor.require("}").map_err(hint)?;
        self.visible = outside;
        Ok(Procedure { parameters, body, results })
    }

    fn assignment(&mut self, cursor: &mut Cursor) -> Checked<Statement<'a>> {
        let mut targets = Vec::new();
        if cursor.sees("$") {
            targets = list(cursor, Cursor::required_variable)?;
            if !cursor.take("=") {
                return Err(cursor.expected("`=`"));
            }
        }
        let earlier = |index: usize| targets[..index].iter().any(|it: &Word| it.text == targets[index].text);
        if let Some(again) = (0..targets.len()).find(|index| earlier(*index)).map(|index| &targets[index]) {
            return Err(ScriptFault::new(
                &again.span,
                format!("`${}` is assigned twice at once", again.text),
            ));
        }
        let mut ahead = *cursor;
        let is_call = ahead.word().is_some() && ahead.sees("(");
        if is_call || (!targets.is_empty() && (cursor.sees("$") || cursor.sees("["))) {
            return Ok(Statement::Assign(targets, cursor.expression()?));
        }
        Ok(Statement::Apply(targets, WrittenOperator::parse(cursor, &self.visible)?))
    }
}

/// One or more items, parted by commas.
fn list<'c, T>(
    cursor: &mut Cursor<'c>,
    mut item: impl FnMut(&mut Cursor<'c>) -> Checked<T>,
) -> Checked<Vec<T>> {
    let mut items = vec![item(cursor)?];
    while cursor.take(",") {
        items.push(item(cursor)?);
    }
    Ok(items)
}
