//! Heavy parts of freshet are Cargo features. A script that needs one which was left out is refused in the same words for all.

use crate::diagnostic::{ScriptFault, Span};

/// The fault for a script that needs `what` at `span`, in a build without that feature.
pub fn left_out(feature: &str, what: &str, span: &Span) -> ScriptFault {
    ScriptFault::new(
        span,
        format!("this needs {what}, but freshet was built without the feature `{feature}`"),
    )
    .with_help(format!("build freshet with `--features {feature}`"))
}
