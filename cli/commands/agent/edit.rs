//! An agent's keys in the user's editor. What they type stays in a draft until it is applied.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::Args;
use osaurus_applier::Request;
use osaurus_schema::export::{self, Format, Options};
use osaurus_schema::keys::{Agent, DefaultAgent};
use osaurus_schema::name::DEFAULT_AGENT;
use osaurus_schema::value::difference;
use osaurus_schema::{Entry, Map, Section, State, Value, View, text};
use osaurus_sources::Input;
use osaurus_store::{Snapshot, create_private_folder};

use crate::change::ChangeArgs;
use crate::context::{Context, is_interactive};
use crate::failure::{Failure, Outcome};
use crate::problems::Problems;
use crate::{output, prompt};

const HEADER: &str = "\
# A deleted line means the default. `osaurus config schema` lists every key.
# Save and close to go on. To change nothing, leave this as it is, or empty it.
";

/// With nobody to ask, an editor that keeps making mistakes is opened this often.
const MOST_UNASKED_ROUNDS: usize = 3;
const DRAFT_PREFIX: &str = "agent-from-";

#[derive(Args, Debug)]
pub(crate) struct EditArgs {
    /// An agent's name, or `default` for the Orchestrator
    name: String,

    /// Start from a draft that an earlier edit kept
    #[arg(long, value_name = "FILE")]
    draft: Option<PathBuf>,

    #[command(flatten)]
    change: ChangeArgs,
}

impl EditArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let state = context.applier().observe()?.state;
        let opened = Opened::find(&state, &self.name)?;
        let (editor, unedited) = (editor(context)?, opened.text()?);
        let draft = match &self.draft {
            Some(draft) if is_stale(draft, &unedited) => {
                let message = format!("{} has changed since this draft was made, which would undo that", self.name);
                return Err(Failure::new(message, "edit it without `--draft`, and copy your changes from the draft"));
            }
            Some(draft) => draft.clone(),
            None => new_draft(context, &unedited)?,
        };
        let outcome = self.edit(context, &editor, &opened, &draft);
        let holds_work =
            fs::read(&draft).is_ok_and(|text| text != unedited.as_bytes() && !text.trim_ascii().is_empty());
        if holds_work && (outcome.is_err() || self.change.is_dry_run()) {
            let (name, draft) = (text::shell_word(&self.name), draft.display().to_string());
            let draft = text::shell_word(&draft);
            output::note(&format!("your text is kept; go on with `osaurus agent edit {name} --draft {draft}`"));
        } else if self.draft.is_none() || draft.starts_with(drafts(context)) {
            // One that stays behind does no harm.
            let _ = fs::remove_file(&draft);
        }
        outcome
    }

    fn edit(&self, context: &Context, editor: &[String], opened: &Opened, draft: &Path) -> Outcome {
        let mut refused = Vec::new();
        loop {
            open(editor, draft)?;
            let failure = match Input::open(draft) {
                Ok(input) if input.text.trim().is_empty() => return Err(Failure::cancelled()),
                Ok(input) => match opened.check(context, &input) {
                    Ok((request, snapshot, problems)) => {
                        let mut change = self.change.start(context);
                        change.problems.sources = problems.sources;
                        return change.apply(&request, &snapshot, || context.origin("agent edit"));
                    }
                    Err(failure) => failure,
                },
                Err(error) => error.into(),
            };
            refused.push(fs::read(draft).unwrap_or_default());
            if is_interactive() {
                failure.report();
                if !prompt::offer("Edit it again?")? {
                    return Err(Failure::cancelled());
                }
            } else if refused.len() == MOST_UNASKED_ROUNDS || matches!(&refused[..], [.., a, b] if a == b) {
                return Err(failure);
            }
        }
    }
}

/// The agent as it was when the editor opened.
enum Opened {
    Agent(Entry),
    Orchestrator(DefaultAgent),
}

impl Opened {
    fn find(state: &State, name: &str) -> Outcome<Self> {
        if super::is_orchestrator(name) {
            return Ok(Self::Orchestrator(state.settings().default_agent()));
        }
        super::find(state, name).cloned().map(Self::Agent)
    }

    fn text(&self) -> Outcome<String> {
        let keys = match self {
            Self::Agent(entry) => {
                export::view(&Agent::of(&entry.value), &Options { minimal: true, ..Options::default() })
            }
            Self::Orchestrator(keys) => export::view(keys, &Options::default()),
        };
        Ok(format!("{HEADER}{}", keys.write(Format::Yaml)?))
    }

