//! A plan may hold guesses: cheaper expressions that are right for most inputs, with checks that end the run if they are not.
//!
//! The optimiser makes two plans of it. A run that can start again tries the one with the guesses first.

use std::sync::LazyLock;

use crate::builtins::call;
use crate::diagnostic::RunError;
use crate::expr::Expr;
use crate::function::Function;
use crate::unwind::OrUnwind;

/// The message of a run that must start again without guesses.
pub const REFUTED: &str = "a guess of the plan does not hold for these inputs";

static EITHER: LazyLock<Function> = LazyLock::new(|| {
    Function::new("guess", 2..=2, "The second argument, for which the first may stand in", |it| {
        Ok(it[1].clone())
    })
});

/// An expression that means `sure`, and is `guessed` in the plan with the guesses.
pub fn either(guessed: Expr, sure: Expr) -> Expr {
    call(&EITHER, vec![guessed, sure])
}

pub fn is_guess(function: &Function) -> bool {
    function.fingerprint() == EITHER.fingerprint()
}

/// Leaves one side of each guess.
pub fn settled(expr: Expr, is_guessing: bool) -> Expr {
    expr.replace(&mut |part| match part {
        Expr::Call(function, sides, _) if is_guess(function) => {
            Some(sides[usize::from(!is_guessing)].clone())
        }
        _ => None,
    })
}

/// Ends the run at once unless the guess holds.
pub fn check(holds: bool) {
    holds.then_some(()).ok_or_else(|| RunError::new(REFUTED)).or_unwind()
}
