//! A commit's files in a scratch folder, for documents to be read from.
//!
//! They are written from git's objects, so no filter, attribute or line-ending setting makes two machines differ. The
//! folder is never reused: a file that a cleaner took from it would look like an agent that the team had dropped.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use osaurus_schema::text;
use tempfile::TempDir;

use super::{Blob, Commit, Follower, GitError, Remote};
use crate::file::LARGEST_FILE;
use crate::root::may_hold_secrets;

const MOST_FILES: usize = 200_000;
const LARGEST_TREE: u64 = 2 << 30;
/// How much is held in memory at once.
const BATCH: u64 = 32 << 20;

#[derive(Debug)]
pub struct Unpacked {
    /// The top of the repository, with its links resolved.
    pub folder: PathBuf,
    remote: Remote,
    commit: String,
    _scratch: TempDir,
}

impl Follower {
    /// Unpacks what is at or under `paths`, where `.` is everything.
    pub fn unpack(&self, remote: &Remote, commit: &Commit, paths: &[&Path]) -> Result<Unpacked, GitError> {
        let paths: Vec<_> = paths.iter().map(|path| path.strip_prefix(".").unwrap_or(path)).collect();
        // Git would not make any other path, but it fetches one.
        let is_plain = |path: &Path| path.components().all(|part| matches!(part, Component::Normal(_)));
        let spell = |path: &&Path| path.iter().map(OsStr::to_string_lossy).collect::<Vec<_>>().join("/");
        let wanted: Vec<_> = paths.iter().filter(|path| is_plain(path)).map(spell).collect();
        let wanted = if wanted.contains(&String::new()) { &[][..] } else { &wanted };
        let mut blobs = commit.blobs(&wanted.iter().map(String::as_str).collect::<Vec<_>>())?;
        blobs.retain(|blob| {
            is_plain(blob.path.as_ref()) && paths.iter().any(|it| Path::new(&blob.path).starts_with(it))
        });
        // No document can name a file whose name is not UTF-8, and two such names may read alike.
        blobs.retain(|blob| !blob.path.contains(char::REPLACEMENT_CHARACTER));
        let too_large = |excess| Err(GitError::TooLarge { remote: remote.to_string(), excess });
        if blobs.len() > MOST_FILES {
            return too_large(format!("more than {MOST_FILES} files"));
        }
        if blobs.iter().map(weight).sum::<u64>() > LARGEST_TREE {
            return too_large(format!("more than {} GiB of files", LARGEST_TREE >> 30));
        }
        let client = self.client();
        let scratch = client.scratch().map_err(|error| client.unusable(&error))?;
        let folder = dunce::canonicalize(scratch.path()).map_err(|error| client.unusable(&error))?;
        let failed = |path: &Path, error| GitError::Unpack { path: path.display().to_string(), error };

        // Folders first and links last, so that nothing is ever written through a link.
        let parents: BTreeSet<_> = blobs.iter().filter_map(|blob| Path::new(&blob.path).parent()).collect();
        for parent in parents {
            fs::create_dir_all(folder.join(parent)).map_err(|error| failed(parent, error))?;
        }
        blobs.sort_by_key(|blob| blob.is_link);
        let mut rest = blobs.as_slice();
        while !rest.is_empty() {
            let mut total = 0;
            let fits = |blob: &&Blob| {
                total += weight(blob);
                total <= BATCH
            };
            let batch;
            (batch, rest) = rest.split_at(rest.iter().take_while(fits).count().max(1));
            let ids: Vec<_> = batch.iter().filter(|blob| weight(blob) > 0).map(|blob| blob.id.as_str()).collect();
            let mut contents = commit.read(&ids)?.into_iter();
            for blob in batch {
                let content = if weight(blob) > 0 { contents.next() } else { None };
                write(&folder.join(&blob.path), blob, &content.unwrap_or_default())
                    .map_err(|error| failed(Path::new(&blob.path), error))?;
            }
        }
        Ok(Unpacked { folder, remote: remote.clone(), commit: commit.id.clone(), _scratch: scratch })
    }
}

/// The bytes that are copied. A file that no document could read gets only its size, for which it is then refused.
fn weight(blob: &Blob) -> u64 {
    if blob.size > LARGEST_FILE { 0 } else { blob.size }
}

fn write(path: &Path, blob: &Blob, content: &[u8]) -> io::Result<()> {
    if blob.is_link {
        // Windows lets few users make links, so there a document that names one is told that it does not exist.
        #[cfg(unix)]
        std::os::unix::fs::symlink(&*String::from_utf8_lossy(content), path)?;
        return Ok(());
    }
    let mut file = File::create_new(path)?;
    if blob.size > LARGEST_FILE { file.set_len(LARGEST_FILE + 1) } else { file.write_all(content) }
}

impl Unpacked {
    /// Where `path`, from the top of the repository, really is.
    pub fn find(&self, path: &str) -> Result<PathBuf, GitError> {
        let outside = || GitError::Outside { path: path.into() };
        if Path::new(path).has_root() {
            return Err(outside());
        }
        let real = dunce::canonicalize(self.folder.join(path)).map_err(|_| self.lacks(path))?;
        let is_inside = real.strip_prefix(&self.folder).is_ok_and(|inner| !may_hold_secrets(inner));
        if is_inside { Ok(real) } else { Err(outside()) }
    }

    fn lacks(&self, path: &str) -> GitError {
        let is_shown = |entry: &walkdir::DirEntry| {
            !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.file_name() != "recordings"
        };
        let walk = walkdir::WalkDir::new(&self.folder).min_depth(1).max_depth(3).into_iter().filter_entry(is_shown);
        let mut documents: Vec<_> = (walk.flatten())
            .filter(|entry| entry.path().extension().is_some_and(|ending| ending == "yaml" || ending == "yml"))
            .filter_map(|entry| Some((entry.depth(), entry.path().strip_prefix(&self.folder).ok()?.to_owned())))
            .collect();
        documents.sort();
        let names: Vec<_> = documents.iter().map(|(_, path)| path.display()).collect();
        let others = if names.is_empty() { String::new() } else { format!("; it has {}", text::some_of(&names, 8)) };
        GitError::NoSuchFile { place: format!("{} at {:.10}", self.remote, self.commit), path: path.into(), others }
    }

    /// The repository that a document in `folder` means by `url`. A relative one starts at this one's address.
    pub(crate) fn remote(&self, url: &str, wanted: Option<&str>, folder: &Path) -> Result<Remote, GitError> {
        let mut remote = Remote::new(url, wanted, folder)?;
        if !Remote::is_url(url) && !Path::new(url).has_root() {
            remote.url = self.remote.join(&folder.strip_prefix(&self.folder).unwrap_or(Path::new("")).join(url));
        }
        if remote.is_local() && !self.remote.is_local() {
            return Err(GitError::OnThisMachine { remote: remote.to_string() });
        }
        Ok(remote)
    }
}
