//! Checks on text that has a form: names, URLs, variable names. Each gives the tidied text or says what is wrong.

use ecow::EcoString;
use url::Url;

use crate::name::DEFAULT_AGENT;
use crate::{host, text};

pub type Format = fn(&str) -> Result<EcoString, Mistake>;

#[derive(Debug)]
pub struct Mistake {
    /// Completes a sentence that starts with the key's name.
    pub problem: &'static str,
    pub help: &'static str,
    /// The text holds a secret, so no message may quote it.
    pub secret: bool,
}

impl Mistake {
    pub(crate) fn new(problem: &'static str, help: &'static str) -> Self {
        Self { problem, help, secret: false }
    }
}

const LONGEST_NAME: usize = 200;

fn require(holds: bool, problem: &'static str, help: &'static str) -> Result<(), Mistake> {
    if holds { Ok(()) } else { Err(Mistake::new(problem, help)) }
}

/// One line that is not empty, without its outer spaces.
pub fn line(text: &str) -> Result<EcoString, Mistake> {
    let text = text.trim();
    require(!text.is_empty(), "is empty", "give it a value, or remove the key")?;
    let help = "write it on one line, and retype it if it was pasted";
    require(!text.chars().any(text::is_hidden), "has a line break or an invisible character", help)?;
    Ok(text.into())
}

pub fn name(text: &str) -> Result<EcoString, Mistake> {
    let name = line(text)?;
    require(name.chars().count() <= LONGEST_NAME, "is too long", "a name has at most 200 characters")?;
    Ok(name)
}

pub fn agent_name(text: &str) -> Result<EcoString, Mistake> {
    let name = name(text)?;
    let help = "`default` means the Orchestrator, which the `default_agent` section configures";
    require(!name.eq_ignore_ascii_case(DEFAULT_AGENT), "cannot be `default`", help)?;
    Ok(name)
}

pub(crate) fn agent_or_default(text: &str) -> Result<EcoString, Mistake> {
    name(text).map(|name| if name.eq_ignore_ascii_case(DEFAULT_AGENT) { DEFAULT_AGENT.into() } else { name })
}

/// An id that is compared in lower case and can start a tool's name.
pub fn id(text: &str) -> Result<EcoString, Mistake> {
    let id = name(text)?.to_ascii_lowercase();
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    require(plain, "is not an id", "use only letters, digits, `_` and `-`")?;
    Ok(id)
}

/// An HTTP address. It may hold `${secret.NAME}`, but no password of its own unless it stays on this machine.
pub fn url(text: &str) -> Result<EcoString, Mistake> {
    let text = line(text)?;
    let parsed = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
    require(parsed.is_some(), "is not an HTTP address", "write it in full, as in `https://api.example.com/v1`")?;
    Ok(text)
}

/// The address that API paths are added to, so a closing slash means nothing.
pub fn base_url(text: &str) -> Result<EcoString, Mistake> {
    url(text).map(|url| if url.contains('?') { url } else { url.trim_end_matches('/').into() })
}

/// Refuses text in which a URL carries a password to another machine.
pub fn no_url_password(text: &str) -> Result<(), Mistake> {
    let leaks = |(at, _): (usize, &str)| {
        let rest = &text[at + 3..];
        let authority = rest.split(['/', '?', '#', ' ', '\n']).next().unwrap_or(rest);
        let Some((login, host)) = authority.rsplit_once('@') else { return false };
        let password = login.split_once(':').map_or("", |(_, password)| password);
        let placeholder = password.starts_with("${") && password.ends_with('}');
        !password.is_empty() && !placeholder && !host::is_loopback(&format!("http://{host}"))
    };
    if text.match_indices("://").any(leaks) {
        let help = "keep it out of the document: an MCP server can take it as `${secret.NAME}` from its \
                    `secret_env_refs`, and a provider from `api_key_ref` or `secret_header_refs`";
        return Err(Mistake { problem: "has a password inside a URL", help, secret: true });
    }
    Ok(())
}

pub fn variable_name(text: &str) -> Result<EcoString, Mistake> {
    let name = name(text)?;
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    require(plain, "is not a variable's name", "use only letters, digits and `_`")?;
    Ok(name)
}

