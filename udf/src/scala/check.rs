//! Resolves names, infers types, and makes every widening explicit.

use freshet_plan::value::MAX_NESTING;
use freshet_plan::{ScriptFault, Span, Value};

use super::eval::{Program, Routine, Term};
use super::library::{self, Builtin};
use super::parse::{Definition, Form, Syntax};
use super::{Result, Type, beyond_subset};

type Typed = (Term, Type);

/// The routine and the result type of every definition of the blocks, in their order.
pub fn program(blocks: &[Vec<Definition>]) -> Result<(Program, Vec<Type>)> {
    let mut checker = Checker { definitions: Vec::new(), done: Vec::new(), open: Vec::new(), depth: 0 };
    for block in blocks {
        refuse_repeats(block.iter().map(|it| &it.name))?;
        let visible = checker.definitions.len() + block.len();
        checker.definitions.extend(block.iter().map(|it| (it, visible)));
    }
    checker.done.resize_with(checker.definitions.len(), || None);
    (0..checker.done.len()).try_for_each(|position| checker.define(position).map(drop))?;
    let (routines, results) = checker.done.into_iter().flatten().unzip();
    Ok((Program(routines), results))
}

fn refuse_repeats<'a>(names: impl Iterator<Item = &'a Span>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    let again = names.into_iter().find(|name| !seen.insert(name.text()));
    again.map_or(Ok(()), |name| {
        Err(ScriptFault::new(name, format!("`{}` is defined twice", name.text()))
            .with_help("rename one of them"))
    })
}

struct Checker<'a> {
    /// Each with how many of the definitions it sees.
    definitions: Vec<(&'a Definition, usize)>,
    done: Vec<Option<(Routine, Type)>>,
    /// The definitions being checked.
    open: Vec<usize>,
    depth: usize,
}

/// What the body of one definition sees.
struct Scope<'a> {
    position: usize,
    /// Each has the slot of its position.
    locals: Vec<(&'a str, Type)>,
    slots: usize,
}

impl<'a> Checker<'a> {
    fn define(&mut self, position: usize) -> Result<Type> {
        if let Some((_, ty)) = &self.done[position] {
            return Ok(*ty);
        }
        let definition = self.definitions[position].0;
        let name = &definition.name;
        if self.open.contains(&position) || self.depth > 2 * MAX_NESTING {
            return Err(ScriptFault::new(name, format!("`{}` needs a result type", name.text())).with_help(
                "that of a recursive function cannot be inferred: write `def f(n: Int): Int = …`",
            ));
        }
        refuse_repeats(definition.parameters.iter().map(|(name, _)| name))?;
        let locals: Vec<_> = definition.parameters.iter().map(|(name, ty)| (name.text(), *ty)).collect();
        let mut scope = Scope { position, slots: locals.len(), locals };
        self.open.push(position);
        let (body, ty) = self.body(definition, &mut scope)?;
        self.open.pop();
        let routine = Routine { body, slots: scope.slots, kept: definition.is_val.then(Default::default) };
        self.done[position] = Some((routine, ty));
        Ok(ty)
    }

    fn body(&mut self, definition: &'a Definition, scope: &mut Scope<'a>) -> Result<Typed> {
        let (term, ty) = self.term(&definition.body, scope)?;
        match definition.declared {
            Some(declared) => Ok((widened((term, ty), declared, last_part(&definition.body))?, declared)),
            None if Type::NAMED.contains(&ty) => Ok((term, ty)),
            None => Err(no_value(&definition.name)),
        }
    }

    fn term(&mut self, syntax: &'a Syntax, scope: &mut Scope<'a>) -> Result<Typed> {
        self.depth += 1;
        let typed = self.form(syntax, scope);
        self.depth -= 1;
        typed
    }

    fn terms(&mut self, all: &'a [Syntax], scope: &mut Scope<'a>) -> Result<Vec<Typed>> {
        all.iter().map(|it| self.term(it, scope)).collect()
    }

