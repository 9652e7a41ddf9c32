//! From tokens to definitions, with the precedence and the line breaks of Scala 2.

use freshet_plan::value::MAX_NESTING;
use freshet_plan::{ScriptFault, Span, Value};

use super::tokens::{Kind, Token, number, tokens};
use super::{Result, Type, beyond_subset};

/// From loosest to tightest.
const OPERATORS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];
const KEYWORDS: &str = "def val if else return true false";
const OTHER_KEYWORDS: &str = "abstract case catch class do extends final finally for implicit import lazy match new \
                              null object override package private protected sealed super this throw trait try \
                              type var while with yield _";

/// A `def`, or a `val`.
pub struct Definition {
    pub name: Span,
    pub is_val: bool,
    pub parameters: Vec<(Span, Type)>,
    pub declared: Option<Type>,
    pub body: Syntax,
}

pub struct Syntax {
    pub form: Form,
    /// Its name, operator or keyword.
    pub span: Span,
}

pub enum Form {
    Literal(Value, Type),
    /// A name, with its arguments if it has parentheses.
    Name(Option<Vec<Syntax>>),
    /// A name after a dot, with its arguments.
    Member(Box<Syntax>, Vec<Syntax>),
    Operator(Vec<Syntax>),
    If(Box<Syntax>, Box<Syntax>, Option<Box<Syntax>>),
    Return(Box<Syntax>),
    Block(Vec<Syntax>),
    /// Only directly in a block.
    Val(Box<Definition>),
}

pub fn definitions(code: &Span) -> Result<Vec<Definition>> {
    Parser { tokens: tokens(code)?, at: 0, depth: 0 }.statements("", Parser::definition)
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it == word)
}

struct Parser {
    tokens: Vec<Token>,
    at: usize,
    depth: usize,
}

impl Parser {
    fn next(&self) -> &Token {
        &self.tokens[self.at.min(self.tokens.len() - 1)]
    }

    fn advance(&mut self) -> Span {
        let span = self.next().span.clone();
        self.at += 1;
        span
    }

    /// The end has the empty text.
    fn sees(&self, text: &str) -> bool {
        self.next().span.text() == text
    }

    fn take(&mut self, text: &str) -> bool {
        self.sees(text).then(|| self.advance()).is_some()
    }

