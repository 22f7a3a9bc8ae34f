//! Walks through what stands between an agent and its first answer.

use std::path::{Path, PathBuf};

use clap::Args;
use futures_util::future::join_all;
use osaurus_applier::Observed;
use osaurus_schema::keys::{Agent, Preset, Provider};
use osaurus_schema::model::{self, Providers};
use osaurus_schema::setup::{Inspector, Need};
use osaurus_schema::{Address, Document, Entry, Map, Section, State, View, format, text};
use osaurus_store::Snapshot;

use crate::change::ChangeArgs;
use crate::commands::entries;
use crate::context::{Context, is_interactive};
use crate::failure::{Failure, Outcome, Status};
use crate::files::anchored;
use crate::{output, prompt};

/// Some providers offer hundreds. Any other can be typed.
const MOST_MODELS_OFFERED: usize = 30;

#[derive(Args, Debug)]
pub(crate) struct SetupArgs {
    /// An agent's name, or `default` for the Orchestrator
    name: String,

    /// Give it this model, as PROVIDER/MODEL. A preset such as `anthropic` is added if it is missing
    #[arg(long)]
    model: Option<String>,

    /// Give it this folder to work in
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,

    #[command(flatten)]
    change: ChangeArgs,
}

/// The needs of one agent, and what each is about.
struct Gaps {
    agent: Entry,
    needs: Vec<Need>,
    model: Option<Need>,
    folder: Option<Need>,
}

impl SetupArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let asks = is_interactive() && !self.change.is_dry_run();
        let snapshot = context.applier().observe()?;
        let gaps = Gaps::find(context, &snapshot, &self.name)?;
        if self.folder.is_some() {
            super::refuse_orchestrator(&self.name, "given a folder")?;
        }
        let model = match (&self.model, &gaps.model) {
            (None, Some(need)) if asks => choose_model(context, &snapshot.state, &gaps.agent, need)?,
            (given, _) => given.clone(),
        };
        let folder = match (&self.folder, &gaps.folder) {
            (None, Some(need)) if asks => choose_folder(context, need)?,
            (given, _) => given.as_deref().map(anchored),
        };
        if model.is_some() || folder.is_some() {
            let document = document(&snapshot.state, gaps.agent.name(), model.as_deref(), folder.as_deref())?;
            entries::apply(self.change.start(context), document, &snapshot, "agent setup")?;
            if self.change.is_dry_run() {
                return Ok(Status::Done);
            }
        }
        // A new model may bring a secret of its own, so these come last.
        let gaps = || Gaps::find(context, &context.applier().observe()?, &self.name);
        if asks {
            gaps()?
                .needs
                .iter()
                .filter_map(|need| need.secret.as_ref())
                .try_for_each(|it| crate::commands::secret::ask(context, it))?;
        }
        gaps()?.report()
    }
}

impl Gaps {
    fn find(context: &Context, Snapshot { state, slots, .. }: &Snapshot, name: &str) -> Outcome<Self> {
        let entry = super::find_any(state, name)?;
        let (agent, machine) = (Agent::of(&entry.value), Observed::closely(&context.environment, slots));
        let inspector = Inspector::new(state, &machine);
        let mut needs = inspector.agent(&entry);
        let required = agent.mcp_servers().enabled().unwrap_or_default();
        let servers = required.iter().filter_map(|server| state.get(&Address::new(Section::McpServers, server)));
        needs.extend(servers.flat_map(|server| inspector.entry(server)));
        if !agent.enabled() {
            needs.push(Need::new("it is disabled", "enable it with `osaurus agent edit`"));
        }
        needs.sort();
        needs.dedup();
        let model = inspector.model_of(&agent).unwrap_or_else(|| Err(Need::model())).err();
        let folder = agent.working_folder().map(|path| Need::folder(&path)).filter(|need| needs.contains(need));
        Ok(Self { agent: entry, needs, model, folder })
    }

    /// Lists what is left, each with the command that supplies it.
    fn report(&self) -> Outcome {
        let name = self.agent.name();
        if self.needs.is_empty() {
            return output::done(&format!("{name} is ready"));
        }
        let line = |need: &Need| {
            let flags = [(&self.model, "--model PROVIDER/MODEL"), (&self.folder, "--folder DIR")];
            let flag = flags.into_iter().find(|(gap, _)| gap.as_ref() == Some(need)).map(|(_, flag)| flag);
            let command = flag.map(|flag| format!("      osaurus agent setup {} {flag}\n", text::shell_word(name)));
            format!("  ! {}\n{}", text::one_line(&need.to_string()), command.unwrap_or_default())
        };
        output::print(&format!("{name} needs setup:\n{}", self.needs.iter().map(line).collect::<String>()))?;
        Ok(Status::NeedsSetup)
    }
}

