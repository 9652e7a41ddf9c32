//! Builds loops. The step of a loop is an ordinary plan, in which one node stands for the rows of the current round.

use crate::diagnostic::{ScriptFault, Span};
use crate::primitive::{Node, Primitive, Rounds};
use crate::stream::Pace;

/// The cost of a nested loop doubles with each loop around it.
const MOST_NESTED: usize = 8;

/// A loop whose step is being built.
pub struct Loop {
    start: Node,
    level: usize,
    span: Span,
    /// The rows of the current round, which are those of the start in the first.
    pub current: Node,
}

impl Loop {
    /// `others` are the collections that the step may read besides. `around` is the level of the loop whose step this one is
    /// part of, or 0; it is needed only if the step can read that loop's rows in another way than through these collections.
    pub fn begin(start: &Node, others: &[Node], around: usize, span: &Span) -> Result<Loop, ScriptFault> {
        let level = 1 + others.iter().chain([start]).map(Node::loop_level).fold(around, usize::max);
        if level > MOST_NESTED {
            return Err(ScriptFault::new(span, format!("loops nest more than {MOST_NESTED} deep")));
        }
        // The rounds come when the others' rows do, and in their windows. No row of theirs is added.
        let timed = others.iter().filter(|it| it.pace() != Pace::Fixed || it.window().is_some());
        let start = start.checked_by(timed.cloned());
        let current = Node::new(Primitive::Round { level }, vec![start.clone()]);
        Ok(Loop { start, level, span: span.clone(), current })
    }

    /// How deep it lies among loops, from 1.
    pub fn level(&self) -> usize {
        self.level
    }

    /// Gives the rows after the last round. `next` is the step's result, and has the columns of the start.
    pub fn end(self, next: Node, rounds: Rounds) -> Result<Node, ScriptFault> {
        let Loop { start, level, span, .. } = self;
        assert_eq!(next.width(), start.width(), "a step keeps the columns");
        if next.pace() > start.pace() || (next.window().is_some() && start.window().is_none()) {
            let fault = ScriptFault::new(&span, "the step of a loop cannot read a socket or open a window");
            return Err(
                fault.with_help("do that before the loop, and give the result to the step as an argument")
            );
        }
        if rounds == Rounds::Exactly(0) {
            return Ok(Node::concat(vec![start.clone(), Node::rows(start.width(), Vec::new())]));
        }
        Ok(Node::new(Primitive::Loop { level, rounds, span }, vec![start, next]))
    }
}
