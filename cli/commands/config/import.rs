use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use osaurus_schema::export::Format;
use osaurus_schema::{SecretRef, Section, text};
use osaurus_sources::Input;
use osaurus_sources::import::{ImportError, Imported, Importer, Places};

use crate::commands::chat;
use crate::context::Context;
use crate::documents;
use crate::failure::{Failure, Outcome, Status};
use crate::files;
use crate::output::{self, BOLD, DIM};

const TOOLS: &str = "Claude Code, Claude Desktop, Cursor, VS Code, Codex, opencode or Gemini CLI";

#[derive(Args, Debug)]
pub(crate) struct ImportArgs {
    /// Other tools' files, or a project's folder; `-` is standard input [default: each tool's usual places]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Write to a new file instead of standard output; JSON if it ends in .json
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Replace OUT if it exists
    #[arg(long, requires = "output")]
    force: bool,
}

impl ImportArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let imported = self.read(context)?;
        let Some(document) = &imported.document else {
            output::say(&remarks(&imported));
            let hint = format!("name a file of {TOOLS}, or run this in a project that has one");
            return Err(Failure::new("found nothing to import", hint));
        };
        let out = self.output.as_deref().filter(|path| *path != Path::new("-"));
        let is_json = out.and_then(Path::extension).is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        let document = document.write(if is_json { Format::Json } else { Format::Yaml })?;
        match out {
            Some(out) => self.write(out, &document, &imported)?,
            None => output::print(&document)?,
        }
        output::say(&(origins(&imported) + &remarks(&imported)));
        // Commands are never wrapped, so that they can be pasted.
        output::tell(&next_steps(&imported, out, context));
        Ok(Status::Done)
    }

    fn read(&self, context: &Context) -> Outcome<Imported> {
        let environment = &context.environment;
        let here = std::env::current_dir()
            .map_err(|error| Failure::new(format!("cannot use the working folder: {error}"), "change to another"))?;
        let platform = etcetera::base_strategy::choose_native_strategy().ok();
        let app_data = platform.as_ref().map(|platform| {
            use etcetera::BaseStrategy;
            // On macOS, apps keep their settings in Application Support, and not in Preferences.
            if cfg!(target_os = "macos") { platform.data_dir() } else { platform.config_dir() }
        });
        let variable = |name: &str| environment.get(name).map(|path| environment.expand(path));
        let places = Places::new(&here, environment.home.as_deref(), app_data.as_deref(), variable);
        let mut importer = Importer::new(places, &chat::built_in_names().collect::<Vec<_>>());
        let mut skipped = if self.files.is_empty() { importer.add_usual() } else { Vec::new() };
        for path in &self.files {
            if path.is_dir() {
                skipped.extend(importer.add_folder(path));
            } else {
                // A link's own place says whose file it is.
                let input = documents::open_anywhere(path)?;
                let input = Input { path: input.path.and_then(|_| std::path::absolute(path).ok()), ..input };
                importer.add(&input).map_err(|error| failure(&error))?;
            }
        }
        for error in skipped {
            output::warn(&format!("skipped a file: {error}; {}", error.hint()));
        }
        Ok(importer.finish())
    }

    fn write(&self, out: &Path, document: &str, imported: &Imported) -> Outcome<()> {
        let real = fs::canonicalize(out).ok();
        let mut inputs = imported.origins.iter().filter_map(|origin| origin.path.as_ref());
        if real.is_some() && inputs.any(|input| fs::canonicalize(input).ok() == real) {
            return Err(Failure::new(
                format!("{} is one of the files to import", out.display()),
                "name another with -o",
            ));
        }
        if self.force || real.is_some_and(|real| !real.is_file()) {
            return files::write_file(out, document);
        }
        let hint = "name a new file, or replace it with --force";
        let exists = || Failure::new(format!("{} already exists", out.display()), hint);
        files::create_file(out, document)?.then_some(()).ok_or_else(exists)
    }
}

fn failure(error: &ImportError) -> Failure {
    Failure::new(error.to_string(), error.hint())
}

/// A line for each file of servers, and for each folder of agents or commands.
fn origins(imported: &Imported) -> String {
    let folder = |name: &str| Path::new(name).parent().map(Path::to_owned).filter(|it| !it.as_os_str().is_empty());
    let mut lines = format!("{BOLD}Read:{BOLD:#}\n");
    for group in imported.origins.chunk_by(|a, b| {
        a.section == b.section
            && a.section != Section::McpServers
            && folder(&a.name).is_some_and(|it| Some(it) == folder(&b.name))
    }) {
        let first = &group[0];
        let name =
            folder(&first.name).filter(|_| group.len() > 1).map_or(first.name.clone(), |it| it.display().to_string());
        let held = text::count(group.iter().map(|origin| origin.entries).sum(), first.section.noun());
        let tool = first.tool.map(|tool| format!(" of {tool}")).unwrap_or_default();
        let _ = writeln!(lines, "  {}: {held}{tool}", text::one_line(&name));
    }
    lines
}

fn remarks(imported: &Imported) -> String {
    let mut lines = String::new();
    if !imported.remarks.is_empty() {
        let _ = writeln!(lines, "\n{BOLD}What differs:{BOLD:#}");
    }
    for remark in &imported.remarks {
        let _ = writeln!(lines, "  {}: {}", text::one_line(&remark.subject), text::one_line(&remark.text));
    }
    lines
}

fn next_steps(imported: &Imported, out: Option<&Path>, context: &Context) -> String {
    let file = out.map_or("FILE".into(), |out| text::shell_word(&out.to_string_lossy()).into_owned());
    let vars = imported.vars.iter().flat_map(|name| [" --var ", name, "=VALUE"]).collect::<String>();
    let mut steps = vec![(format!("osaurus config apply {file}{vars}"), String::new())];
    let mut seen = BTreeSet::new();
    for secret in imported.secrets.iter().filter(|secret| seen.insert(&secret.reference)) {
        let what = match &secret.reference {
            SecretRef::Env(name) if context.environment.get(name).is_some() => continue,
            SecretRef::File(path) if context.environment.expand(path).is_file() => continue,
            SecretRef::Env(name) => format!("or set {name}"),
            SecretRef::File(_) => "or make that file".into(),
            _ => secret.what.clone(),
        };
        let command = format!("osaurus secret set {}", text::shell_word(&secret.reference.to_string()));
        steps.push((command, if secret.is_needed { what } else { what + "; its server is disabled" }));
    }
    let login = |name: &String| (format!("osaurus mcp login {}", text::shell_word(name)), String::new());
    steps.extend(imported.sign_ins.iter().map(login).chain([("osaurus doctor".into(), String::new())]));

    let heading =
        if out.is_some() { format!("Wrote {file}. Next:") } else { "Save the document, as -o FILE does. Then:".into() };
    let mut lines = format!("\n{BOLD}{}{BOLD:#}\n", text::one_line(&heading));
    for (command, comment) in steps {
        let comment =
            if comment.is_empty() { comment } else { format!("  {DIM}# {}{DIM:#}", text::one_line(&comment)) };
        let _ = writeln!(lines, "  {}{comment}", text::one_line(&command));
    }
    lines
}
