//! `file_search`.

use std::path::Path;
use std::rc::Rc;

use globset::{GlobBuilder, GlobMatcher};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use osaurus_schema::text::{shorten, some_of};
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::folder::Place;
use super::{FileError, Folder, text};
use crate::{ToolError, Typed};

const USUAL_RESULTS: usize = 50;
const MOST_RESULTS: usize = 500;
const LONGEST_LINE: usize = 300;
/// In bytes. A longer result would be cut in the middle.
const LONGEST_PAGE: usize = 45_000;
const MOST_NAMED: usize = 10;

#[derive(Debug)]
pub struct FileSearch(pub Rc<Folder>);

/// Find lines in files, or files by name. It skips links, binary files and what .gitignore lists.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// A regular expression, which ignores case unless it has a capital. For files: a glob, or part of a name.
    pattern: String,
    /// Default: content.
    target: Option<Target>,
    /// The folder or file to search. Default: everything.
    path: Option<String>,
    /// A glob that files must match, such as *.rs.
    file_pattern: Option<String>,
    max_results: Option<usize>,
    /// How many results to skip.
    offset: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Target {
    Content,
    Files,
}

impl Typed for FileSearch {
    const NAME: &'static str = "file_search";
    type Arguments = Arguments;

    async fn run(&self, arguments: Arguments) -> Result<String, ToolError> {
        let Arguments { pattern, target, path, file_pattern, max_results, offset } = arguments;
        let by_name = target == Some(Target::Files);
        let globs = file_pattern.iter().chain(by_name.then_some(&pattern)).map(|pattern| glob(pattern));
        let globs = globs.collect::<Result<Vec<_>, _>>()?;
        let wanted = (!by_name).then(|| expression(&pattern)).transpose()?;
        let most = max_results.filter(|&most| most > 0).map_or(USUAL_RESULTS, |most| most.min(MOST_RESULTS));
        let mut page = Page { offset: offset.unwrap_or_default(), most, matches: Vec::new(), bytes: 0, total: 0 };
        let mut too_large = Vec::new();

        let mut walk = Walk::new(&self.0, self.0.locate(path.as_deref().unwrap_or_default())?)?;
        while let Some(file) = walk.next_file() {
            // Lets Ctrl-C through in a large folder.
            tokio::task::coop::consume_budget().await;
            if !globs.iter().all(|glob| glob.is_match(file.path())) {
                continue;
            }
            let Some(wanted) = &wanted else {
                page.add(|| file.to_string());
                continue;
            };
            let bytes = self.0.read(&file).unwrap_or_else(|error| {
                too_large.extend(matches!(error, FileError::TooLarge { .. }).then(|| file.to_string()));
                Vec::new()
            });
            let text = text::readable(&bytes).unwrap_or_default();
            for (line, number) in text.lines().zip(1..).filter(|(line, _)| wanted.is_match(line)) {
                page.add(|| format!("{file}:{number}: {}", shorten(line.trim(), LONGEST_LINE)));
            }
        }
        let next_offset = Some(page.offset.saturating_add(page.matches.len())).filter(|&next| next < page.total);
        let mut result = json!({"matches": page.matches, "total": page.total, "next_offset": next_offset});
        if !too_large.is_empty() {
            result["too_large_to_search"] = some_of(&too_large, MOST_NAMED).into();
        }
        Ok(result.to_string())
    }
}

/// Counts every match, and keeps those that were asked for.
struct Page {
    offset: usize,
    most: usize,
    matches: Vec<String>,
    bytes: usize,
    total: usize,
}

impl Page {
    fn add(&mut self, found: impl FnOnce() -> String) {
        if self.total >= self.offset && self.matches.len() < self.most && self.bytes < LONGEST_PAGE {
            self.bytes += self.matches.push_mut(found()).len();
        }
        self.total += 1;
    }
}

/// What is no regular expression, such as `main(`, is meant as plain text.
fn expression(pattern: &str) -> Result<Regex, ToolError> {
    let build =
        |source: &str| RegexBuilder::new(source).case_insensitive(!pattern.contains(char::is_uppercase)).build();
    build(pattern).or_else(|_| build(&regex::escape(pattern))).map_err(|error| ToolError::Arguments(error.to_string()))
}

/// Matches at any depth.
fn glob(pattern: &str) -> Result<GlobMatcher, ToolError> {
    let pattern = pattern.trim_start_matches("./");
    let pattern =
        if pattern.contains(['*', '?', '[', '{']) { format!("**/{pattern}") } else { format!("**/*{pattern}*") };
    let glob = GlobBuilder::new(&pattern).case_insensitive(true).literal_separator(true).build();
    glob.map(|glob| glob.compile_matcher()).map_err(|error| ToolError::Arguments(error.to_string()))
}

/// The files under one place, in order. `ignore`'s own walker goes by paths, which a new link could lead astray.
struct Walk<'a> {
    folder: &'a Folder,
    /// Last first, each with whether it is a folder.
    waiting: Vec<(Place, bool)>,
    /// The `.gitignore` files above the current place, outermost first.
    ignores: Vec<Gitignore>,
}

impl<'a> Walk<'a> {
    fn new(folder: &'a Folder, start: Place) -> Result<Self, FileError> {
        let is_folder = folder.list(&start)?.is_some();
        if !is_folder {
            folder.read(&start)?;
        }
        let mut above: Vec<_> = start.path().ancestors().skip(1).filter_map(|up| gitignore(folder, up)).collect();
        above.reverse();
        Ok(Self { folder, waiting: vec![(start, is_folder)], ignores: above })
    }

    fn next_file(&mut self) -> Option<Place> {
        loop {
            let (place, is_folder) = self.waiting.pop()?;
            if !is_folder {
                return Some(place);
            }
            self.ignores.retain(|rules| place.path().starts_with(rules.path()));
            self.ignores.extend(gitignore(self.folder, place.path()));
            for (entry, kind) in self.folder.list(&place).into_iter().flatten().flatten().rev() {
                if (kind.is_dir() || kind.is_file()) && !self.is_ignored(entry.path(), kind.is_dir()) {
                    self.waiting.push((entry, kind.is_dir()));
                }
            }
        }
    }

    fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.ignores.iter().rev().map(|rules| rules.matched(path, is_folder));
        path.ends_with(".git") || verdicts.find(|verdict| !verdict.is_none()).is_some_and(|it| it.is_ignore())
    }
}

fn gitignore(folder: &Folder, within: &Path) -> Option<Gitignore> {
    let bytes = folder.read(&folder.locate(within.join(".gitignore").to_str()?).ok()?).ok()?;
    let mut rules = GitignoreBuilder::new(within);
    for line in text::readable(&bytes)?.lines() {
        // Git, too, passes over a line that is no pattern.
        let _ = rules.add_line(None, line);
    }
    rules.build().ok()
}
