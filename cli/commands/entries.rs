//! What the commands that add and remove single entries share. They build a document like any other.

use osaurus_schema::read::vars;
use osaurus_schema::{Address, Document, Entry, Section, State, name, text};
use osaurus_sources::{Input, Options, Variables};
use osaurus_store::Snapshot;
use serde_json::{Value, json};

use crate::change::{Change, ChangeArgs};
use crate::context::{Context, is_interactive};
use crate::documents;
use crate::failure::{Failure, Outcome};

/// Applies one entry, given as its keys. Those that are null were not given.
pub(super) fn add(
    context: &Context,
    arguments: ChangeArgs,
    section: Section,
    mut entry: Value,
    command: &str,
) -> Outcome {
    let snapshot = context.applier().observe()?;
    let name = entry[section.name_key()].as_str().unwrap_or_default();
    if snapshot.state.get(&Address::new(section, name)).is_some() && !arguments.is_unasked() && !is_interactive() {
        return Err(Failure::new(format!("the {} {name} exists already", section.noun()), "add `--yes` to change it"));
    }
    drop_absent(&mut entry);
    let mut change = arguments.start(context);
    let document = read(json!({section.key(): [entry]}), &mut change)?;
    apply(change, document, &snapshot, command)
}

/// Checks keys that a command has put together, as it would a file's.
pub(super) fn read(mut document: Value, change: &mut Change<'_>) -> Outcome<Document> {
    as_written(&mut document);
    let options = Options { variables: Variables::default(), root: None, working_folder: ".".into(), fetching: None };
    let input = Input { name: "the arguments".into(), path: None, text: text::json(&document)? };
    Ok(documents::read(vec![input], &options, &mut change.problems)?.document)
}

pub(super) fn apply(change: Change<'_>, document: Document, snapshot: &Snapshot, command: &str) -> Outcome {
    let context = change.context;
    change.apply(&document.into(), snapshot, || context.origin(command))
}

fn drop_absent(value: &mut Value) {
    if let Value::Object(members) = value {
        members.retain(|_, member| !member.is_null() && member.as_array().is_none_or(|items| !items.is_empty()));
        members.values_mut().for_each(drop_absent);
    }
}

/// Keeps text from being read as a variable.
fn as_written(value: &mut Value) {
    match value {
        Value::String(text) => *text = vars::escape(&text.as_str().into()).into(),
        Value::Array(items) => items.iter_mut().for_each(as_written),
        Value::Object(members) => members.values_mut().for_each(as_written),
        _ => {}
    }
}

pub(super) fn remove(context: &Context, arguments: ChangeArgs, section: Section, name: &str, command: &str) -> Outcome {
    let (snapshot, address) = (context.applier().observe()?, Address::new(section, name));
    if snapshot.state.get(&address).is_none() {
        return Err(unknown(section, name, &snapshot.state));
    }
    let mut document = Document::default();
    document.delete(address);
    apply(arguments.start(context), document, &snapshot, command)
}

/// The failure for a name that no entry of `section` has.
pub(super) fn unknown(section: Section, name: &str, state: &State) -> Failure {
    let names: Vec<_> = state.section(section).map(Entry::name).collect();
    let hint = match name::nearest(name, &names) {
        Some(near) => format!("did you mean {near}?"),
        None if names.is_empty() => "the store has none; `osaurus config apply FILE` adds them".into(),
        None => format!("the store has {}", text::some_of(&names, 8)),
    };
    Failure::new(format!("no {} is named {}", section.noun(), text::shorten(&text::one_line(name), 60)), hint)
}