pub fn header_name(text: &str) -> Result<EcoString, Mistake> {
    let name = name(text)?;
    let token = name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c));
    require(token, "is not a header's name", "use only letters, digits and `-`")?;
    Ok(name)
}

/// A tool's name, which may end in `*`.
pub fn tool_pattern(text: &str) -> Result<EcoString, Mistake> {
    let pattern = name(text)?;
    let stem = pattern.strip_suffix('*').unwrap_or(&pattern);
    let help = "write one tool's name, or the start of a name and then `*`, as in `file_*`";
    require(!stem.contains(['*', ',', ' ']), "is not a tool's name", help)?;
    Ok(pattern)
}

/// A host, with an optional port or a leading `*.`.
pub(crate) fn host_pattern(text: &str) -> Result<EcoString, Mistake> {
    let pattern = line(text)?.to_lowercase();
    let host = pattern.strip_prefix("*.").unwrap_or(&pattern);
    let valid = !host.contains(['/', '*', '@', '?', '#', ',']) && Url::parse(&format!("http://{host}")).is_ok();
    require(valid, "is not a host", "write the host alone, as in `example.com`, `*.example.com` or `[::1]:8080`")?;
    Ok(pattern)
}

/// The path of a file inside a skill.
pub fn inner_path(text: &str) -> Result<EcoString, Mistake> {
    let path = line(text)?;
    let inside = !path.contains(['\\', ':']) && path.split('/').all(|part| !matches!(part, "" | "." | ".."));
    require(inside, "is not a path inside the skill", "write a relative path with `/`, as in `references/api.md`")?;
    Ok(path)
}

/// The path of a file in a test's scratch folder.
pub(crate) fn scratch_path(text: &str) -> Result<EcoString, Mistake> {
    let outside = Mistake::new("is not a path inside the folder", "write a relative path with `/`, as in `notes/a.md`");
    inner_path(text.trim().trim_start_matches("./")).map_err(|_| outside)
}

/// Where a git repository is. Git must not take it for an option, or for the name of a program that fetches.
pub fn git_url(text: &str) -> Result<EcoString, Mistake> {
    let url = line(text)?;
    let names_a_helper = url.split_once("::").is_some_and(|(start, _)| !start.contains(['/', '[']));
    let help = "write it as for `git clone`: `https://…`, `git@host:path` or a folder";
    require(!url.starts_with('-') && !names_a_helper, "is not a repository's address", help)?;
    Ok(url)
}

/// A branch, tag or commit. Git must not take it for an option, a pattern or a refspec.
pub fn git_ref(text: &str) -> Result<EcoString, Mistake> {
    let name = name(text)?;
    let plain = !name.starts_with(['-', '+']) && !name.contains([' ', ':', '*', '?', '[', '^', '~', '\\']);
    require(plain, "is not a branch, tag or commit", "write its name alone, as in `main` or `v1.2.0`")?;
    Ok(name)
}

/// A folder that means the same wherever the tool is started.
pub fn folder(text: &str) -> Result<EcoString, Mistake> {
    let path = line(text)?;
    let on_drive = path.get(1..3).is_some_and(|start| start == ":\\" || start == ":/");
    let anchored = path.starts_with(['/', '\\']) || path == "~" || path.starts_with("~/") || path.starts_with("~\\");
    require(anchored || on_drive, "is a relative path", "start it with `/` or `~/`, since agents run from any folder")?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_passwords_that_leave_the_machine_are_refused() {
        assert!(no_url_password("--dsn=postgres://app:hunter2@db.example.com/app").is_err());
        for fine in [
            "postgres://app:hunter2@localhost:5432/app",
            "postgres://app:${secret.DB}@db.example.com/app",
            "ssh://git@example.com:22/repo",
            "https://example.com:8080/@scope/name",
        ] {
            assert!(no_url_password(fine).is_ok(), "{fine}");
        }
    }

    #[test]
    fn skill_files_stay_inside_the_skill() {
        assert!(inner_path("references/api.md").is_ok());
        for path in ["../x", "/etc/x", "a/../../x", "a\\b", "C:x", "a//b"] {
            assert!(inner_path(path).is_err(), "{path}");
        }
    }
}
