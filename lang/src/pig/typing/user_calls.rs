//! Calls of the user's functions: which overload is meant, how arguments convert, and the type of the result.

use freshet_plan::user_code::{Returns, UserFunction};
use freshet_plan::{Expr, Fault, Function, ScriptFault, Span, Value};

use super::{Scope, Typed, short_name};
use crate::pig::Result;
use crate::pig::parse::result_schema;
use crate::pig::syntax::{Item, Using, Word};
use crate::pig::types::{self, Field, Type};
use crate::pig::user_code::{Callable, Language};

impl Scope<'_> {
    /// The call, if the name is that of a user's function.
    pub(super) fn user_call(&self, written: &Word, items: &[Item]) -> Result<Option<Typed>> {
        let (defined, span) = (self.definitions.functions.get(&written.text), &written.span);
        let name = &defined.map_or(written, |defined| &defined.name).text;
        let callable = match (defined, short_name(name).strip_prefix("InvokeFor")) {
            (Some(defined), Some(result @ ("String" | "Int" | "Long" | "Float" | "Double"))) => {
                self.invoker(defined, result)?
            }
            _ => {
                let Some(callable) = self.definitions.user_code.find(name, span)? else { return Ok(None) };
                if let Some(option) = defined.and_then(|defined| defined.arguments.first()) {
                    return Err(ScriptFault::new(&option.span, format!("`{name}` takes no options"))
                        .with_help("pass the value as an argument of each call"));
                }
                callable
            }
        };
        let arguments = self.arguments(name, items, Some("pass them as one tuple: `TOTUPLE(*)`"))?;
        let chosen = choose(&callable, &arguments, span)?;
        let result = result_of(chosen, &arguments, span)?;
        let mut exprs = Vec::new();
        for (position, argument) in arguments.into_iter().enumerate() {
            let wanted = parameter(chosen, position);
            let converts =
                argument.ty().is_open() || (callable.language != Language::Python && !wanted.is_complex());
            exprs.push(if converts { self.library.convert(argument, &wanted, span)? } else { argument }.expr);
        }
        let mut call = Expr::call(&chosen.function, exprs, span)?;
        if callable.language == Language::Python && matches!(result.ty, Type::Int | Type::Long) {
            call = Expr::call(&within_range(&result.ty), vec![call], span)?;
        }
        let call = Typed::new(call, Type::Bytearray);
        Ok(Some(self.library.cast(call, &result.ty, span)?.named(result.name)))
    }

    /// `InvokeForString('java.net.URLDecoder.decode', 'String String')` and its kin.
    fn invoker(&self, Using { name, arguments }: &Using, result: &str) -> Result<Callable> {
        let pig_type = |java: &str| match java.to_lowercase().as_str() {
            "string" => "chararray".to_owned(),
            array if array.ends_with("[]") => "bag".to_owned(),
            other => other.to_owned(),
        };
        let (method, parameters) = match &arguments[..] {
            [method] => (method, ""),
            [method, parameters] => (method, parameters.text.as_str()),
            [method, parameters, is_static]
                if ["true", "static"].contains(&&*is_static.text.to_lowercase()) =>
            {
                (method, parameters.text.as_str())
            }
            _ => {
                let message =
                    format!("`{}` takes a static method and the types of its parameters", name.text);
                return Err(ScriptFault::new(&name.span, message)
                    .with_help("write it as in `InvokeForString('java.lang.Long.toHexString', 'long')`"));
            }
        };
        let mut callable = self.definitions.user_code.java(&method.text, &method.span)?;
        let wanted: Vec<_> = parameters.split_whitespace().map(pig_type).collect();
        callable.overloads.retain(|it| it.parameters == wanted);
        callable.overloads.iter_mut().for_each(|it| it.result = Returns::Schema(pig_type(result)));
        if callable.overloads.is_empty() {
            return Err(ScriptFault::new(&method.span, format!("no `{}` takes `{parameters}`", method.text)));
        }
        Ok(callable)
    }
}