    fn form(&mut self, Syntax { form, span }: &'a Syntax, scope: &mut Scope<'a>) -> Result<Typed> {
        match form {
            Form::Literal(value, ty) => Ok((Term::Const(value.clone()), *ty)),
            Form::Name(arguments) => self.name(span, arguments.as_deref(), scope),
            Form::Member(owner, arguments) => self.member(owner, span, arguments, scope),
            Form::Operator(operands) => operator(span, self.terms(operands, scope)?),
            Form::If(condition, then, otherwise) => {
                let condition = widened(self.term(condition, scope)?, Type::Boolean, &condition.span)?;
                let then = self.term(then, scope)?;
                let otherwise = otherwise.as_ref().map(|it| self.term(it, scope)).transpose()?;
                let otherwise = otherwise.unwrap_or((Term::Const(Value::Null), Type::Unit));
                let ty = match (then.1, otherwise.1) {
                    (Type::Nothing, only) | (only, Type::Nothing) => only,
                    (a, b) if a == b || a.max(b).is_number() => a.max(b),
                    _ => Type::Unit,
                };
                let branches = [condition, widened(then, ty, span)?, widened(otherwise, ty, span)?];
                Ok((Term::If(Box::new(branches)), ty))
            }
            Form::Return(value) => {
                let definition = self.definitions[scope.position].0;
                let declared = definition.declared.filter(|_| !definition.is_val).ok_or_else(|| {
                    ScriptFault::new(span, "`return` needs a function with a result type")
                        .with_help("write it as in `def f(n: Int): Int = …`")
                })?;
                let value = widened(self.term(value, scope)?, declared, &value.span)?;
                Ok((Term::Return(Box::new(value)), Type::Nothing))
            }
            Form::Block(statements) => {
                let name =
                    |it: &'a Syntax| if let Form::Val(val) = &it.form { Some(&val.name) } else { None };
                refuse_repeats(statements.iter().filter_map(name))?;
                let outer = scope.locals.len();
                let (terms, types): (_, Vec<_>) = self.terms(statements, scope)?.into_iter().unzip();
                scope.locals.truncate(outer);
                Ok((Term::Block(terms), types.last().copied().unwrap_or(Type::Unit)))
            }
            Form::Val(definition) => {
                let (value, ty) = self.body(definition, scope)?;
                scope.locals.push((definition.name.text(), ty));
                scope.slots = scope.slots.max(scope.locals.len());
                Ok((Term::Set(scope.locals.len() - 1, Box::new(value)), Type::Unit))
            }
        }
    }

    fn name(&mut self, name: &Span, arguments: Option<&'a [Syntax]>, scope: &mut Scope<'a>) -> Result<Typed> {
        let text = name.text();
        let applied = || beyond_subset(name, format!("applying the value `{text}` to arguments"));
        if let Some(slot) = scope.locals.iter().rposition(|(local, _)| *local == text) {
            return if arguments.is_some() {
                Err(applied())
            } else {
                Ok((Term::Get(slot), scope.locals[slot].1))
            };
        }
        let visible = &self.definitions[..self.definitions[scope.position].1];
        let position = visible.iter().rposition(|(it, _)| it.name.text() == text).ok_or_else(|| {
            let known =
                visible.iter().map(|(it, _)| it.name.text()).chain(scope.locals.iter().map(|it| it.0));
            beyond_subset(name, format!("`{text}` is not defined, and"))
                .suggesting(text, known.chain(["Math"]))
        })?;
        let definition = self.definitions[position].0;
        if definition.is_val && arguments.is_some() {
            return Err(applied());
        }
        let parameters: Vec<_> = definition.parameters.iter().map(|(_, ty)| *ty).collect();
        let arguments = fitted(name, self.terms(arguments.unwrap_or_default(), scope)?, &parameters)?;
        Ok((Term::Call(position, arguments), definition.declared.map_or_else(|| self.define(position), Ok)?))
    }

