//! Following a branch or tag as it moves, for a machine that asks every few minutes.

use std::fs;
use std::path::Path;
use std::time::Duration;

use super::client::{FETCHED, fetch};
use super::process::Git;
use super::{Client, Commit, GitError, Remote};

/// A commit that nobody has followed for this long leaves the cache.
const KEPT_FOR: Duration = Duration::from_hours(7 * 24);
/// A file in a commit's repository, which is written each time that the commit is followed.
const LAST_USE: &str = "followed";
/// Most machines are a few commits behind, and then need not fetch the whole history.
const RECENT: &str = "--depth=64";

/// A client whose cache is tidied, and so must not be the one that pins rely on.
#[derive(Debug)]
pub struct Follower(Client);

impl Follower {
    pub fn new(mut client: Client) -> Self {
        client.cache.push("followed");
        Self(client)
    }

    /// The commit that `remote` names now. If that is still `last`, nothing is downloaded. Offline, it is `last`.
    pub fn latest(&self, remote: &Remote, last: Option<&str>) -> Result<Commit, GitError> {
        let Self(client) = self;
        let cached = last.filter(|id| Commit::is_id(id)).map(|id| Commit::in_cache(&client.cache, id));
        let mut commit = match cached.filter(|commit| commit.repository().is_dir()) {
            Some(commit) if client.is_offline || self.is_still(remote, &commit)? => commit,
            _ => client.fetch(remote)?,
        };
        // A cache that cannot be tidied still works.
        let _ = fs::write(commit.repository().join(LAST_USE), "\n");
        if last != Some(&commit.id) {
            let _ = self.sweep();
        }
        commit.is_replaceable = !client.is_offline;
        Ok(commit)
    }

    fn is_still(&self, remote: &Remote, commit: &Commit) -> Result<bool, GitError> {
        // Somebody who types a password would have to type it again for the fetch. An id needs no asking.
        if self.0.may_prompt || Commit::is_id(&remote.wanted) {
            return Ok(false);
        }
        let (git, wanted) = (Git { repository: commit.repository(), may_prompt: false }, &remote.wanted);
        let listed = git.run(&["ls-remote", "--", &remote.url, wanted, &format!("{wanted}^{{}}")], "")?;
        let listed = String::from_utf8_lossy(&listed.map_err(|reason| remote.failure(&reason))?).into_owned();
        let id_of = |name: &str| listed.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix('\t'));
        // In git's own order. An annotated tag is listed again with `^{}`, for the commit that it names.
        let names = ["", "refs/", "refs/tags/", "refs/heads/"].map(|folder| format!("{folder}{wanted}"));
        Ok(match names.iter().find_map(|name| id_of(&format!("{name}^{{}}")).or_else(|| id_of(name))) {
            Some(id) => id == commit.id,
            None => remote.may_be_commit() && commit.id.starts_with(wanted),
        })
    }

    /// Whether `earlier` is `commit`, or in its history.
    pub fn descends(&self, remote: &Remote, commit: &Commit, earlier: &str) -> Result<bool, GitError> {
        if commit.id == earlier || commit.parents()?.iter().any(|parent| parent == earlier) {
            return Ok(true);
        }
        for depth in [&[RECENT][..], &[]] {
            let scratch = self.0.repository(commit.hash())?;
            let git = Git { repository: scratch.path(), may_prompt: self.0.may_prompt };
            match fetch(git, &[depth, &["--", &remote.url, &format!("{}:{FETCHED}", remote.wanted)]].concat())? {
                Err(reason) if depth.is_empty() => return Err(remote.failure(&reason)),
                _ if git.run(&["merge-base", "--is-ancestor", earlier, &commit.id], "")?.is_ok() => return Ok(true),
                _ => {}
            }
        }
        Ok(false)
    }

    /// Removes old commits, and what killed processes left.
    fn sweep(&self) -> std::io::Result<()> {
        let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
        let is_old = |path: &Path| [path, &path.join(LAST_USE)].into_iter().filter_map(age).min() > Some(KEPT_FOR);
        let paths = fs::read_dir(&self.0.cache)?.flatten().map(|entry| entry.path());
        for path in paths.filter(|path| is_old(path)) {
            // Moved first, since half a repository would look like a whole one.
            fs::rename(path, self.0.scratch()?.path().join("old"))?;
        }
        Ok(())
    }

    pub(super) fn client(&self) -> &Client {
        &self.0
    }
}
