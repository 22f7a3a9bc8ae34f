//! Recordings on disk: a YAML file for each test, in one folder for each document.

use std::collections::HashSet;
use std::fs::{self};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use osaurus_schema::export::{Format, Tree};
use osaurus_schema::{Diagnostics, Span, name, read, syntax, text};
use osaurus_sources::FileError;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::recording::digest;
use super::{GitSkills, Recording};

const HEADER: &str = "# Written by `osaurus test --record`. Commit it, and record again instead of editing it.";
const FORMAT: u64 = 1;
/// No test's file is called so, since it lacks a digest.
const GIT_SKILLS: &str = "git-skills.yaml";
const LONGEST_STEM: usize = 60;
/// The key of a text that is written as a list of quoted lines.
const LINES: &str = "lines";

#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    #[error("there is no recording at {}", .0.display())]
    Missing(PathBuf),
    #[error("{} is not a plain file", .0.display())]
    NotAFile(PathBuf),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{} has format {found}, and this version reads format {FORMAT}", path.display())]
    Newer { path: PathBuf, found: u64 },
    #[error("{} is damaged: {problem}", path.display())]
    Damaged { path: PathBuf, problem: String },
    #[error("{} was edited or merged after it was recorded", .0.display())]
    Edited(PathBuf),
    #[error("cannot write the recording: {0}")]
    Unwritable(String),
}

impl RecordingError {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Missing(_) => {
                "run the test with `--record`, and commit the file; if the document was renamed, rename its folder of recordings"
            }
            Self::NotAFile(_) => "remove it, and run the test with `--record`",
            Self::File(FileError::Unreadable { .. }) => "check that you may read it",
            Self::Newer { .. } => "upgrade osaurus",
            Self::File(_) | Self::Damaged { .. } | Self::Edited(_) => {
                "restore it from git, or run the test with `--record`"
            }
            Self::Unwritable(_) => "report this as a bug",
        }
    }
}

/// The folder that holds one document's recordings.
#[derive(Debug)]
pub struct Recordings(pub PathBuf);

impl Recordings {
    pub fn path(&self, test: &str) -> Result<PathBuf, RecordingError> {
        self.plain_file(&file_name(test))
    }

    pub fn read(&self, test: &str) -> Result<Recording, RecordingError> {
        read_file(&self.path(test)?)
    }

    pub fn git_skills_path(&self) -> Result<PathBuf, RecordingError> {
        self.plain_file(GIT_SKILLS)
    }

    pub fn git_skills(&self) -> Result<GitSkills, RecordingError> {
        read_file(&self.git_skills_path()?)
    }

    /// Through a link, a pull request could have any file read or overwritten.
    fn plain_file(&self, name: &str) -> Result<PathBuf, RecordingError> {
        let path = self.0.join(name);
        match path.symlink_metadata() {
            Ok(found) if !found.is_file() => Err(RecordingError::NotAFile(path)),
            _ => Ok(path),
        }
    }

    /// The recordings that a document with these tests has no use for, sorted.
    pub fn leftovers(&self, tests: impl Iterator<Item = impl AsRef<str>>, has_git_skills: bool) -> Vec<PathBuf> {
        let wanted = tests.map(|test| file_name(test.as_ref())).chain(has_git_skills.then(|| GIT_SKILLS.into()));
        let wanted: HashSet<_> = wanted.map(|name| self.0.join(name)).collect();
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_file())).map(|entry| entry.path());
        let is_ours = |path: &PathBuf| read_text(path).is_ok_and(|text| text.starts_with(HEADER));
        let mut leftovers: Vec<_> = files.filter(|path| !wanted.contains(path) && is_ours(path)).collect();
        leftovers.sort();
        leftovers
    }
}

/// The words are for people. The digest keeps apart names that have the same words or none, and `nul` from Windows.
fn file_name(test: &str) -> String {
    let (folded, words) = (name::fold(test), name::ascii_words(&name::fold(test), "-"));
    let stem = words.get(..LONGEST_STEM).unwrap_or(&words).trim_end_matches('-');
    format!("{}-{:.8}.yaml", if stem.is_empty() { "test" } else { stem }, digest(folded.as_bytes()))
}

fn read_text(path: &Path) -> Result<String, FileError> {
    Ok(osaurus_sources::Input::open(path)?.text)
}

fn read_file<T: Serialize + DeserializeOwned>(path: &Path) -> Result<T, RecordingError> {
    match read_text(path) {
        Err(FileError::Unreadable { source, .. }) if source.kind() == ErrorKind::NotFound => {
            Err(RecordingError::Missing(path.into()))
        }
        text => parse(&text?, path),
    }
}

impl Recording {
    pub fn to_yaml(&self) -> Result<String, RecordingError> {
        to_yaml(self)
    }
}

impl GitSkills {
    pub fn to_yaml(&self) -> Result<String, RecordingError> {
        to_yaml(self)
    }
}

fn to_yaml(content: &impl Serialize) -> Result<String, RecordingError> {
    let mut members = serde_json::Map::from_iter([("format".into(), FORMAT.into())]);
    members.extend(json!(content).as_object().cloned().unwrap_or_default());
    members.insert("checksum".into(), checksum(content).into());
    let yaml = tree(members.into()).write(Format::Yaml);
    let yaml = yaml.map_err(|error| RecordingError::Unwritable(error.to_string()))?;
    Ok(format!("{HEADER}\n{}\n", yaml.trim_end()))
}