    fn member(
        &mut self,
        owner: &'a Syntax,
        name: &Span,
        arguments: &'a [Syntax],
        scope: &mut Scope<'a>,
    ) -> Result<Typed> {
        let (text, owner_name) = (name.text(), owner.span.text());
        let is_math = matches!((&owner.form, owner_name), (Form::Name(None), "Math" | "math"))
            && scope.locals.iter().all(|(local, _)| *local != owner_name);
        let mut values = if is_math { Vec::new() } else { vec![self.term(owner, scope)?] };
        values.extend(self.terms(arguments, scope)?);
        let types: Vec<_> = values.iter().map(|it| it.1).collect();
        let builtin = match is_math {
            true => library::math(text, &types).ok_or_else(|| {
                beyond_subset(name, format!("`{owner_name}.{text}`"))
                    .suggesting(text, library::MATH.split(' '))
            }),
            false => library::method(text, &types).ok_or_else(|| {
                beyond_subset(name, format!("the method `{text}` of {:?}", types[0]))
                    .suggesting(text, library::METHODS.split(' ').filter(|it| *it != text))
            }),
        };
        apply(name, builtin?, values)
    }
}

fn operator(sign: &Span, operands: Vec<Typed>) -> Result<Typed> {
    let types: Vec<_> = operands.iter().map(|it| it.1).collect();
    if matches!(sign.text(), "&&" | "||") {
        let mut parts = fitted(sign, operands, &[Type::Boolean; 2])?;
        let is_or = sign.text() == "||";
        let (decided, right, left) = (Term::Const(is_or.into()), parts.remove(1), parts.remove(0));
        let branches = if is_or { [left, decided, right] } else { [left, right, decided] };
        return Ok((Term::If(Box::new(branches)), Type::Boolean));
    }
    let builtin = library::operator(sign.text(), &types).ok_or_else(|| {
        ScriptFault::new(sign, format!("`{}` does not apply to {}", sign.text(), listed(&types)))
            .with_help("convert with `.toInt`, `.toDouble` or `.toString`")
    })?;
    apply(sign, builtin, operands)
}

fn apply(name: &Span, Builtin { parameters, result, body }: Builtin, arguments: Vec<Typed>) -> Result<Typed> {
    Ok((Term::Apply(body, fitted(name, arguments, &parameters)?), result))
}

fn listed(types: &[Type]) -> String {
    format!("({})", types.iter().map(|it| format!("{it:?}")).collect::<Vec<_>>().join(", "))
}

fn fitted(name: &Span, arguments: Vec<Typed>, parameters: &[Type]) -> Result<Vec<Term>> {
    let given: Vec<_> = arguments.iter().map(|it| it.1).collect();
    let terms = arguments.into_iter().zip(parameters).map(|(it, ty)| widened(it, *ty, name).ok());
    terms.collect::<Option<_>>().filter(|_| given.len() == parameters.len()).ok_or_else(|| {
        let (wanted, given) = (listed(parameters), listed(&given));
        ScriptFault::new(name, format!("`{}` takes {wanted}, but is given {given}", name.text()))
    })
}

fn widened((term, ty): Typed, wanted: Type, span: &Span) -> Result<Term> {
    match ty {
        _ if ty == wanted || ty == Type::Nothing || wanted == Type::Unit => Ok(term),
        _ if ty < wanted && wanted.is_number() => Ok(Term::Apply(library::conversion(wanted), vec![term])),
        Type::Unit => Err(no_value(span)),
        _ => Err(ScriptFault::new(span, format!("`{}` gives {ty:?}, but {wanted:?} is needed", span.text()))
            .with_help(format!("convert it with `.to{wanted:?}`"))),
    }
}

fn no_value(span: &Span) -> ScriptFault {
    ScriptFault::new(span, format!("`{}` gives no value of one type", span.text()))
        .with_help("an `if` needs an `else` of the same type, and a block ends with an expression")
}

/// What gives a body its value.
fn last_part(syntax: &Syntax) -> &Span {
    match &syntax.form {
        Form::Block(statements) => statements.last().map_or(&syntax.span, last_part),
        _ => &syntax.span,
    }
}