    /// The request that `input` amounts to, if it has no errors. Otherwise they are shown.
    ///
    /// It states only what the user changed, so what another command changed meanwhile stays.
    fn check(&self, context: &Context, input: &Input) -> Outcome<(Request, Snapshot, Problems)> {
        let (snapshot, mut problems) = (context.applier().observe()?, Problems::default());
        let Problems { sources, diagnostics } = &mut problems;
        let document = match self {
            Self::Agent(entry) => {
                let name = present_name(&snapshot.state, entry)?;
                let keys = osaurus_sources::load_agent(input, sources, diagnostics);
                keys.map(|keys| super::patch(name, with_rename(changes(&Agent::of(&entry.value), &keys), name)))
            }
            Self::Orchestrator(opened) => {
                let keys = osaurus_sources::load_orchestrator(input, sources, diagnostics);
                keys.map(|keys| super::patch(DEFAULT_AGENT, changes(opened, &keys)))
            }
        };
        let request = Request::from(document.unwrap_or_default());
        context.applier().plan(&request, &snapshot, diagnostics).map_err(|error| problems.explain(error))?;
        Ok((request, snapshot, problems))
    }
}

fn changes<V: View>(opened: &V, edited: &Map) -> Map {
    difference(V::RECORD, opened.map(), edited)
}

fn present_name<'a>(state: &'a State, opened: &Entry) -> Outcome<&'a str> {
    let found = state.section(Section::Agents).find(|agent| agent.id == opened.id).map(Entry::name);
    found.ok_or_else(|| {
        Failure::new(
            format!("the agent {} was deleted meanwhile", opened.name()),
            "`osaurus config revert` brings it back",
        )
    })
}

/// A changed `name` is a rename, and the only way to ask for one here.
fn with_rename(mut changes: Map, old_name: &str) -> Map {
    changes.remove("renamed_from");
    if let Some(span) = changes.get("name").map(|name| name.span) {
        changes.insert("renamed_from", Value { span, ..old_name.into() });
    }
    changes
}

fn drafts(context: &Context) -> PathBuf {
    context.data_folder.join("drafts")
}

/// A draft's name records the text that it started from.
fn draft_prefix(unedited: &str) -> String {
    format!("{DRAFT_PREFIX}{:.8}-", text::sha256(unedited.as_bytes()))
}

fn is_stale(draft: &Path, unedited: &str) -> bool {
    let name = draft.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(DRAFT_PREFIX) && !name.starts_with(&draft_prefix(unedited))
}

/// In the data folder, which only the user can read and which a restart does not empty.
fn new_draft(context: &Context, text: &str) -> Outcome<PathBuf> {
    let folder = drafts(context);
    let create = || {
        create_private_folder(&folder)?;
        let (_, path) =
            tempfile::Builder::new().prefix(&draft_prefix(text)).suffix(".yaml").tempfile_in(&folder)?.keep()?;
        fs::write(&path, text).map(|()| path)
    };
    create().map_err(|error| Failure::cannot_write(&folder, &error))
}

/// The editor's program and arguments.
fn editor(context: &Context) -> Outcome<Vec<String>> {
    let usual = is_interactive().then_some(if cfg!(windows) { "notepad" } else { "vi" });
    let line = ["VISUAL", "EDITOR"].into_iter().find_map(|name| context.environment.get(name)).or(usual);
    // A Windows path has backslashes, and often spaces.
    let words =
        line.and_then(|line| if Path::new(line).is_file() { Some(vec![line.into()]) } else { shlex::split(line) });
    words.ok_or_else(|| {
        Failure::new("there is no editor to open", "set EDITOR, as in `code --wait`, or use `osaurus config apply`")
    })
}

fn open(editor: &[String], draft: &Path) -> Outcome<()> {
    let (program, arguments) = editor.split_first().map_or(("", editor), |(program, rest)| (program, rest));
    let mut command = Command::new(program);
    if !is_interactive() {
        command.stdin(Stdio::null()).stdout(std::io::stderr());
    }
    match command.args(arguments).arg(draft).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Failure::new(
            format!("the editor {program} ended with {status}; nothing was written"),
            "save and quit it to apply the edit",
        )),
        Err(error) => {
            Err(Failure::new(format!("cannot start the editor {program}: {error}"), "check VISUAL and EDITOR"))
        }
    }
}