/// Python's integers have no bounds, and a cast would wrap them around without a word.
fn within_range(ty: &Type) -> Function {
    let (name, is_int) = (ty.name(), matches!(ty, Type::Int));
    Function::new(format!("({name} result)"), 1..=1, "The result, if it is in range", move |it| {
        let overflows = match it[0] {
            Value::Int(long) => is_int && i32::try_from(*long).is_err(),
            Value::Decimal(decimal) => decimal.abs() > i64::MAX,
            _ => false,
        };
        match overflows {
            true => {
                Err(Fault::new(format!("a function's result is too large for {name}")).with_example(it[0]))
            }
            false => Ok(it[0].clone()),
        }
    })
}

fn parameter(function: &UserFunction, position: usize) -> Type {
    match function.parameters.get(position).map(String::as_str) {
        Some("bag") => Type::Bag(None, None),
        Some("map[]") => Type::map(Type::Bytearray),
        name => name.and_then(Type::simple).unwrap_or(Type::Bytearray),
    }
}

/// How far the argument is from the parameter's type, if it converts to that.
fn distance(given: &Type, wanted: &Type) -> Option<u8> {
    match (given.number_rank(), wanted.number_rank()) {
        _ if given.name() == wanted.name() => Some(0),
        (Some(given), Some(wanted)) => wanted.checked_sub(given),
        _ if wanted.is_open() => Some(10),
        // Java takes either as a list.
        _ if matches!((given, wanted), (Type::Tuple(_), Type::Bag(..))) => Some(1),
        // Bytes are best read as text, and else as the number that loses least.
        _ if given.is_open() => Some(match wanted {
            Type::Chararray => 1,
            Type::Double => 2,
            Type::Long => 3,
            _ => 4,
        }),
        _ => None,
    }
}

fn choose<'c>(callable: &'c Callable, arguments: &[Typed], span: &Span) -> Result<&'c UserFunction> {
    let first = &callable.overloads[0];
    let miscounted = callable.overloads.len() == 1 && !first.function.arity().contains(&arguments.len());
    if callable.language == Language::Python || miscounted {
        return Ok(first);
    }
    let total = |function: &UserFunction| {
        let each = arguments.iter().enumerate().map(|(at, it)| distance(it.ty(), &parameter(function, at)));
        let total: Option<usize> = each.map(|it| it.map(usize::from)).sum();
        total.filter(|_| function.function.arity().contains(&arguments.len()))
    };
    let fitting = callable.overloads.iter().filter_map(|it| Some((total(it)?, it)));
    fitting.min_by_key(|(total, _)| *total).map(|(_, it)| it).ok_or_else(|| {
        let given = arguments.iter().map(|it| it.ty().name()).collect::<Vec<_>>().join(", ");
        let wanted = callable.overloads.iter().map(|it| format!("({})", it.parameters.join(", ")));
        let wanted = wanted.collect::<Vec<_>>().join(" or ");
        ScriptFault::new(span, format!("`{}` takes {wanted}, but is given ({given})", span.text()))
            .with_help("cast the arguments, as in `(int)x`")
    })
}

fn result_of(function: &UserFunction, arguments: &[Typed], span: &Span) -> Result<Field> {
    let fault =
        |problem: String| ScriptFault::new(span, format!("the schema of `{}` {problem}", span.text()));
    let text = match &function.result {
        Returns::Schema(text) => text.clone(),
        Returns::SchemaBy(compute) => {
            let described = |it: &Typed| Value::from(types::list(std::slice::from_ref(&it.field)));
            let fields: Vec<_> = arguments.iter().map(described).collect();
            let schema = compute.body().call(&fields.iter().collect::<Vec<_>>());
            let schema = schema.map_err(|it| fault(format!("is unknown: {}", it.cause())))?;
            schema.as_str().unwrap_or("bytearray").to_owned()
        }
    };
    let fields = result_schema(&text).map_err(|problem| {
        fault(format!("is `{text}`, which is malformed: {problem}")).with_help("write it as in `total:long`")
    })?;
    Ok(if let [only] = &fields[..] { only.clone() } else { Field::unnamed(Type::Tuple(Some(fields))) })
}
