//! Reads expressions. IN and CASE become the comparisons and choices that they stand for.

use freshet_plan::value::BigDecimal;
use freshet_plan::{Span, Value};

use super::schema::data_type;
use super::{Rule, Tree};
use crate::pig::Result;
use crate::pig::syntax::{Column, Expression, Item, Kind, Word};
use crate::pig::types::Type;

/// A range of fields is spelled out, so its bounds must be of a sensible size.
const MAX_POSITION: usize = 100_000;

/// Adding to a decimal spells out all the zeros of its exponent.
const MAX_SCALE: u64 = 100_000;

pub(super) fn item(tree: &Tree) -> Result<Item> {
    let tree = tree.first();
    if tree.rule() == Rule::expression {
        return Ok(Item::One(expression(&tree)?));
    }
    let bound = |rule| tree.optional(rule, |bound| column(&bound.first()));
    Ok(Item::Range(bound(Rule::first)?, bound(Rule::last)?, tree.span()))
}

pub(super) fn column(tree: &Tree) -> Result<Column> {
    let tree = tree.first();
    let Some(digits) = tree.text().strip_prefix('$') else { return Ok(Column::Named(tree.word())) };
    let position = digits.parse().ok().filter(|position| *position <= MAX_POSITION);
    let position = position
        .ok_or_else(|| tree.fault(format!("`${digits}` is above the last position, `${MAX_POSITION}`")))?;
    Ok(Column::At(position, tree.span()))
}

pub(super) fn expression(tree: &Tree) -> Result<Expression> {
    let span = tree.span();
    let named = |name: &str| Word { text: name.to_owned(), span: span.clone() };
    let kind = match tree.rule() {
        Rule::expression => {
            let mut parts = tree.each(Rule::disjunction, expression)?;
            let otherwise = parts.pop().expect("an expression has a part");
            return choices(parts, otherwise, &span);
        }
        Rule::disjunction => return joined(tree.each(Rule::conjunction, expression)?, Kind::Or, span),
        Rule::conjunction => return joined(tree.each(Rule::negation, expression)?, Kind::And, span),
        Rule::negation => {
            let test = test(&tree.the(Rule::test))?;
            return tree.all(Rule::NOT).try_fold(test, |inner, _| Kind::Not(inner).at(span.clone()));
        }
        Rule::sum | Rule::product => return arithmetic(tree),
        Rule::operand => return operand(tree),
        Rule::case => return case(tree),
        Rule::number => number(tree, "")?,
        Rule::string => Kind::Literal(tree.string()?.text.into(), Type::Chararray),
        Rule::NULL => Kind::Literal(Value::Null, Type::Unstated),
        Rule::TRUE | Rule::FALSE => Kind::Literal((tree.rule() == Rule::TRUE).into(), Type::Boolean),
        Rule::column => Kind::Column(column(tree)?),
        Rule::tuple => {
            let items = tree.each(Rule::item, item)?;
            if let [Item::One(only)] = &items[..] {
                return Ok(only.clone());
            }
            Kind::Tuple(items)
        }
        Rule::bag => Kind::Call(named("TOBAG"), tree.each(Rule::item, item)?),
        Rule::map => {
            let mut items = tree.each(Rule::item, item)?;
            for part in tree.all(Rule::entry).flat_map(|entry| entry.parts()) {
                items.push(Item::One(expression(&part)?));
            }
            Kind::Call(named("TOMAP"), items)
        }
        Rule::call => Kind::Call(tree.first().word(), tree.each(Rule::item, item)?),
        other => unreachable!("{other:?} is no expression"),
    };
    kind.at(span)
}

fn joined(mut parts: Vec<Expression>, kind: fn(Vec<Expression>) -> Kind, span: Span) -> Result<Expression> {
    if parts.len() == 1 { Ok(parts.remove(0)) } else { kind(parts).at(span) }
}

/// Nested choices, from conditions and values in turn.
fn choices(parts: Vec<Expression>, otherwise: Expression, span: &Span) -> Result<Expression> {
    parts.chunks(2).try_rfold(otherwise, |otherwise, pair| {
        Kind::Choose([pair[0].clone(), pair[1].clone(), otherwise]).at(span.clone())
    })
}

fn equals(subject: &Expression, value: Expression) -> Result<Expression> {
    let span = value.span.clone();
    Kind::Compare(Word { text: "==".to_owned(), span: span.clone() }, subject.clone(), value).at(span)
}

