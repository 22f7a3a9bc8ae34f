//! Fetching one commit into a cache.
//!
//! Each commit is a shallow bare repository of its own, named by its id and moved into place whole. So processes need
//! no lock, and a fetch that was cut short leaves nothing that looks complete.

use std::path::PathBuf;
use std::{fmt, fs, io};

use tempfile::TempDir;

use super::commit::Hash;
use super::process::{Answer, Git};
use super::{Commit, GitError, Remote};

pub(super) const FETCHED: &str = "refs/fetched";

#[derive(Clone, Debug)]
pub struct Client {
    pub cache: PathBuf,
    /// Only cached commits can be had.
    pub is_offline: bool,
    /// Somebody is there to type a password or accept a host key.
    pub may_prompt: bool,
    /// Hears of each repository before it is downloaded.
    pub on_fetch: fn(&Remote),
}

impl Client {
    /// The commit that `remote` names now. One that is named by its full id is fetched only once.
    pub fn fetch(&self, remote: &Remote) -> Result<Commit, GitError> {
        if Commit::is_id(&remote.wanted) && self.cache.join(&remote.wanted).is_dir() {
            return Ok(Commit::in_cache(&self.cache, &remote.wanted));
        }
        if self.is_offline {
            return Err(GitError::Offline { remote: remote.to_string() });
        }
        (self.on_fetch)(remote);
        // Only a fetch tells which hash the other side uses.
        match self.fetch_as(Hash::Sha1, remote) {
            Err(GitError::Fetch { reason, .. }) if reason.contains("mismatched algorithms") => {
                self.fetch_as(Hash::Sha256, remote)
            }
            fetched => fetched,
        }
    }

    fn fetch_as(&self, hash: Hash, remote: &Remote) -> Result<Commit, GitError> {
        let scratch = self.repository(hash)?;
        let git = Git { repository: scratch.path(), may_prompt: self.may_prompt };
        let commit = Commit::in_cache(&self.cache, &download(git, remote)?);
        match fs::rename(scratch.path(), commit.repository()) {
            Err(error) if !commit.repository().is_dir() => Err(self.unusable(&error)),
            _ => Ok(commit),
        }
    }

    /// An empty one, to fetch into.
    pub(super) fn repository(&self, hash: Hash) -> Result<TempDir, GitError> {
        let scratch = self.scratch().map_err(|error| self.unusable(&error))?;
        let git = Git { repository: scratch.path(), may_prompt: false };
        let format = match hash {
            Hash::Sha1 => "--object-format=sha1",
            Hash::Sha256 => "--object-format=sha256",
        };
        git.run(&["init", "--quiet", "--bare", "--template=", format], "")?.map_err(|reason| self.unusable(&reason))?;
        Ok(scratch)
    }

    pub(super) fn unusable(&self, reason: &impl fmt::Display) -> GitError {
        GitError::Cache { folder: self.cache.clone(), reason: reason.to_string() }
    }

    pub(super) fn scratch(&self) -> io::Result<TempDir> {
        fs::create_dir_all(&self.cache)?;
        let mut builder = tempfile::Builder::new();
        // The repository may be a private one.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        builder.prefix("fetching-").tempdir_in(&self.cache)
    }
}

pub(super) fn fetch(git: Git<'_>, arguments: &[&str]) -> Result<Answer, GitError> {
    // `FETCH_HEAD` would keep the URL, with any token in it.
    let quietly = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"];
    git.run(&[&quietly, arguments].concat(), "")
}

/// Gives the commit's id.
fn download(git: Git<'_>, remote: &Remote) -> Result<String, GitError> {
    let fetch = |arguments: &[&str]| fetch(git, arguments);
    let failed = |reason: String| remote.failure(&reason);
    let refspec = format!("{}:{FETCHED}", remote.wanted);
    let name = match fetch(&["--depth=1", "--", &remote.url, &refspec])? {
        Ok(_) => FETCHED,
        // No server hands out a shortened id, and some no id at all, so it is looked for in the whole history.
        Err(_) if remote.may_be_commit() => {
            fetch(&["--", &remote.url, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"])?.map_err(failed)?;
            &remote.wanted
        }
        // A plain file server cannot cut a history short.
        Err(reason) if reason.contains("shallow") => {
            fetch(&["--", &remote.url, &refspec])?.map(|_| FETCHED).map_err(failed)?
        }
        Err(reason) => return Err(failed(reason)),
    };
    let id = git.run(&["rev-parse", "--verify", &format!("{name}^{{commit}}")], "")?.map_err(|_| remote.absent())?;
    Ok(String::from_utf8_lossy(&id).trim().to_owned())
}
