//! A plan between two documents, for a pull request, where there is no store.

use ecow::eco_format;
use osaurus_schema::{Diagnostic, Diagnostics, Document, Span, State, Templates, name};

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
    match (old.owner(), new.owner()) {
        (Some(old), Some(new)) if !name::same(old, new) => merged.intent.notes.insert(
            0,
            format!("The owner changes from {old} to {new}. Apply it once with --take-over, or later changes fail."),
        ),
        // What that deletes is in the stores alone, so no plan between documents could show it.
        (Some(old), None) if prune => diagnostics.error(Diagnostic::new(
            Span::NONE,
            format!("the owner {old} is gone, so --prune would delete personal entries too"),
            "put `owner` back, or stop using `--prune`",
        )),
        _ => {}
    }
    (before, merged)
}
