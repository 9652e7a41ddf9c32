//! Hands each source the fields that the script reads of it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::{Expected, FieldRead, Lineage};
use crate::fingerprint::Fingerprint;
use crate::output::Output;
use crate::primitive::{Node, Primitive};

/// Tells each source of the reads that reach it. No fingerprint changes.
pub fn tell_sources(outputs: &mut [Output], reads: &[FieldRead]) {
    let mut reaching = HashMap::<Fingerprint, Vec<FieldRead>>::new();
    for read in reads {
        for source in BTreeSet::from_iter(read.origins.iter().map(|(source, _)| *source)) {
            reaching.entry(source).or_default().push(read.clone());
        }
    }
    let (copied, ordered) = Lineage::uses(outputs);
    copied.iter().for_each(|source| _ = reaching.entry(*source).or_default());
    if reaching.is_empty() {
        return;
    }
    let mut told = HashMap::<Fingerprint, Node>::new();
    for node in Node::all_under(outputs.iter().map(|output| &output.node)) {
        let new = match (node.primitive(), reaching.remove(&node.fingerprint())) {
            (Primitive::Source(source, span), Some(reads)) => {
                let name = node.fingerprint();
                let own = ordered.iter().filter(|((source, _), _)| *source == name);
                let ordered = own.map(|((_, column), span)| (column.clone(), span.clone())).collect();
                let expected = Expected { source: name, reads, is_copied: copied.contains(&name), ordered };
                source.expecting(Arc::new(expected)).map_or_else(|| node.clone(), |it| Node::source(it, span))
            }
            (primitive, _) => Node::new(
                primitive.clone(),
                node.inputs().iter().map(|input| told[&input.fingerprint()].clone()).collect(),
            )
            .in_place_of(&node),
        };
        told.insert(node.fingerprint(), new);
    }
    outputs.iter_mut().for_each(|output| output.node = told[&output.node.fingerprint()].clone());
}
