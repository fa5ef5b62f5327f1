//! Depth-first search of a directed graph. It does not recurse, so a chain of calls can be of any length.

use std::hash::Hash;

use rustc_hash::FxHashSet;

/// The nodes that `roots` lead to and that are not yet `seen`. Each comes after its successors, cycles aside.
pub(crate) fn postorder<N: Copy + Eq + Hash>(
    roots: impl IntoIterator<Item = N>,
    seen: &mut FxHashSet<N>,
    mut successors: impl FnMut(N) -> Vec<N>,
) -> Vec<N> {
    let mut order = Vec::new();
    for root in roots {
        if !seen.insert(root) {
            continue;
        }
        let mut path = vec![(root, successors(root).into_iter())];
        while let Some((node, rest)) = path.last_mut() {
            match rest.next() {
                Some(next) if seen.insert(next) => path.push((next, successors(next).into_iter())),
                Some(_) => {}
                None => {
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    order
}

/// The strongly connected components, by Kosaraju's algorithm. Each comes after those that it leads to.
pub(crate) fn components<N: Copy + Eq + Hash>(
    nodes: impl IntoIterator<Item = N>,
    mut successors: impl FnMut(N) -> Vec<N>,
    predecessors: impl FnMut(N) -> Vec<N>,
) -> Vec<Vec<N>> {
    let order = postorder(nodes, &mut FxHashSet::default(), predecessors);
    let mut seen = FxHashSet::default();
    let found = order.into_iter().rev().map(|node| postorder([node], &mut seen, &mut successors));
    found.filter(|component| !component.is_empty()).collect()
}
