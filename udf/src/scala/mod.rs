use freshet_plan::user_code::UserFunction;
use freshet_plan::{ScriptFault, Span};

pub fn functions(texts: &[Span]) -> Result<Vec<UserFunction>, ScriptFault> {
    Err(ScriptFault::new(&texts[0], "Scala is not supported").with_help("write the functions in Python"))
}
