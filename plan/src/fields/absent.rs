//! Fields that a script reads although the types of its inputs rule them out.

use std::collections::BTreeMap;

use super::{FieldRead, Origin};
use crate::diagnostic::RunError;
use crate::fingerprint::Fingerprint;
use crate::types::FieldType;

/// An input whose columns are settled: where it is read from, and the type of its records.
pub type KnownInput<'a> = (String, &'a FieldType);

/// Fails on the first field that none of the inputs which it could come from has. `inputs` holds them by the
/// fingerprints of their sources as they were written.
pub fn refuse_absent<'a>(
    reads: impl Iterator<Item = &'a FieldRead>,
    inputs: &BTreeMap<Fingerprint, KnownInput>,
) -> Result<(), RunError> {
    // The input and the type that lack the last step of the path, if they do.
    let lacking = |(source, path): &Origin| {
        let ((location, record), (name, above)) = (inputs.get(source)?, path.split_last()?);
        let parent = above.iter().fold(FieldType::clone(record), |ty, name| ty.field(name));
        let lacks = match &parent {
            FieldType::Record(fields) => fields.iter().all(|(known, _)| known != name),
            other => other.is_number() || matches!(other, FieldType::Bool | FieldType::Text),
        };
        lacks.then_some((location, parent, above.last().cloned()))
    };
    let mut reads = Vec::from_iter(
        reads.filter(|read| !read.is_shadowed).filter_map(|read| Some((read.span.as_ref()?, read))),
    );
    reads.sort_by_key(|(span, _)| span.start());
    for (span, read) in reads {
        let Some(all) = read.origins.iter().map(lacking).collect::<Option<Vec<_>>>() else { continue };
        let Some((location, parent, above)) = all.first() else { continue };
        let (name, help) =
            (read.name.as_str(), read.help(all.iter().flat_map(|it| it.1.fields()).map(|it| it.0.as_str())));
        let message = match (parent, above) {
            (_, None) => format!("{location} has no column `{name}`{help}"),
            (FieldType::Record(_), Some(above)) => {
                format!("{location}: `{}` has no field `{name}`{help}", above.as_str())
            }
            (_, Some(above)) => {
                let above = above.as_str();
                format!(
                    "{location}: `{above}` is no date or object, and so has no `{name}`; if it holds dates, give their spelling, as in `types {{{above}: date('%Y%m%d')}}`"
                )
            }
        };
        return Err(RunError::new(message).at(span));
    }
    Ok(())
}
