//! An agent's commands, and the tools that it has saved.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use osaurus_models::ToolCall;
use osaurus_schema::grants::Access;
use osaurus_schema::keys::Sandbox;
use osaurus_schema::secret::SecretUse;
use osaurus_schema::section::Rules;
use osaurus_schema::setup::Need;
use osaurus_tools::sandbox::{Attached, SandboxError};
use osaurus_tools::shell::{PluginCreate, SavedTool, Setting, Shell, ShellRun};
use osaurus_tools::{Tool, Typed};
use secrecy::ExposeSecret;

use crate::Event;
use crate::RunError;
use crate::mcp::Placement;
use crate::toolbox::{Registered, Toolbox};
use crate::worker::Worker;

pub(crate) fn register(toolbox: &mut Toolbox<'_>) -> Result<(), RunError> {
    let worker = toolbox.worker;
    let (run, sandbox, id) = (worker.run, worker.profile.agent.sandbox(), &worker.profile.speaker.agent_id);
    let data_folder = run.runtime.data_folder();
    let home = osaurus_store::sandbox_home(data_folder, id);
    let setting = setting(toolbox, &sandbox, &home)?;
    run.background.hold_to(&home, setting.as_ref());
    let Some(setting) = setting else { return Ok(()) };
    // `--no-sandbox` is about the machine, which must not show in a test's recording.
    let is_contained = if run.runtime.stage.is_some() { sandbox.contain_commands() } else { setting.is_contained };
    toolbox.instruct(&describe(&setting, is_contained));
    let shell = Rc::new(Shell {
        turn: tokio::sync::Mutex::default(),
        environment: &run.runtime.environment,
        data_folder,
        setting,
        background: run.background,
        most_commands: sandbox.max_commands_per_turn(),
        commands: Cell::default(),
        on_no_sandbox: Box::new(|error: &SandboxError| {
            run.missing_setup.set(Some(needs_setup(worker, Need::new(error.to_string(), error.hint()))));
        }),
        warn: Box::new(|message| worker.reporter.event(Event::Warning { message })),
    });
    toolbox.add_builtin(ShellRun { shell: Rc::clone(&shell), allows_background: sandbox.background_process_enabled() });
    if sandbox.plugin_create() {
        let folder = osaurus_store::saved_tool_folder(data_folder, id);
        toolbox.add_builtin(PluginCreate(folder.clone()));
        toolbox.saved = Some(SavedTools::load(worker, folder, shell));
    }
    Ok(())
}

/// `None` for an agent that may run no command.
fn setting(toolbox: &Toolbox<'_>, sandbox: &Sandbox, home: &Path) -> Result<Option<Setting>, RunError> {
    let (worker, Some(folder)) = (toolbox.worker, &toolbox.folder) else { return Ok(None) };
    // Even an agent that runs no command now may read a file into which one wrote a secret.
    let secrets = secrets(worker, sandbox);
    if toolbox.access(ShellRun::NAME) == Access::Denied {
        return Ok(None);
    }
    let folders = osaurus_store::skill_folders(worker.run.runtime.data_folder());
    let skills = worker.profile.grants.iter().flat_map(|grants| &*grants.skills).filter(|skill| !skill.is_built_in());
    Ok(Some(Setting {
        skills: skills.map(|skill| folders.join(skill.slug().as_str())).collect(),
        home: home.into(),
        attached: worker.profile.folder().map(|it| Attached { path: folder.path().into(), writable: it.writable }),
        is_contained: sandbox.contain_commands() && worker.run.options.placement == Placement::Sandbox,
        allowed_domains: sandbox.network_enabled().then(|| sandbox.allowed_domains().iter().map(Into::into).collect()),
        secrets: secrets?,
    }))
}

/// The values of `secret_env_refs`. All that can be read get redacted, even if one is missing.
fn secrets(worker: &Worker<'_>, sandbox: &Sandbox) -> Result<BTreeMap<String, String>, RunError> {
    let resolved = sandbox.secret_env_refs().into_iter().map(|(name, reference)| {
        if worker.run.runtime.is_replay() {
            return Ok((name.into(), String::new()));
        }
        let used = SecretUse { reference, destination: worker.profile.agent.destination() };
        let found = worker.run.runtime.secrets()?.resolve(&used)?;
        let value = found.ok_or_else(|| needs_setup(worker, Need::secret(&used.reference)))?;
        // `file_read` and `file_search` put numbers between the lines of a value such as a private key.
        let lines = value.expose_secret().lines().map(|line| line.trim().into());
        lines.chain([value.clone()]).for_each(|part| worker.run.redactor.add(&name, &part));
        Ok((name.into(), value.expose_secret().into()))
    });
    resolved.collect::<Vec<_>>().into_iter().collect()
}

fn needs_setup(worker: &Worker<'_>, need: Need) -> RunError {
    RunError::NeedsSetup { agent: worker.profile.speaker.agent.clone(), need }
}

/// What a model would otherwise spend commands on finding out.
fn describe(setting: &Setting, is_contained: bool) -> String {
    let place = match (is_contained, setting.allowed_domains.as_deref()) {
        (false, _) => "on the user's machine".into(),
        (true, None) => "in a sandbox with no network".into(),
        (true, Some([])) => "in a sandbox, and reach public hosts through $HTTPS_PROXY".into(),
        (true, Some(domains)) => format!("in a sandbox, and reach only {} through $HTTPS_PROXY", domains.join(", ")),
    };
    let secrets = setting.secrets.keys().map(|name| format!(" ${name} holds a secret."));
    let example = setting.skills.first().map(|folder| folder.display());
    let skills =
        example.map(|it| format!(" Each skill's files are in a folder like {it}, to read or run.")).unwrap_or_default();
    format!("Your commands run {place}.{skills}{}", secrets.collect::<String>())
}

pub(crate) struct SavedTools<'a> {
    pub(crate) tools: Vec<Registered<'a>>,
    folder: PathBuf,
    shell: Rc<Shell<'a>>,
}

impl<'a> SavedTools<'a> {
    fn load(worker: &Worker<'_>, folder: PathBuf, shell: Rc<Shell<'a>>) -> Self {
        let register = |tool: SavedTool<'a>| {
            let access = worker.profile.grants.as_ref()?.saved_tool_access(tool.name());
            (access != Access::Denied).then(|| Registered::new(tool, access))
        };
        Self { tools: SavedTool::all(&folder, &shell).into_iter().filter_map(register).collect(), folder, shell }
    }

    /// A tool that one reply saves can be called in the next.
    pub(crate) fn refresh(&mut self, worker: &Worker<'_>, calls: &[ToolCall]) {
        if calls.iter().any(|call| call.name == PluginCreate::NAME) {
            *self = Self::load(worker, self.folder.clone(), Rc::clone(&self.shell));
        }
    }
}
