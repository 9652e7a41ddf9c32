//! CUBE: a GROUP in which each row counts once for each combination of dimensions, with null for "all".

use freshet_plan::{Expr, Grouped, Node, ScriptFault, Span, builtins};

use super::Compiler;
use super::keyed::group_field;
use crate::pig::relation::Relation;
use crate::pig::syntax::Dimensions;
use crate::pig::types::Type;
use crate::pig::typing::{Fields, Typed, unzip};
use crate::pig::{Result, unsupported};

/// Each dimension of a cube doubles the copies of each row.
const MAX_COMBINATIONS: usize = 1 << 16;

impl Compiler<'_> {
    pub(super) fn cube(&self, input: &Relation, clauses: &[Dimensions], span: &Span) -> Result<Relation> {
        let Fields::Known(fields) = Fields::of_relation(input) else {
            return Err(unsupported(span, "`CUBE` of a relation whose schema is unknown")
                .with_help("name its fields with AS"));
        };
        let mut dimensions = Vec::new();
        // For each combination, which dimensions it keeps.
        let mut combinations = vec![Vec::new()];
        for clause in clauses {
            let keys = self.scope(input).keys(&clause.items)?;
            for count in if clause.rollup { vec![keys.len()] } else { vec![1; keys.len()] } {
                if combinations.len() * (count + 1) > MAX_COMBINATIONS {
                    return Err(ScriptFault::new(
                        span,
                        format!("this `CUBE` has more than {MAX_COMBINATIONS} combinations"),
                    ));
                }
                let extended = |before: Vec<bool>| {
                    (0..=count).map(move |kept| {
                        before.iter().copied().chain((0..count).map(|at| at < kept)).collect()
                    })
                };
                combinations = combinations.into_iter().flat_map(extended).collect();
            }
            dimensions.extend(keys);
        }
        let is_dimension = |field: &Typed| {
            dimensions.iter().any(
                |it: &Typed| matches!((&it.expr, &field.expr), (Expr::Column(a), Expr::Column(b)) if a == b),
            )
        };
        let (others, other_fields) = unzip(fields.into_iter().filter(|field| !is_dimension(field)).collect());
        let dimensions =
            dimensions.into_iter().map(|it| self.without_null(it, span)).collect::<Result<_>>()?;
        let (values, key_fields) = unzip(dimensions);

        let (count, width) = (values.len(), values.len() + others.len());
        let key = |kept: &Vec<bool>| {
            Expr::Tuple((0..count).map(|at| if kept[at] { Expr::Column(at) } else { Expr::NULL }).collect())
        };
        let copies = input
            .node
            .project([values, others].concat())
            .extend(vec![Expr::Array(combinations.iter().map(key).collect())]);
        let keys: Vec<_> = (0..count).map(|at| Expr::Column(width).index(at as i64)).collect();
        let item = Expr::Tuple([keys.clone(), Expr::columns(count..width)].concat());
        let groups = Node::group(vec![Grouped { node: copies.unnest(width, false), keys, item }]);

        let bag = Typed::new(Expr::Column(count), Type::bag([&key_fields[..], &other_fields[..]].concat()));
        let fields = vec![group_field(&key_fields), bag.named(Some("cube".to_owned())).never_null_if(true)];
        Ok(Fields::Known(fields).of_each(&Relation::unordered(groups, None)))
    }

    /// Null stands for "all", so one in the data becomes the text `unknown`, which only text can hold.
    fn without_null(&self, dimension: Typed, span: &Span) -> Result<Typed> {
        let present = builtins::not_null(dimension.expr.clone());
        let present = if matches!(dimension.ty(), Type::Chararray | Type::Bytearray) {
            present
        } else {
            let complaint = Expr::constant("a dimension of CUBE that is not a chararray is null");
            self.library().call("(assert)", vec![present, complaint], span)?
        };
        let expr = Expr::choose(present, dimension.expr, Expr::constant("unknown"));
        Ok(Typed { expr, field: dimension.field }.never_null_if(false))
    }
}
