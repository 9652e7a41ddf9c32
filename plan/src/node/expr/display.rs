//! Prints expressions as `explain` shows them: `#2` is a column, and `x0` is a local.

use std::fmt;

use super::{ArrayOp, ColumnPath, Expr, Key, Local, Member};
use crate::value::Value;

impl ArrayOp {
    fn name(&self) -> &'static str {
        match self {
            ArrayOp::Each(_) => "each",
            ArrayOp::Keep(_) => "keep",
            ArrayOp::Sort(..) => "sort",
            ArrayOp::Take(_) => "take",
            ArrayOp::Distinct => "distinct",
            ArrayOp::Fold { .. } => "fold",
            ArrayOp::Summarise(summary, _) => summary.name(),
        }
    }
}

impl Expr {
    fn show(&self, bound: &mut Vec<Local>) -> String {
        let mut parts = Vec::new();
        self.for_each_part(|part, locals| {
            let outer = bound.len();
            bound.extend(locals);
            let names: String = (outer..bound.len()).map(|depth| format!("x{depth} -> ")).collect();
            parts.push(names + &part.show(bound));
            bound.truncate(outer);
        });
        match self {
            Expr::Const(Value::Missing) => "missing".to_owned(),
            Expr::Const(value) => value.excerpt(),
            Expr::Column(column) => format!("#{column}"),
            Expr::Local(local) => {
                format!("x{}", bound.iter().rposition(|it| it == local).unwrap_or(bound.len()))
            }
            Expr::Scalar(_) => "scalar".to_owned(),
            Expr::Get(_, Key::Field(name)) => format!("{}.{}", parts[0], name.escape_debug()),
            Expr::Get(_, Key::Index(index)) => format!("{}[{index}]", parts[0]),
            Expr::Get(_, Key::Presence) => format!("{}?", parts[0]),
            Expr::Array(_) => format!("[{}]", parts.join(", ")),
            Expr::Tuple(_) => format!("tuple({})", parts.join(", ")),
            Expr::Object(members) => {
                let mut parts = parts.into_iter();
                let mut next = || parts.next().unwrap_or_default();
                let members = members.iter().map(|member| match member {
                    Member::Named(name, _) => format!("{}: {}", name.escape_debug(), next()),
                    Member::Computed(..) => format!("({}): {}", next(), next()),
                    Member::Spread(_) => format!("{}.*", next()),
                });
                format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
            }
            Expr::If(_) => format!("({} ? {} : {})", parts[0], parts[1], parts[2]),
            Expr::And(_) => format!("({})", parts.join(" and ")),
            Expr::Or(_) => format!("({})", parts.join(" or ")),
            Expr::OrElse(_) => format!("({})", parts.join(" ?? ")),
            Expr::Call(function, ..)
                if parts.len() == 2 && !function.name().contains(char::is_alphabetic) =>
            {
                format!("({} {} {})", parts[0], function.name(), parts[1])
            }
            Expr::Call(function, ..) => format!("{}({})", function.name(), parts.join(", ")),
            Expr::Let(..) => format!("let({})", parts.join(", ")),
            Expr::Over(_, operation) => {
                match &**operation {
                    ArrayOp::Take(count) => parts.push(count.to_string()),
                    ArrayOp::Sort(_, keys) => {
                        parts[1..]
                            .iter_mut()
                            .zip(keys)
                            .filter(|(_, key)| key.1)
                            .for_each(|(part, _)| *part += " desc");
                    }
                    _ => {}
                }
                format!("{}({})", operation.name(), parts.join(", "))
            }
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.show(&mut Vec::new()))
    }
}

impl fmt::Display for ColumnPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_expr().fmt(f)
    }
}