fn document(state: &State, name: &str, model: Option<&str>, folder: Option<&str>) -> Outcome<Document> {
    let answers = [("model", model.map(format::line)), ("working_folder", folder.map(format::folder))];
    let mut keys = Map::new();
    for (key, answer) in answers {
        let answer = answer.transpose().map_err(|it| Failure::new(format!("`{key}` {}", it.problem), it.help))?;
        keys.set_at(&[key], answer.map(Into::into));
    }
    let mut document = super::patch(name, keys);
    if let Some(preset) = model.and_then(|model| missing_preset(state, model)) {
        document.add(Section::Providers, Map::from_iter([("name", preset.name()), ("provider", preset.name())]));
    }
    Ok(document)
}

/// The preset that `model` starts with, if it works as it comes and no provider has its name.
fn missing_preset(state: &State, model: &str) -> Option<Preset> {
    let (slug, _) = model::splits(model).next().filter(|_| Providers::of(state).named_in(model).is_none())?;
    Preset::named(&slug).filter(|preset| preset.base_url().is_some())
}

/// `None` if the user skips it.
fn choose_model(context: &Context, state: &State, agent: &Entry, need: &Need) -> Outcome<Option<String>> {
    announce(need);
    if let Some(model) = Agent::of(&agent.value).model()
        && let Some(preset) = missing_preset(state, &model)
        && prompt::offer(&format!("Add the provider {}?", preset.name()))?
    {
        return Ok(Some(model.into()));
    }
    let mut offered = offered_models(context, state)?;
    let more = offered.len().saturating_sub(MOST_MODELS_OFFERED);
    offered.truncate(MOST_MODELS_OFFERED);
    for (index, model) in offered.iter().enumerate() {
        output::tell(&format!("{:>4}. {}\n", index + 1, text::one_line(model)));
    }
    if more > 0 {
        output::tell(&format!("      and {more} more, which `osaurus list` shows\n"));
    }
    let question = if offered.is_empty() { "PROVIDER/MODEL" } else { "a number or PROVIDER/MODEL" };
    ask_until(&format!("Model ({question}; Enter to skip):"), |answer| {
        if let Ok(number) = answer.parse::<usize>() {
            return offered
                .get(number.wrapping_sub(1))
                .cloned()
                .ok_or_else(|| format!("no model has the number {number}"));
        }
        match Providers::of(state).resolve(answer) {
            Err(need) if missing_preset(state, answer).is_none() => Err(need.to_string()),
            _ => Ok(answer.into()),
        }
    })
}

fn offered_models(context: &Context, state: &State) -> Outcome<Vec<String>> {
    context.waiting("Asking the providers", async |runtime| {
        let (providers, mut offered) = (state.all::<Provider>().filter(Provider::enabled), Vec::new());
        for listed in join_all(providers.map(async |provider| runtime.models_of(&provider).await)).await {
            offered.extend(listed.models.iter().map(|model| format!("{}/{}", listed.provider, model.id)));
            if let Some(error) = listed.error.filter(|_| listed.models.is_empty()) {
                output::note(&format!("{} lists no models: {error}", listed.provider));
            }
        }
        Ok(offered)
    })
}

fn choose_folder(context: &Context, need: &Need) -> Outcome<Option<String>> {
    announce(need);
    ask_until("Folder (Enter to skip):", |answer| {
        let folder = anchored(Path::new(answer));
        if context.environment.expand(&folder).is_dir() { Ok(folder) } else { Err(Need::folder(&folder).to_string()) }
    })
}

fn announce(need: &Need) {
    output::say(&format!("! {}\n", text::one_line(&need.problem)));
}

/// Asks until `accept` takes the answer, or it is left empty.
fn ask_until(question: &str, accept: impl Fn(&str) -> Result<String, String>) -> Outcome<Option<String>> {
    while let Some(answer) = prompt::line(question)?.filter(|answer| !answer.is_empty()) {
        match accept(&answer) {
            Ok(accepted) => return Ok(Some(accepted)),
            Err(problem) => output::warn(&problem),
        }
    }
    Ok(None)
}