    fn require(&mut self, text: &str) -> Result<()> {
        if self.take(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, wanted: &str) -> ScriptFault {
        let Token { kind, span, .. } = self.next();
        let text = span.text();
        let is_known = OPERATORS.iter().any(|level| level.contains(&text)) || matches!(text, "=" | ":" | "!");
        match kind {
            Kind::End => ScriptFault::new(span, format!("the Scala code ends where {wanted} should follow")),
            Kind::Word if is_among(text, OTHER_KEYWORDS) => beyond_subset(span, format!("`{text}`")),
            Kind::Operator if text == "=>" => beyond_subset(span, "a function literal (`=>`)"),
            Kind::Operator if !is_known => beyond_subset(span, format!("the operator `{text}`")),
            _ if text == "[" => beyond_subset(span, "a type parameter (`[`)"),
            _ => ScriptFault::new(span, format!("expected {wanted}, but found `{text}`")),
        }
    }

    fn name(&mut self, wanted: &str) -> Result<Span> {
        let text = self.next().span.text();
        let is_name = matches!(self.next().kind, Kind::Word)
            && !is_among(text, KEYWORDS)
            && !is_among(text, OTHER_KEYWORDS);
        if is_name { Ok(self.advance()) } else { Err(self.expected(wanted)) }
    }

    /// Counts a level of the tree. `expression` restores the count.
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} levels deep");
            return Err(ScriptFault::new(&self.next().span, message).with_help("give parts of it a `val`"));
        }
        Ok(())
    }

    fn statements<T>(&mut self, closing: &str, read: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut statements = Vec::new();
        loop {
            while self.take(";") {}
            if self.take(closing) {
                return Ok(statements);
            }
            statements.push(read(self)?);
            let Token { kind, span, starts_line } = self.next();
            match (kind, span.text()) {
                (_, text) if *starts_line || text == ";" || text == closing => {}
                (Kind::Word, text) if !is_among(text, KEYWORDS) && !is_among(text, OTHER_KEYWORDS) => {
                    return Err(beyond_subset(span, format!("the infix call of `{text}`")));
                }
                (_, "=") => return Err(beyond_subset(span, "assignment (`=`)")),
                _ => return Err(self.expected("the end of the statement")),
            }
        }
    }

    /// What follows `(`.
    fn list<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(")") {
            if !items.is_empty() && !self.take(",") {
                return Err(self.expected("`,` or `)`"));
            }
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn definition(&mut self) -> Result<Definition> {
        let is_val = self.take("val");
        if !is_val && !self.take("def") {
            return Err(self.expected("`def` or `val`"));
        }
        let name = self.name("a name")?;
        let parameter = |this: &mut Self| {
            let name = this.name("a parameter")?;
            this.require(":")?;
            Ok((name, this.type_name()?))
        };
        let parameters = if !is_val && self.take("(") { self.list(parameter)? } else { Vec::new() };
        let declared = if self.take(":") { Some(self.type_name()?) } else { None };
        self.require("=")?;
        Ok(Definition { name, is_val, parameters, declared, body: self.expression()? })
    }

    fn type_name(&mut self) -> Result<Type> {
        let name = self.name("a type")?;
        Type::NAMED.into_iter().find(|it| format!("{it:?}") == name.text()).ok_or_else(|| {
            beyond_subset(&name, format!("the type `{}`", name.text()))
                .suggesting(name.text(), Type::NAMED.map(|it| format!("{it:?}")))
        })
    }

    fn expression(&mut self) -> Result<Syntax> {
        let (depth, span) = (self.depth, self.next().span.clone());
        self.descend()?;
        let syntax = if self.take("return") {
            Syntax { form: Form::Return(Box::new(self.expression()?)), span }
        } else if self.take("if") {
            self.require("(")?;
            let condition = Box::new(self.expression()?);
            self.require(")")?;
            let then = Box::new(self.expression()?);
            if self.sees(";") && self.tokens[self.at + 1].span.text() == "else" {
                self.advance();
            }
            let otherwise = if self.take("else") { Some(Box::new(self.expression()?)) } else { None };
            Syntax { form: Form::If(condition, then, otherwise), span }
        } else {
            self.infix(0)?
        };
        self.depth = depth;
        Ok(syntax)
    }

    fn infix(&mut self, level: usize) -> Result<Syntax> {
        let Some(operators) = OPERATORS.get(level) else { return self.prefixed() };
        let depth = self.depth;
        let mut left = self.infix(level + 1)?;
        // At the start of a line, `+` and `-` are signs.
        while operators.iter().any(|it| self.sees(it)) && !(self.next().starts_line && operators[0] == "+") {
            self.descend()?;
            let span = self.advance();
            left = Syntax { form: Form::Operator(vec![left, self.infix(level + 1)?]), span };
        }
        self.depth = depth;
        Ok(left)
    }

    fn prefixed(&mut self) -> Result<Syntax> {
        if !["-", "+", "!"].iter().any(|it| self.sees(it)) {
            return self.path(false);
        }
        let span = self.advance();
        if span.text() == "-" && matches!(self.next().kind, Kind::Number) {
            return self.path(true);
        }
        Ok(Syntax { form: Form::Operator(vec![self.path(false)?]), span })
    }

    fn path(&mut self, negative: bool) -> Result<Syntax> {
        let mut syntax = self.simple(negative)?;
        while self.take(".") {
            self.descend()?;
            let span = self.name("a method")?;
            syntax =
                Syntax { form: Form::Member(Box::new(syntax), self.arguments()?.unwrap_or_default()), span };
        }
        Ok(syntax)
    }

    fn arguments(&mut self) -> Result<Option<Vec<Syntax>>> {
        (!self.next().starts_line && self.take("(")).then(|| self.list(Parser::expression)).transpose()
    }

    fn simple(&mut self, negative: bool) -> Result<Syntax> {
        let Token { kind, span, .. } = self.next().clone();
        let form = match (kind, span.text()) {
            (Kind::Number, _) => number(&self.advance(), negative).map(|(it, ty)| Form::Literal(it, ty))?,
            (Kind::Text(text), _) => {
                self.advance();
                Form::Literal(text.into(), Type::String)
            }
            (_, "true" | "false") => Form::Literal((self.advance().text() == "true").into(), Type::Boolean),
            (_, "(") => {
                self.advance();
                let inner = self.expression()?;
                if self.sees(",") {
                    return Err(beyond_subset(&span, "a tuple"));
                }
                return self.require(")").map(|()| inner);
            }
            (_, "{") => {
                self.advance();
                Form::Block(self.statements("}", Parser::block_statement)?)
            }
            _ => {
                self.name("a value")?;
                Form::Name(self.arguments()?)
            }
        };
        Ok(Syntax { form, span })
    }

    fn block_statement(&mut self) -> Result<Syntax> {
        let span = self.next().span.clone();
        match span.text() {
            "def" => Err(beyond_subset(&span, "a `def` inside a block")),
            "val" => Ok(Syntax { form: Form::Val(Box::new(self.definition()?)), span }),
            _ => self.expression(),
        }
    }
}
