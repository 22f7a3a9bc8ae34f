//! A plan between two documents, for a pull request, where there is no store.

use ecow::eco_format;
use osaurus_schema::{Diagnostics, Document, State, Templates, name};

use crate::{MergeOptions, Merged, merge};

/// The state that `old` gives an empty store, and what `new` then makes of that.
pub fn against(
    old: &Document,
    new: &Document,
    prune: bool,
    templates: &Templates,
    diagnostics: &mut Diagnostics,
) -> (State, Merged) {
    // What is wrong with the old document is not this change's to answer for.
    let options = MergeOptions { prune: false, take_over: false, has_store: false, templates };
    let mut before = merge(&State::default(), old, options, &mut Diagnostics::default()).state;
    for (index, (_, entry)) in before.iter_mut().enumerate() {
        entry.id = Some(eco_format!("{index}"));
        entry.value = entry.value.without_spans();
    }
    let mut merged = merge(&before, new, MergeOptions { prune, ..options }, diagnostics);
    if let Some((old, new)) = old.owner().zip(new.owner()).filter(|(old, new)| !name::same(old, new)) {
        let note =
            format!("The owner changes from {old} to {new}. Apply it once with --take-over, or later changes fail.");
        merged.intent.notes.insert(0, note);
    }
    (before, merged)
}
