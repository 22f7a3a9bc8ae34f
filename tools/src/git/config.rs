//! The few settings in git's configuration that name further files.
//!
//! `git config` is not asked, since the `git` on the user's `PATH` may be one that the agent can write.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::Lines;

use crate::boundary::real_path;

const LARGEST_FILE: u64 = 1 << 20;
const MOST_FILES: usize = 100;

#[derive(Clone, Debug, Default)]
pub(super) struct Config {
    /// Those that were read, or would be if they existed. Every `includeIf` is taken to hold.
    pub(super) files: BTreeSet<PathBuf>,
    /// Each `core.hooksPath`. A relative one starts at the work tree.
    pub(super) hooks: Vec<PathBuf>,
    /// Whether git reads `config.worktree` too.
    pub(super) is_per_work_tree: bool,
}

impl Config {
    pub(super) fn read(&mut self, file: &Path, home: Option<&Path>) {
        if self.files.len() >= MOST_FILES || !self.files.insert(real_path(file)) {
            return;
        }
        for (section, key, value) in settings(&text(file).unwrap_or_default()) {
            let path = value.strip_prefix("~/").zip(home).map_or_else(|| (&value).into(), |(it, home)| home.join(it));
            match (section.as_str(), key.as_str()) {
                ("extensions", "worktreeconfig") => self.is_per_work_tree = true,
                _ if value.is_empty() => {}
                ("core", "hookspath") => self.hooks.push(path),
                ("include" | "includeif", "path") => self.read(&file.with_file_name("").join(path), home),
                _ => {}
            }
        }
    }
}

/// `None` for anything but a regular file, since opening a pipe might never end.
pub(super) fn text(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    file.is_file().then(|| File::open(file).ok())??.take(LARGEST_FILE).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}

/// Each setting's section and key, in lower case, and its value.
fn settings(text: &str) -> Vec<(String, String, String)> {
    let (mut section, mut found, mut lines) = (String::new(), Vec::new(), text.lines());
    while let Some(mut line) = lines.next().map(str::trim_start) {
        if let Some(header) = line.strip_prefix('[') {
            section = header.chars().take_while(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
            line = header.split_once(']').unwrap_or_default().1;
        }
        let setting = line.split_once('=').filter(|(key, _)| !key.contains(['#', ';']));
        let (key, written) = setting.unwrap_or((line, ""));
        found.push((section.clone(), key.trim().to_lowercase(), value(written, &mut lines)));
    }
    found
}

/// A backslash at the end continues a value on the next of `lines`, but not a comment.
fn value<'a>(written: &'a str, lines: &mut Lines<'a>) -> String {
    let (mut value, mut is_quoted, mut characters) = (String::new(), false, written.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '#' | ';' if !is_quoted => break,
            '\\' if characters.as_str().is_empty() => characters = lines.next().unwrap_or_default().chars(),
            '\\' => value.extend(characters.next()),
            other => value.push(other),
        }
    }
    value.trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backslash_continues_a_value_and_no_comment() {
        let text = "[Core]\r\n# a = C:\\\r\nhooksPath = one\\\r\n/two ; C:\\\r\nhooksPath = \"th#ree\"";
        let hooks = settings(text).into_iter().filter(|(section, key, _)| section == "core" && key == "hookspath");
        assert_eq!(hooks.map(|(.., value)| value).collect::<Vec<_>>(), ["one/two", "th#ree"]);
    }
}
