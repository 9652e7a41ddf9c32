//! Skips the annotations that nothing reads. What is read of each column is carried from the outputs towards the
//! sources, and each annotating function on the way is exchanged for one that adds no more than that.

use std::collections::{BTreeSet, HashMap};

use freshet_plan::operator::effects::{ANNOTATIONS, Access, Kind};
use freshet_plan::primitive::{Node, Primitive, Step};
use freshet_plan::{ArrayOp, Expr, Fingerprint, Key, Local, Member, RewriteRule, Text, Value};

/// Every annotating function brings this along.
pub const RULE: RewriteRule =
    RewriteRule { name: "skip unread annotations", rewrite: |roots, _| skip_unread(roots) };

/// The annotations that matter: the elements of an array, or those in the [`ANNOTATIONS`] of an object.
#[derive(Clone, Default)]
struct Read {
    all: bool,
    kinds: BTreeSet<Text>,
    /// Whatever has one of these fields.
    fields: BTreeSet<Text>,
}

impl Read {
    const NONE: Read = Read { all: false, kinds: BTreeSet::new(), fields: BTreeSet::new() };
    const ALL: Read = Read { all: true, kinds: BTreeSet::new(), fields: BTreeSet::new() };

    fn kinds<'a>(names: impl IntoIterator<Item = &'a str>) -> Read {
        Read { kinds: names.into_iter().map(Text::from).collect(), ..Read::NONE }
    }

    fn field(name: &Text) -> Read {
        Read { fields: [name.clone()].into(), ..Read::NONE }
    }

    fn add(&mut self, other: &Read) {
        self.all |= other.all;
        self.kinds.extend(other.kinds.iter().cloned());
        self.fields.extend(other.fields.iter().cloned());
    }

    fn is_none(&self) -> bool {
        !self.all && self.kinds.is_empty() && self.fields.is_empty()
    }

    fn includes(&self, kind: &Kind) -> bool {
        let has_field = kind.fields.iter().any(|field| self.fields.contains(&Text::from(*field)));
        self.all || has_field || self.kinds.contains(&Text::from(kind.name))
    }

    /// The only elements that can pass the test, which knows an element by `is_element`.
    fn passing(test: &Expr, is_element: &dyn Fn(&Expr) -> bool) -> Read {
        match test {
            Expr::And(parts) => parts
                .iter()
                .map(|part| Read::passing(part, is_element))
                .find(|it| !it.all)
                .unwrap_or(Read::ALL),
            Expr::Or(parts) => {
                let mut either = Read::passing(&parts[0], is_element);
                either.add(&Read::passing(&parts[1], is_element));
                either
            }
            Expr::Call(function, sides, _) if function.traits().equality.is_some() => match &sides[..] {
                [Expr::Get(base, Key::Field(name)), other] | [other, Expr::Get(base, Key::Field(name))]
                    if is_element(base) =>
                {
                    match other {
                        Expr::Const(Value::Text(kind)) if &**name == Kind::FIELD => Read::kinds([&**kind]),
                        _ => Read::field(name),
                    }
                }
                _ => Read::ALL,
            },
            _ => Read::ALL,
        }
    }
}

fn skip_unread(roots: Vec<Node>) -> Vec<Node> {
    let nodes = Node::all_reached(&roots, Node::inputs_within_barriers);
    let whole = |node: &Node| vec![Read::ALL; node.width()];
    let mut read: HashMap<Fingerprint, _> = roots.iter().map(|it| (it.fingerprint(), whole(it))).collect();
    let mut primitives = Vec::new();
    for node in nodes.iter().rev() {
        let columns = read.remove(&node.fingerprint()).expect("a node is a root, or has a reader");
        let (mut primitive, inputs) = (node.primitive().clone(), node.inputs_within_barriers());
        let sides = |keys: usize| {
            let (left, right) = columns.split_at(inputs[0].width() - keys);
            [left, right].map(|side| [&vec![Read::ALL; keys], side].concat()).into()
        };
        let of_inputs: Vec<_> = match &mut primitive {
            Primitive::Map(steps) => vec![through_steps(steps, inputs[0].width(), columns)],
            Primitive::Join { keys } => sides(*keys),
            Primitive::Broadcast => sides(0),
            _ => inputs.iter().map(whole).collect(),
        };
        for (input, columns) in inputs.iter().zip(of_inputs) {
            let known = read.entry(input.fingerprint()).or_insert_with(|| vec![Read::NONE; input.width()]);
            known.iter_mut().zip(&columns).for_each(|(known, more)| known.add(more));
        }
        primitives.push(primitive);
    }
    let mut rebuilt = HashMap::<Fingerprint, Node>::new();
    for (node, primitive) in nodes.iter().zip(primitives.into_iter().rev()) {
        let inputs: Vec<_> =
            node.inputs_within_barriers().iter().map(|it| rebuilt[&it.fingerprint()].clone()).collect();
        let new =
            if inputs.is_empty() { node.clone() } else { Node::new(primitive, inputs).in_place_of(node) };
        rebuilt.insert(node.fingerprint(), new);
    }
    roots.iter().map(|root| rebuilt[&root.fingerprint()].clone()).collect()
}

