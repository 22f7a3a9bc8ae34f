use std::io;
use std::path::PathBuf;

use super::process::LONGEST_WAIT;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("{text} {problem}")]
    Malformed { text: String, problem: &'static str, help: &'static str },
    #[error("cannot run git: {0}")]
    CannotRun(io::Error),
    #[error("there is no temporary file for git's output: {0}")]
    Scratch(io::Error),
    #[error("git stopped while it read a cached commit. {0}")]
    Stopped(String),
    #[error("cannot fetch {remote}: {reason}")]
    Fetch { remote: String, reason: String },
    #[error("{remote} has no branch, tag or commit {wanted}")]
    NoSuchRef { remote: String, wanted: String },
    #[error("git did not finish within {} minutes", LONGEST_WAIT.as_secs() / 60)]
    TimedOut,
    #[error("{remote} would have to be fetched, which --offline forbids")]
    Offline { remote: String },
    #[error("cannot use the cache {}: {reason}", folder.display())]
    Cache { folder: PathBuf, reason: String },
    #[error("the cache's copy of the commit {commit:.10} was damaged, and has been dropped: {reason}")]
    Dropped { commit: String, reason: String },
    #[error("the commit {commit:.10} is not signed")]
    Unsigned { commit: String },
    #[error("git does not accept the signature of the commit {commit:.10}: {reason}")]
    Untrusted { commit: String, reason: String },
    #[error("{remote} has {excess}")]
    TooLarge { remote: String, excess: String },
    #[error("cannot unpack {path} from the repository: {error}")]
    Unpack { path: String, error: io::Error },
    #[error("{place} has no {path}{others}")]
    NoSuchFile { place: String, path: String, others: String },
    #[error("{path} leads outside the repository, or to a file that may hold secrets")]
    Outside { path: String },
    #[error("{remote} is on this machine, which a document that is synced from elsewhere may not read")]
    OnThisMachine { remote: String },
}

impl GitError {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Malformed { help, .. } => help,
            Self::CannotRun(_) => "install git, and put it on PATH",
            Self::Scratch(_) | Self::Stopped(_) => "check that TMPDIR names a folder that has room",
            Self::Fetch { .. } | Self::TimedOut => {
                "check that `git ls-remote` reaches the repository; without a terminal, git may not ask for a password or host key"
            }
            Self::NoSuchRef { .. } => {
                "`git ls-remote` lists what it has; if a pinned commit is gone, `osaurus config lock --update` pins anew"
            }
            Self::Offline { .. } => "run `osaurus config lock` once with a network, which pins and caches it",
            Self::Cache { .. } => "delete that folder, or name another cache with OSAURUS_CACHE_DIR",
            Self::Dropped { .. } => "run the command again, which fetches it anew",
            Self::Unsigned { .. } => "push one made with `git commit -S`; a signed tag does not stand in for that",
            Self::Untrusted { .. } => {
                "if you trust the signer, list their SSH key in the file that git's global \
                 `gpg.ssh.allowedSignersFile` names, or import their GPG key"
            }
            Self::OnThisMachine { .. } => "name it by its URL, or by a path that starts at the synced repository's",
            Self::TooLarge { .. } => "name the folder that holds the documents with `--root`",
            Self::Unpack { .. } => {
                "check that the cache has room, that this system allows the name, and that no other differs only in case"
            }
            Self::NoSuchFile { .. } | Self::Outside { .. } => {
                "`--file` and `--root` take paths from the top of the repository"
            }
        }
    }
}
