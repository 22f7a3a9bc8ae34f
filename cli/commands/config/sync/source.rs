//! From a command line to a source that can be repeated from any folder.

use std::path::{self, Path, PathBuf};

use clap::Args;
use osaurus_sources::git::Remote;
use osaurus_store::sync::Source;

use crate::commands::config::init::DOCUMENT;
use crate::context::Context;
use crate::documents::VariableArgs;
use crate::failure::{Failure, Outcome};
use crate::schemas::PolicyArgs;

#[derive(Args, Debug)]
pub(super) struct SourceArgs {
    /// The repository, as for `git clone` [default: every remembered source]
    #[arg(value_name = "GIT_URL")]
    url: Option<String>,

    /// A branch, tag or commit [default: the default branch]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,

    /// A document in the repository; several merge in order [default: osaurus-config.yaml]
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<String>,

    #[command(flatten)]
    variables: VariableArgs,

    /// The folder of the repository that documents may read from [default: all of it]
    #[arg(long, value_name = "DIR")]
    root: Option<String>,

    #[command(flatten)]
    policy: PolicyArgs,
}

impl SourceArgs {
    pub(super) fn is_named(&self) -> bool {
        self.url.is_some()
    }

    /// The `--file`s, each in one spelling.
    pub(super) fn files(&self) -> Vec<String> {
        let tidy = |file: &String| {
            let file = if cfg!(windows) { file.replace('\\', "/") } else { file.clone() };
            file.trim().split('/').filter(|part| *part != ".").collect::<Vec<_>>().join("/")
        };
        self.files.iter().map(tidy).collect()
    }

    /// `None` for a bare sync.
    pub(super) fn named(&self, context: &Context, is_dry_run: bool) -> Outcome<Option<(Remote, Source)>> {
        let Some(url) = &self.url else {
            let has_paths = !self.files.is_empty() || self.root.is_some() || self.policy.policy.is_some();
            if has_paths || self.reference.is_some() || !self.variables.is_empty() {
                let message = "--ref, --file, --var, --var-file, --root and --policy describe one source";
                return Err(Failure::new(message, "name its GIT_URL too; `osaurus config sync --list` shows them"));
            }
            return Ok(None);
        };
        let reference = self.reference.as_deref().map(str::trim).filter(|name| *name != "HEAD");
        let remote = remote(context, url, reference)?;
        let lasting = |path: &PathBuf| if is_dry_run { Ok(path.clone()) } else { lasting(path) };
        let source = Source {
            url: remote.to_string(),
            repository: remote.identity(),
            r#ref: reference.map(String::from),
            files: if self.files.is_empty() { vec![DOCUMENT.into()] } else { self.files() },
            root: self.root.clone(),
            vars: self.variables.vars.clone(),
            var_files: self.variables.var_files.iter().map(lasting).collect::<Outcome<_>>()?,
            policy: self.policy.policy.as_ref().map(lasting).transpose()?,
            verify_signature: false,
            locked: false,
        };
        Ok(Some((remote, source)))
    }
}

pub(super) fn remote(context: &Context, url: &str, reference: Option<&str>) -> Outcome<Remote> {
    let url =
        if url.starts_with('~') { context.environment.expand(url).to_string_lossy().into() } else { url.to_owned() };
    Ok(Remote::new(&url, reference, &std::env::current_dir().unwrap_or_default())?)
}

/// A path that later syncs can open. Its links stay, since a mounted file is often replaced by moving one.
fn lasting(path: &Path) -> Outcome<PathBuf> {
    let is_stream = path == Path::new("-") || path.starts_with("/dev/fd") || path == Path::new("/dev/stdin");
    match path::absolute(path) {
        Ok(whole) if !is_stream && whole.is_file() && whole.to_str().is_some() => Ok(whole),
        _ => Err(Failure::new(
            format!("{} is not a file that later syncs could read", path.display()),
            "--var-file and --policy name files of this machine, not pipes or paths in the repository",
        )),
    }
}

/// What messages call a source.
pub(super) fn describe(Source { url, r#ref, files, .. }: &Source) -> String {
    let details: Vec<_> =
        r#ref.iter().chain(files.iter().filter(|_| *files != [DOCUMENT])).map(String::as_str).collect();
    if details.is_empty() { url.clone() } else { format!("{url} ({})", details.join(", ")) }
}

/// The options that a bare sync repeats, without the variables' values.
pub(super) fn options(source: &Source) -> Vec<String> {
    let paths = source
        .var_files
        .iter()
        .map(|path| ("--var-file", path))
        .chain(source.policy.iter().map(|path| ("--policy", path)));
    let flags = [("--verify-signature", source.verify_signature), ("--locked", source.locked)];
    (source.vars.iter().map(|(name, _)| format!("--var {name}")))
        .chain(paths.map(|(flag, path)| format!("{flag} {}", path.display())))
        .chain(source.root.iter().map(|root| format!("--root {root}")))
        .chain(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.into()))
        .collect()
}