/// Given what is read of the columns after the steps, gives what is read of the `width` before them.
fn through_steps(steps: &mut [Step], width: usize, mut read: Vec<Read>) -> Vec<Read> {
    for at in (0..steps.len()).rev() {
        let width = steps[..at].iter().fold(width, |width, step| step.width_after(width));
        let (step, later) = steps[at..].split_first_mut().expect("the step is there");
        let mut reader = Reader { columns: read, locals: Vec::new() };
        match step {
            Step::Filter(condition) => reader.visit(condition, &Read::ALL),
            Step::Project(exprs) => {
                let results = std::mem::replace(&mut reader.columns, vec![Read::NONE; width]);
                exprs.iter_mut().zip(&results).for_each(|(expr, read)| reader.visit(expr, read));
            }
            // What a filter drops as soon as it is unnested need not be made: that is `extract`.
            Step::Unnest { column, numbered } => {
                let is_element = |it: &Expr| matches!(it, Expr::Column(it) if it == column);
                let tests = later.iter().map_while(|step| match step {
                    Step::Filter(test) if !*numbered && !test.may_fail() => {
                        Some(Read::passing(test, &is_element))
                    }
                    _ => None,
                });
                reader.columns.truncate(width);
                reader.columns[*column] = tests.into_iter().find(|it| !it.all).unwrap_or(Read::ALL);
            }
        }
        read = reader.columns;
    }
    read
}

struct Reader {
    columns: Vec<Read>,
    /// Those of the `Let`s around the current expression.
    locals: Vec<(Local, Read)>,
}

impl Reader {
    /// Notes what `expr` reads if `read` is read of it.
    fn visit(&mut self, expr: &mut Expr, read: &Read) {
        match expr {
            Expr::Column(column) => self.columns[*column].add(read),
            Expr::Local(local) => {
                self.locals.iter_mut().filter(|it| it.0 == *local).for_each(|it| it.1.add(read))
            }
            Expr::Get(base, Key::Field(name)) if &**name == ANNOTATIONS => self.visit(base, read),
            Expr::Get(base, Key::Field(_) | Key::Presence) => self.visit(base, &Read::NONE),
            Expr::OrElse(parts) => parts.iter_mut().for_each(|part| self.visit(part, read)),
            Expr::Let(value, lambda) => {
                self.locals.push((lambda.local, Read::NONE));
                self.visit(&mut lambda.body, read);
                let (_, of_value) = self.locals.pop().expect("it was pushed");
                self.visit(value, &of_value);
            }
            Expr::Object(members) => self.visit_members(members, read),
            Expr::Over(array, operation)
                if let ArrayOp::Each(lambda) | ArrayOp::Keep(lambda) = &**operation =>
            {
                let is_element = |it: &Expr| matches!(it, Expr::Local(local) if *local == lambda.local);
                let elements = match (&**operation, &lambda.body) {
                    (ArrayOp::Each(_), Expr::Get(base, Key::Field(name))) if is_element(base) => {
                        Read::field(name)
                    }
                    (ArrayOp::Keep(_), test) if !test.may_fail() => Read::passing(test, &is_element),
                    _ => Read::ALL,
                };
                self.visit(array, &elements);
                if let ArrayOp::Each(lambda) | ArrayOp::Keep(lambda) = &mut **operation {
                    self.visit(&mut lambda.body, &Read::ALL);
                }
            }
            Expr::Call(..) => self.visit_call(expr, read),
            other => other.for_each_part_mut(|part, _| self.visit(part, &Read::ALL)),
        }
    }

    fn visit_members(&mut self, members: &mut [Member], read: &Read) {
        let mut read = read.clone();
        for member in members.iter_mut().rev() {
            match member {
                Member::Named(name, value) if &**name == ANNOTATIONS => {
                    self.visit(value, &read);
                    if value.is_never_missing() {
                        read = Read::NONE;
                    }
                }
                Member::Spread(value) => self.visit(value, &read),
                Member::Named(_, value) => self.visit(value, &Read::ALL),
                Member::Computed(name, value) => {
                    [name, value].into_iter().for_each(|it| self.visit(it, &Read::ALL))
                }
            }
        }
    }

    fn visit_call(&mut self, call: &mut Expr, read: &Read) {
        // A data fault arises only from what the call reads.
        let may_fail = call.may_fail_fatally();
        let Expr::Call(function, arguments, _) = call else { return };
        let leading = match function.traits().access.clone().filter(|_| !may_fail) {
            Some(Access::Changes { writes, reads_annotations: false })
                if writes.iter().any(|it| it == ANNOTATIONS) =>
            {
                vec![Read::NONE]
            }
            Some(Access::Wraps(_) | Access::Changes { reads_annotations: false, .. }) => vec![read.clone()],
            Some(Access::Reads(kinds)) => vec![Read::kinds(kinds.iter().map(|kind| kind.name)); 2],
            Some(Access::ReadsNamedKind) if let [_, Expr::Const(Value::Text(kind))] = &arguments[..] => {
                vec![Read::kinds([&**kind])]
            }
            Some(Access::Annotates(effects, adding_only)) => {
                let kept: Vec<Kind> = effects.adds().filter(|kind| read.includes(kind)).copied().collect();
                if kept.len() < effects.adds().count() {
                    *function = adding_only(&kept);
                    arguments.truncate(*function.arity().end());
                }
                // Whether a kind with a default is there decides what else is dropped, even if nothing is added.
                let works = effects.gives.iter().any(|kind| kept.contains(kind));
                let needed =
                    effects.needs.iter().filter(|kind| works || (kind.has_default && !read.is_none()));
                let mut earlier = Read::kinds(needed.map(|kind| kind.name));
                earlier.add(read);
                vec![Read::ALL, earlier]
            }
            _ => Vec::new(),
        };
        for (at, argument) in arguments.iter_mut().enumerate() {
            self.visit(argument, leading.get(at).unwrap_or(&Read::ALL));
        }
    }
}
