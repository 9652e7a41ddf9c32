//! What a script brings in of other languages: embedded code, registered files, and commands.

pub mod records;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use freshet_plan::user_code::{Code, Dialect, ShellCommand, UserFunction};
use freshet_plan::{Host, Script, ScriptFault, Span};

use super::syntax::Word;
use super::{Result, unsupported};

const PYTHON_ENGINES: [&str; 5] = [
    "jython",
    "python",
    "streaming_python",
    "org.apache.pig.scripting.jython.JythonScriptEngine",
    "org.apache.pig.scripting.streaming.python.PythonScriptEngine",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    Scala,
    Java,
}

/// The functions of one name: several only for Java's overloads.
#[derive(Clone)]
pub struct Callable {
    pub language: Language,
    pub overloads: Vec<UserFunction>,
}

pub struct UserCode<'a> {
    host: &'a dyn Host,
    /// By the names that the script calls them.
    functions: RefCell<HashMap<String, Callable>>,
    /// The Python files whose namespace no call has named yet, so that no runtime is needed for them.
    waiting: RefCell<Vec<(String, Span, Span)>>,
    scala: Vec<Span>,
    jars: Vec<String>,
    pub commands: HashMap<String, ShellCommand>,
}

impl<'a> UserCode<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        let (functions, waiting, scala, jars, commands) = Default::default();
        UserCode { host, functions, waiting, scala, jars, commands }
    }

    pub fn embed(&mut self, code: &Span) -> Result<()> {
        let text = code.text();
        match text.strip_prefix("python").filter(|rest| rest.starts_with(char::is_whitespace)) {
            Some(rest) => {
                let rest = code.part(text.len() - rest.len()..text.len());
                self.add_python("", &rest, &code.part(0.."python".len()))
            }
            None => self.add_scala("", code),
        }
    }

    pub fn register(&mut self, path: &Word, language: Option<&Word>, namespace: Option<&Word>) -> Result<()> {
        let file = path.text.strip_prefix("file://").unwrap_or(&path.text);
        let ending = Path::new(file).extension().and_then(|it| it.to_str()).unwrap_or_default();
        let prefix = namespace.map(|name| format!("{}.", name.text)).unwrap_or_default();
        let is_python = |name: &str| PYTHON_ENGINES.iter().any(|it| it.eq_ignore_ascii_case(name));
        match (language, ending) {
            (None, "scala") => self.add_scala("", &self.read(file, &path.span)?),
            (None, "py") => self.add_python("", &self.read(file, &path.span)?, &path.span),
            (None, _) => {
                self.jars.push(file.to_owned());
                Ok(())
            }
            (Some(name), _) if name.text.eq_ignore_ascii_case("scala") => {
                self.add_scala(&prefix, &self.read(file, &path.span)?)
            }
            (Some(name), _) if !is_python(&name.text) => {
                Err(unsupported(&name.span, format!("the language `{}`", name.text))
                    .with_help("write the functions in Python and register them `USING python`")
                    .suggesting(&name.text, &PYTHON_ENGINES[..3]))
            }
            _ if prefix.is_empty() => self.add_python("", &self.read(file, &path.span)?, &path.span),
            _ => {
                let code = self.read(file, &path.span)?;
                self.waiting.get_mut().push((prefix, code, path.span.clone()));
                Ok(())
            }
        }
    }

    /// Looks in the working folder, then beside the script.
    fn read(&self, file: &str, span: &Span) -> Result<Span> {
        let read = |file: &Path| {
            self.host.read_text(file).map(|text| Script { name: file.display().to_string(), text })
        };
        let beside = Path::new(span.file()).with_file_name("").join(file);
        let script = read(Path::new(file))
            .or_else(|message| read(&beside).map_err(|_| ScriptFault::new(span, message)))?;
        Ok(Span::whole(script))
    }

    fn add_python(&self, prefix: &str, code: &Span, at: &Span) -> Result<()> {
        self.add(prefix, Language::Python, self.host.functions(Code::Python(code, Dialect::Pig), at)?);
        Ok(())
    }

    fn add_scala(&mut self, prefix: &str, code: &Span) -> Result<()> {
        self.scala.push(code.clone());
        self.add(prefix, Language::Scala, self.host.functions(Code::Scala(&self.scala), code)?);
        Ok(())
    }

    fn add(&self, prefix: &str, language: Language, functions: Vec<UserFunction>) {
        self.functions.borrow_mut().extend(functions.into_iter().map(|it| {
            (format!("{prefix}{}", it.function.name()), Callable { language, overloads: vec![it] })
        }));
    }

    /// The user's function of that name. None leaves the name to the built-in functions.
    pub fn find(&self, name: &str, span: &Span) -> Result<Option<Callable>> {
        let due: Vec<_> = self.waiting.borrow_mut().extract_if(.., |it| name.starts_with(&it.0)).collect();
        due.iter().try_for_each(|(prefix, code, at)| self.add_python(prefix, code, at))?;
        if let Some(known) = self.functions.borrow().get(name) {
            return Ok(Some(known.clone()));
        }
        if let Some(function) = self.host.package_function(name) {
            // As in Python, it takes its arguments as they are.
            return Ok(Some(Callable { language: Language::Python, overloads: vec![function] }));
        }
        let Some((first, _)) = name.split_once('.') else { return Ok(None) };
        let in_namespace = |(known, it): (&String, &Callable)| {
            it.language != Language::Java && known.split_once('.').is_some_and(|(own, _)| own == first)
        };
        if !due.is_empty() || self.functions.borrow().iter().any(in_namespace) {
            return Err(ScriptFault::new(span, format!("there is no function `{name}`"))
                .suggesting(name, self.names()));
        }
        if name.starts_with("org.apache.pig.") || (self.jars.is_empty() && first != "java") {
            return Ok(None);
        }
        self.java(name, span).map(Some)
    }

    /// A static method of the registered jars or of Java's own library.
    pub fn java(&self, method: &str, span: &Span) -> Result<Callable> {
        if let Some(known) = self.functions.borrow().get(method) {
            return Ok(known.clone());
        }
        let code = Code::Java { method, class_path: &self.jars, dialect: Dialect::Pig };
        let callable = Callable { language: Language::Java, overloads: self.host.functions(code, span)? };
        self.functions.borrow_mut().insert(method.to_owned(), callable.clone());
        Ok(callable)
    }

    pub fn names(&self) -> Vec<String> {
        self.functions.borrow().keys().cloned().collect()
    }
}
