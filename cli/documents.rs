//! The arguments of every command that reads documents.

use std::path::{Path, PathBuf};
use std::{env, io, thread};

use clap::Args;
use osaurus_schema::Document;
use osaurus_sources::skill::{Fetching, Lockfile};
use osaurus_sources::{Input, Options, Variables, git};
use osaurus_store::{Origin, Snapshot};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::problems::Problems;

#[derive(Args, Debug)]
pub(crate) struct DocumentArgs {
    /// YAML or JSON documents, merged in order; `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    pub(crate) variables: VariableArgs,

    /// The folder that documents may read from [default: the first file's git work tree, or else its folder]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

#[derive(Args, Debug)]
pub(crate) struct VariableArgs {
    /// Set a variable
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = AssignmentParser)]
    pub(crate) vars: Vec<(String, String)>,

    /// Set variables from a YAML or JSON map
    #[arg(long = "var-file", value_name = "FILE")]
    pub(crate) var_files: Vec<PathBuf>,
}

impl VariableArgs {
    pub(crate) fn is_empty(&self) -> bool {
        self.vars.is_empty() && self.var_files.is_empty()
    }

    pub(crate) fn open(&self) -> Outcome<Variables> {
        let files = self.var_files.iter().map(|path| open(path)).collect::<Outcome<_>>()?;
        Ok(Variables { files, arguments: self.vars.clone(), ..Variables::default() })
    }
}

/// Unlike a plain parser it does not repeat a bad argument, which may be a secret.
#[derive(Clone)]
struct AssignmentParser;

impl clap::builder::TypedValueParser for AssignmentParser {
    type Value = (String, String);

    fn parse_ref(
        &self,
        _: &clap::Command,
        _: Option<&clap::Arg>,
        argument: &std::ffi::OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let assignment = argument.to_str().and_then(|argument| argument.split_once('='));
        let malformed = || clap::Error::raw(clap::error::ErrorKind::InvalidValue, "--var takes NAME=VALUE\n");
        assignment.map(|(name, value)| (name.trim().to_owned(), value.to_owned())).ok_or_else(malformed)
    }
}

/// A document, and the files that it came from.
#[derive(Debug)]
pub(crate) struct Read {
    pub(crate) document: Document,
    pub(crate) provenance: Provenance,
    pub(crate) lockfile: Option<Lockfile>,
}

#[derive(Debug)]
pub(crate) struct Provenance {
    /// The files that the command named. A pipe has only a name.
    named: Vec<(String, Option<PathBuf>)>,
    all: Vec<PathBuf>,
    owner: Option<osaurus_schema::EcoString>,
}

impl Provenance {
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.all.iter()
    }

    /// Runs git, so call it only when there is something to record.
    pub(crate) fn fill(&self, origin: Origin) -> Origin {
        let checkout = self.named.iter().find_map(|(_, path)| git::checkout(path.as_ref()?, &self.all));
        let files =
            self.named.iter().map(|(name, path)| path.as_ref().map_or(name.clone(), |path| path.display().to_string()));
        Origin {
            files: files.collect(),
            git_modified: checkout.as_ref().is_some_and(|checkout| checkout.is_modified),
            git_commit: checkout.map(|checkout| checkout.commit),
            owner: self.owner.clone(),
            ..origin
        }
    }
}

/// Through a link, a pull request could have any file quoted in an error, or overwritten.
pub(crate) fn refuse_stray_link(path: &Path) -> Outcome<()> {
    let Some(link) = git::stray_link(path) else { return Ok(()) };
    let message = format!("{} is a link that leads out of its git work tree, or to a private file", link.display());
    Err(Failure::new(message, "a commit may have put it there; if you trust it, name the path that it leads to"))
}

pub(crate) fn open(path: &Path) -> Outcome<Input> {
    refuse_stray_link(path)?;
    open_anywhere(path)
}

/// For a file that no message quotes.
pub(crate) fn open_anywhere(path: &Path) -> Outcome<Input> {
    Ok(if path == Path::new("-") { Input::piped("standard input", io::stdin())? } else { Input::open(path)? })
}

impl DocumentArgs {
    pub(crate) fn open(&self) -> Outcome<Vec<Input>> {
        self.files.iter().map(|path| open(path)).collect()
    }

    /// Whether anything but files was given.
    pub(crate) fn has_options(&self) -> bool {
        !self.variables.is_empty() || self.root.is_some()
    }

    pub(crate) fn options(&self, fetching: Option<Fetching>) -> Outcome<Options> {
        let real = |folder: &Path| {
            let failure = |error| {
                Failure::new(format!("cannot use the folder {}: {error}", folder.display()), "name one that exists")
            };
            dunce::canonicalize(folder).map_err(failure)
        };
        Ok(Options {
            variables: self.variables.open()?,
            root: self.root.as_deref().map(real).transpose()?,
            working_folder: real(&env::current_dir().unwrap_or_else(|_| ".".into()))?,
            fetching,
        })
    }

    pub(crate) fn read(&self, fetching: Option<Fetching>, problems: &mut Problems) -> Outcome<Read> {
        read(self.open()?, &self.options(fetching)?, problems)
    }
}

/// Mistakes that leave the document usable stay in `problems`, so that the planner's are shown with them.
pub(crate) fn read(inputs: Vec<Input>, options: &Options, problems: &mut Problems) -> Outcome<Read> {
    if let Some(plan) = inputs.iter().find(|input| osaurus_applier::SavedPlan::is_in(&input.text)) {
        let hint = "give it, alone, to `osaurus config apply`";
        return Err(Failure::new(format!("{} is a saved plan, not a document", plan.name), hint));
    }
    let named = inputs.iter().map(|input| (input.name.clone(), input.path.clone())).collect();
    let loaded = osaurus_sources::load(inputs, options, &mut problems.sources, &mut problems.diagnostics);
    let Some(document) = loaded.document else {
        return Err(problems.report().err().unwrap_or_else(|| Failure::new("the document cannot be read", "")));
    };
    let provenance = Provenance { named, all: loaded.paths, owner: document.owner().cloned() };
    Ok(Read { document, provenance, lockfile: loaded.lockfile })
}

/// Reads the store while `work` reads the documents.
pub(crate) fn while_observing<T>(context: &Context, work: impl FnOnce() -> Outcome<T>) -> Outcome<(T, Snapshot)> {
    thread::scope(|scope| {
        let observer = scope.spawn(|| context.applier().observe());
        let worked = work();
        let snapshot = observer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok((worked?, snapshot?))
    })
}