fn test(tree: &Tree) -> Result<Expression> {
    let mut operands = tree.each(Rule::sum, expression)?;
    let subject = operands.remove(0);
    let test = if let Some(comparator) = tree.find(Rule::comparator) {
        let written = comparator.text().to_uppercase();
        let words = [("EQ", "=="), ("NEQ", "!="), ("LT", "<"), ("LTE", "<="), ("GT", ">"), ("GTE", ">=")];
        let text =
            words.iter().find(|(word, _)| *word == written).map_or(written, |(_, sign)| sign.to_string());
        Kind::Compare(Word { text, span: comparator.span() }, subject, operands.remove(0)).at(tree.span())?
    } else if tree.has(Rule::IS) {
        Kind::IsNull(subject).at(tree.span())?
    } else if tree.has(Rule::IN) {
        let tests = operands.into_iter().map(|value| equals(&subject, value)).collect::<Result<_>>()?;
        joined(tests, Kind::Or, tree.span())?
    } else {
        subject
    };
    if tree.has(Rule::NOT) { Kind::Not(test).at(tree.span()) } else { Ok(test) }
}

fn arithmetic(tree: &Tree) -> Result<Expression> {
    let mut parts = tree.parts().skip(1);
    let mut left = expression(&tree.first())?;
    while let (Some(operator), Some(right)) = (parts.next(), parts.next()) {
        let span = left.span.through(&right.span());
        left = Kind::Arithmetic(operator.word(), left, expression(&right)?).at(span)?;
    }
    Ok(left)
}

fn operand(tree: &Tree) -> Result<Expression> {
    let is_prefix = |part: &Tree| matches!(part.rule(), Rule::minus | Rule::cast);
    let (mut prefixes, rest): (Vec<_>, Vec<_>) = tree.parts().partition(is_prefix);
    // The sign belongs to the number, since the smallest int has no positive twin.
    let mut value = match prefixes.pop_if(|last| last.rule() == Rule::minus && rest[0].rule() == Rule::number)
    {
        Some(minus) => number(&rest[0], "-")?.at(minus.span().through(&rest[0].span()))?,
        None => expression(&rest[0])?,
    };
    for suffix in &rest[1..] {
        let span = value.span.through(&suffix.span());
        value = match suffix.rule() {
            Rule::lookup => Kind::Lookup(value, suffix.first().string()?),
            _ => Kind::Project(value, suffix.each(Rule::column, column)?),
        }
        .at(span)?;
    }
    prefixes.iter().try_rfold(value, |value, prefix| {
        let span = prefix.span().through(&value.span);
        match prefix.optional(Rule::data_type, data_type)? {
            Some(ty) => Kind::Cast(ty, value).at(span),
            None => Kind::Negate(value).at(span),
        }
    })
}

fn case(tree: &Tree) -> Result<Expression> {
    let subject = tree.optional(Rule::subject, |subject| expression(&subject.first()))?;
    let mut parts = Vec::new();
    for when in tree.all(Rule::when) {
        let mut pair = when.each(Rule::expression, expression)?;
        if let Some(subject) = &subject {
            pair[0] = equals(subject, pair[0].clone())?;
        }
        parts.extend(pair);
    }
    let null = Kind::Literal(Value::Null, Type::Unstated).at(tree.span())?;
    choices(parts, tree.optional(Rule::expression, expression)?.unwrap_or(null), &tree.span())
}

fn number(tree: &Tree, sign: &str) -> Result<Kind> {
    let written = format!("{sign}{}", tree.text());
    let (digits, suffix) = written.split_at(written.trim_end_matches(char::is_alphabetic).len());
    let whole = tree.text().trim_end_matches(char::is_alphabetic).bytes().all(|it| it.is_ascii_digit());
    let big = || {
        digits
            .parse::<BigDecimal>()
            .ok()
            .filter(|it| it.fractional_digit_count().unsigned_abs() <= MAX_SCALE)
            .map(Value::from)
    };
    let (value, ty) = match (suffix.to_uppercase().as_str(), whole) {
        ("", true) => (digits.parse::<i32>().ok().map(|int| Value::Int(int.into())), Type::Int),
        ("L", true) => (digits.parse().ok().map(Value::Int), Type::Long),
        ("", false) => (digits.parse().ok().map(Value::double), Type::Double),
        ("F", _) => (digits.parse().ok().map(Value::Float), Type::Float),
        ("BI", true) => (big(), Type::Biginteger),
        ("BD", _) => (big(), Type::Bigdecimal),
        _ => return Err(tree.fault(format!("`{written}` is not a number"))),
    };
    let Some(value) = value else {
        let fault = tree.fault(format!("`{written}` is not {}", ty.described()));
        return Err(if matches!(ty, Type::Int) {
            fault.with_help(format!("a long is written `{written}L`"))
        } else {
            fault
        });
    };
    Ok(Kind::Literal(value, ty))
}