/// Of what the file means, so line ends, comments and layout may change.
fn checksum(content: &impl Serialize) -> String {
    digest(json!(content).to_string())
}

fn parse<T: Serialize + DeserializeOwned>(text: &str, path: &Path) -> Result<T, RecordingError> {
    let damaged =
        |problem: &str| RecordingError::Damaged { path: path.into(), problem: text::shorten(problem, 200).into() };
    if text.lines().any(|line| line.starts_with("<<<<<<< ")) {
        return Err(damaged("it holds a merge conflict"));
    }
    let documents = syntax::parse(Span::NONE.file(), text, &mut Diagnostics::default());
    let Some([document]) = documents.as_deref() else { return Err(damaged("it is not one YAML document")) };
    let Value::Object(mut members) = join_lines(json!(read::untyped(document))) else {
        return Err(damaged("it is not a recording"));
    };
    match members.remove("format").as_ref().and_then(Value::as_u64) {
        Some(FORMAT) => {}
        Some(found) if found > FORMAT => return Err(RecordingError::Newer { path: path.into(), found }),
        _ => return Err(damaged("it states no known `format`")),
    }
    let stated = members.remove("checksum").ok_or_else(|| damaged("its end is missing"))?;
    let content = serde_json::from_value::<T>(members.into()).map_err(|error| damaged(&error.to_string()))?;
    if stated == checksum(&content) { Ok(content) } else { Err(RecordingError::Edited(path.into())) }
}

fn tree(value: Value) -> Tree {
    match value {
        Value::String(text) if !text.contains('\n') => Tree::Scalar(text.as_str().into()),
        // Editors and commit hooks strip the spaces that end a line of a block.
        Value::String(text) if text.trim().is_empty() || text.split('\n').any(|line| line.trim_end() != line) => {
            let lines = text.split('\n').map(|line| Tree::Scalar(line.into()));
            Tree::Map(vec![(LINES.into(), Tree::List(lines.collect()))])
        }
        Value::String(text) => Tree::Block(text.into()),
        Value::Array(items) => Tree::List(items.into_iter().map(tree).collect()),
        Value::Object(members) => Tree::Map(members.into_iter().map(|(key, it)| (key.into(), tree(it))).collect()),
        other => Tree::Scalar(serde_json::from_value(other).unwrap_or_else(|_| osaurus_schema::Kind::Null.into())),
    }
}

fn join_lines(value: Value) -> Value {
    if let Some(lines) = value[LINES].as_array() {
        return lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n").into();
    }
    match value {
        Value::Array(items) => items.into_iter().map(join_lines).collect(),
        Value::Object(members) => members.into_iter().map(|(key, it)| (key, join_lines(it))).collect(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::recording::{Conversation, Said, Step};
    use super::*;

    const PIECES: &[&str] = &[
        "\n", "\n", "\r", " ", "\t", "word", "é", "#", ": ", "- ", "---", "...", "|", "\"", "'", "\\", "null", "~",
        "1", ".", "0x", "e3", "true", "\0", "\u{1b}", "\u{85}", "\u{a0}", "\u{feff}", "\u{2028}", "<<", "<<<<<<< ",
        "${var.a}", "{", "&", "lines",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_survives_the_file_and_what_git_and_editors_do_to_it(
            pieces in prop::collection::vec(prop::sample::select(PIECES), 0..7),
        ) {
            let text = pieces.concat();
            let mut said = Said::default();
            said.text.clone_from(&text);
            let conversation = Conversation { prompt: text.clone(), steps: vec![Step::Reply(said)], ..Conversation::default() };
            let recording = Recording {
                test: text.clone(),
                osaurus: "1.0".into(),
                files: [(format!("a{}a", text::one_line(&text)), text.clone()), ("<<".into(), String::new())].into(),
                tool_results: [(LINES.into(), text)].into(),
                conversations: vec![conversation],
            };
            let yaml = recording.to_yaml().unwrap();
            let stripped = yaml.split('\n').map(|line| line.trim_end_matches([' ', '\t'])).collect::<Vec<_>>().join("\n");
            for saved in [yaml.replace('\n', "\r\n"), stripped, yaml] {
                let read = parse::<Recording>(&saved, Path::new("")).map_err(|error| error.to_string());
                prop_assert_eq!(read.as_ref(), Ok(&recording), "{}", saved);
            }
        }
    }

    #[test]
    fn names_that_differ_get_files_that_differ_on_any_system() {
        let long = "x".repeat(199);
        let names = ["a/b", "a b", "../a-b", "nul", "挨拶", "別れ", &format!("{long}1"), &format!("{long}2")];
        let files: HashSet<_> = names.iter().map(|name| file_name(name)).collect();
        assert_eq!(files.len(), names.len());
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        assert!(files.iter().all(|file| file.len() < 80 && file.trim_end_matches(".yaml").chars().all(is_plain)));
        assert_eq!(file_name("Caf\u{e9}"), file_name(" CAFE\u{301}"));
    }
}
