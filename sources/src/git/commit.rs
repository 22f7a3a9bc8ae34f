//! A cached commit's files, read from git's objects. Without a checkout, no filter or attribute can act.

use std::fs;
use std::path::{Path, PathBuf};

use super::GitError;
use super::process::{Git, LONGEST_LISTING};

const LINK_MODE: &str = "120000";

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: String,
    repository: PathBuf,
    /// It can be fetched again, so a damaged one leaves the cache.
    pub(super) is_replaceable: bool,
}

/// What a repository's ids are made with. Git fetches only between two that agree, whatever the user's default is.
#[derive(Clone, Copy, Debug)]
pub(super) enum Hash {
    Sha1,
    Sha256,
}

/// A file, or a link whose content is its target.
#[derive(Clone, Debug)]
pub struct Blob {
    pub path: String,
    pub size: u64,
    pub is_link: bool,
    pub id: String,
}

impl Commit {
    pub(super) fn in_cache(cache: &Path, id: &str) -> Self {
        Self { id: id.into(), repository: cache.join(id), is_replaceable: false }
    }

    pub(super) fn repository(&self) -> &Path {
        &self.repository
    }

    pub fn is_id(text: &str) -> bool {
        matches!(text.len(), 40 | 64) && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    }

    pub(super) fn hash(&self) -> Hash {
        if self.id.len() == 40 { Hash::Sha1 } else { Hash::Sha256 }
    }

    /// The first line of its message.
    pub fn subject(&self) -> Result<String, GitError> {
        Ok(self.object()?.lines().skip_while(|line| !line.is_empty()).nth(1).unwrap_or_default().into())
    }

    /// As the commit itself names them, since the repository's history is cut short.
    pub(super) fn parents(&self) -> Result<Vec<String>, GitError> {
        let object = self.object()?;
        Ok(object.lines().skip(1).map_while(|line| line.strip_prefix("parent ")).map(String::from).collect())
    }

    fn object(&self) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.ask(&["cat-file", "commit", &self.id], "")?).into_owned())
    }

    /// Asks git, and so the keys that the user's own configuration trusts.
    pub fn verify(&self) -> Result<(), GitError> {
        let git = Git { repository: &self.repository, may_prompt: false };
        git.run(&["verify-commit", &self.id], "")?.map(drop).map_err(|reason| match reason.as_str() {
            "" => GitError::Unsigned { commit: self.id.clone() },
            _ => GitError::Untrusted { commit: self.id.clone(), reason },
        })
    }

    /// The files at or under `paths`, or without any, every file. Submodules are left out.
    pub(crate) fn blobs(&self, paths: &[&str]) -> Result<Vec<Blob>, GitError> {
        let list = ["--literal-pathspecs", "ls-tree", "-r", "-z", "--long", "--full-tree", &self.id, "--"];
        let listing = self.ask(&[&list, paths].concat(), "")?;
        if listing.len() as u64 > LONGEST_LISTING {
            let excess = format!("too many files: their list is over {} MiB", LONGEST_LISTING >> 20);
            return Err(GitError::TooLarge { remote: format!("the commit {:.10}", self.id), excess });
        }
        let blob = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let [mode, "blob", id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else { return None };
            // Git lists an object that it cannot read with a word for its size, and succeeds.
            let size = size.parse().map_err(|_| self.damaged(format!("it lacks the object {id}")));
            Some(size.map(|size| Blob { path: path.into(), size, is_link: mode == LINK_MODE, id: id.into() }))
        };
        String::from_utf8_lossy(&listing).split('\0').filter_map(blob).collect()
    }

    /// The content of each blob in `ids`, whose sizes the caller has checked.
    pub fn read(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>, GitError> {
        let output = self.ask(&["cat-file", "--batch=%(objectsize)"], &ids.join("\n"))?;
        let mut rest = output.as_slice();
        let mut next = || {
            let (size, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')?);
            let (content, after) = after[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
            rest = after.get(1..)?;
            Some(content.to_vec())
        };
        ids.iter().map(|id| next().ok_or_else(|| self.damaged(format!("it lacks the object {id}")))).collect()
    }

    fn ask(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>, GitError> {
        let git = Git { repository: &self.repository, may_prompt: false };
        git.run(arguments, input)?.map_err(|reason| {
            let is_damage = ["object", "corrupt", "bad file", "not a git repo"].iter().any(|it| reason.contains(it));
            if is_damage { self.damaged(reason) } else { GitError::Stopped(reason) }
        })
    }

    fn damaged(&self, reason: String) -> GitError {
        // Moved first, since half a repository would look like a whole one.
        let aside = self.repository.with_extension("damaged");
        if self.is_replaceable && fs::rename(&self.repository, &aside).is_ok() {
            let _ = fs::remove_dir_all(aside);
            return GitError::Dropped { commit: self.id.clone(), reason };
        }
        GitError::Cache { folder: self.repository.clone(), reason }
    }
}
