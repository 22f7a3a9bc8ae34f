//! Where a repository is, and how to speak of it without its token.

use std::fmt;
use std::path::{Component, Path};

use osaurus_schema::format::{self, Format};
use osaurus_schema::text;

use super::GitError;

/// A repository, and a branch, tag or commit in it. Both are safe to hand to git. It is displayed without any token.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Remote {
    pub(super) url: String,
    pub(super) wanted: String,
}

impl Remote {
    /// Without `wanted`, the default branch. A `url` that is a relative path starts at `folder`.
    pub fn new(url: &str, wanted: Option<&str>, folder: &Path) -> Result<Self, GitError> {
        let check = |format: Format, text: &str| {
            format(text).map(String::from).map_err(|mistake| GitError::Malformed {
                text: text::one_line(&without_login(text)).into(),
                problem: mistake.problem,
                help: mistake.help,
            })
        };
        let url = check(format::git_url, url)?;
        let url = if Self::is_url(&url) { url } else { local(&folder.join(url)) };
        Ok(Self { url, wanted: check(format::git_ref, wanted.unwrap_or("HEAD"))? })
    }

    /// Git's own rule: anything else is a path, as is `C:\team` on Windows.
    pub(crate) fn is_url(text: &str) -> bool {
        text.split_once(':').is_some_and(|(start, _)| !start.contains('/')) && !Path::new(text).is_absolute()
    }

    pub(super) fn is_local(&self) -> bool {
        !Self::is_url(&self.url) || self.url.starts_with("file:") || Path::new(&self.url).is_absolute()
    }

    /// The last part of its address, which `git clone` would call its folder.
    pub fn name(&self) -> &str {
        let path = without_ending(&self.url);
        path.rsplit(['/', '\\', ':']).next().unwrap_or(path)
    }

    /// Whether its address holds something that is never shown or kept.
    pub fn has_login(&self) -> bool {
        without_login(&self.url) != self.url
    }

    /// What the usual spellings of its address have in common.
    pub fn identity(&self) -> String {
        let address = without_login(&self.url);
        // There `file:///C:/team` is `C:\team`.
        let address = if cfg!(windows) { address.replace("file:///", "").replace('\\', "/") } else { address };
        without_ending(address.strip_prefix("file://").unwrap_or(&address)).into()
    }

    /// The address that `path` leads to from this one, as for a submodule. It never leaves the host.
    pub(super) fn join(&self, path: &Path) -> String {
        if Path::new(&self.url).is_absolute() {
            return local(&Path::new(&self.url).join(path));
        }
        let start = match self.url.split_once("://") {
            Some((scheme, rest)) => scheme.len() + 3 + rest.find('/').unwrap_or(rest.len()),
            None => self.url.find(':').map_or(0, |colon| colon + 1),
        };
        let (host, own) = self.url.split_at(start);
        let slash = if self.url.contains("://") || own.starts_with('/') { "/" } else { "" };
        let mut parts: Vec<_> = own.split('/').filter(|part| !part.is_empty()).map(Into::into).collect();
        for component in path.components() {
            match component {
                Component::ParentDir => drop(parts.pop()),
                Component::Normal(part) => parts.push(part.to_string_lossy()),
                _ => {}
            }
        }
        format!("{host}{slash}{}", parts.join("/"))
    }

    pub(super) fn may_be_commit(&self) -> bool {
        self.wanted.len() >= 7 && self.wanted.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    /// The error for what git said. Git hides a password, but not a token that stands in for the user's name.
    pub(super) fn failure(&self, reason: &str) -> GitError {
        if reason.contains("couldn't find remote ref") {
            return self.absent();
        }
        let reason = reason.replace(&self.url, &self.to_string());
        let reason = reason.split_inclusive([' ', '\'']).map(without_login).collect();
        GitError::Fetch { remote: self.to_string(), reason }
    }

    pub(super) fn absent(&self) -> GitError {
        GitError::NoSuchRef { remote: self.to_string(), wanted: self.wanted.clone() }
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_login(&self.url))
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({})", self.wanted)
    }
}

/// `path` without `.` and `..`, so that it means the same once the folder that it started from is gone.
fn local(path: &Path) -> String {
    let mut tidy = std::path::PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir if tidy.file_name().is_some() && !tidy.is_symlink() => drop(tidy.pop()),
            _ => tidy.push(component),
        }
    }
    tidy.to_string_lossy().into()
}

fn without_ending(url: &str) -> &str {
    url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/')
}

/// Over HTTP, what stands before the host or after a `?` may be a token. SSH needs its user's name.
fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or(rest);
    // A password that was pasted with its `/` makes the start of the address look like a host and a bad port.
    let has_bad_port =
        authority.split_once(':').is_some_and(|(host, port)| !host.starts_with('[') && port.parse::<u16>().is_err());
    let at = authority.rfind('@').or_else(|| rest.rfind('@').filter(|_| has_bad_port));
    let (login, place) = at.map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]));
    match login.split(':').next() {
        _ if scheme.to_ascii_lowercase().contains("http") => {
            format!("{scheme}://{}", place.split(['?', '#']).next().unwrap_or(place))
        }
        Some(user) if scheme.contains("ssh") && !user.is_empty() => format!("{scheme}://{user}@{place}"),
        _ => format!("{scheme}://{place}"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn remote(url: &str) -> Remote {
        Remote::new(url, None, Path::new("/work")).unwrap()
    }

    #[test]
    fn an_address_keeps_what_git_needs_to_find_it_again() {
        for url in ["ssh://git@host.test:2222/a.git", "git@host.test:a.git", "https://[::1]:8/@scope/a", "file:///a@b"]
        {
            assert_eq!(remote(url).to_string(), url);
        }
        assert_eq!(remote("ssh://git:word@host.test/a").to_string(), "ssh://git@host.test/a");
        assert_eq!(remote("https://me@host.test/a.git/?token=1").identity(), "https://host.test/a");
    }

    #[test]
    fn a_relative_address_stays_on_its_host() {
        for (url, path, joined) in [
            ("https://host.test/org/a.git", "../b.git", "https://host.test/org/b.git"),
            ("https://host.test/a", "../../../other.test/b", "https://host.test/other.test/b"),
            ("git@host.test:org/a.git", "agents/../../b", "git@host.test:org/b"),
            ("file:///srv/a/", ".", "file:///srv/a"),
        ] {
            assert_eq!(remote(url).join(Path::new(path)), joined);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_password_is_shown(password in "Z[a-z/?#@%+=]{0,12}Z") {
            prop_assume!(!password.split_once('@').is_some_and(|(_, after)| after.contains('/')));
            let remote = remote(&format!("https://me:{password}@host.test/a.git"));
            prop_assert_eq!(remote.to_string(), "https://host.test/a.git");
            let said = remote.failure(&format!("unable to access '{}/': rejected", remote.url)).to_string();
            prop_assert!(!said.contains('Z'), "{}", said);
        }
    }
}
