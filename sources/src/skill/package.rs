//! One skill's content, between its files and its entry.

use std::collections::BTreeMap;
use std::fmt::Write;

use osaurus_schema::keys::{Content, Skill};
use osaurus_schema::{Map, Span, Value, format, text};
use serde::Deserialize;

use super::{SkillError, frontmatter, tree};
use crate::read_text;

/// A skill's folder: the bytes at each path, `SKILL.md` among them.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Formats that are text, but whose line endings are part of them.
const KEEP_LINE_ENDINGS: [&str; 8] = ["bat", "cmd", "csv", "eml", "ics", "pdf", "rtf", "vcf"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub name: String,
    pub description: String,
    pub instructions: String,
    /// All but `SKILL.md`.
    pub files: Files,
}

impl Package {
    pub fn of(skill: &Skill) -> Self {
        Self {
            name: skill.name().into(),
            description: skill.description().unwrap_or_default().into(),
            instructions: skill.instructions().unwrap_or_default().into(),
            files: skill.files().into_iter().map(|(path, Content(bytes))| (path.into(), bytes)).collect(),
        }
    }

    /// Reads the files at `place`. A skill that states no name is called `folder_name`.
    pub(super) fn read(mut files: Files, place: &str, folder_name: &str) -> Result<Self, SkillError> {
        let main = files.extract_if(.., |path, _| path.eq_ignore_ascii_case(Skill::MAIN_FILE)).next();
        let (path, bytes) = main.ok_or_else(|| SkillError::NoSkill { place: place.into() })?;
        let skill = Self::read_main_file(&bytes, &format!("{place}/{path}"), folder_name)?;
        Ok(Self { files: files.into_iter().map(as_on_any_system).collect(), ..skill })
    }

    pub(super) fn read_main_file(bytes: &[u8], place: &str, folder_name: &str) -> Result<Self, SkillError> {
        let text = read_text(bytes, place)?;
        if text.contains('\0') {
            return Err(SkillError::malformed(place, "is not text", "save it as UTF-8"));
        }
        let unclosed =
            || SkillError::malformed(place, "never closes its frontmatter", "add a `---` line after the keys");
        let file = frontmatter::read(&text).ok_or_else(unclosed)?;
        let empty = || SkillError::malformed(place, "is empty", "write a `description` and the instructions in it");
        Ok(Self {
            name: checked_name(file.name.as_deref().unwrap_or(folder_name), place)?,
            description: file.description.ok_or_else(empty)?,
            instructions: file.instructions,
            files: Files::new(),
        })
    }

    /// Reads what the desktop apps export, and counts the files that it names but does not hold.
    pub(super) fn read_app_export(json: &str, place: &str) -> Result<(Self, usize), SkillError> {
        #[derive(Deserialize)]
        struct Export {
            version: Option<u32>,
            skill: Exported,
        }
        #[derive(Deserialize)]
        struct Exported {
            name: String,
            #[serde(default)]
            description: String,
            instructions: String,
            #[serde(default)]
            references: Vec<serde::de::IgnoredAny>,
            #[serde(default)]
            assets: Vec<serde::de::IgnoredAny>,
        }
        let help = "the apps write `{\"version\": 1, \"skill\": {…}}`; for a document, use `osaurus config apply`";
        let Export { version, skill } = serde_json::from_str(json)
            .map_err(|error| SkillError::malformed(place, format!("is not an exported skill: {error}"), help))?;
        if let Some(version) = version.filter(|&version| version != 1) {
            return Err(SkillError::malformed(place, format!("has version {version}, not 1"), "upgrade osaurus"));
        }
        let Exported { name, description, instructions, references, assets } = skill;
        let skill = Self { name: checked_name(&name, place)?, description, instructions, files: Files::new() };
        Ok((skill, references.len() + assets.len()))
    }

    pub fn slug(&self) -> String {
        Skill::slug_of(&self.name).into()
    }

    pub fn to_files(&self) -> Files {
        let mut files = self.files.clone();
        files.insert(
            Skill::MAIN_FILE.into(),
            frontmatter::write(&self.name, &self.description, &self.instructions).into(),
        );
        files
    }

    /// How it is too much for a folder that is read as a skill. One that a document spells out has no such limits.
    pub fn excess(&self) -> Option<String> {
        excess_of(&self.to_files())
    }

    /// Whether reading its folder gives it back exactly. Carriage returns and `.env` files, for two, would be lost.
    pub fn survives_as_folder(&self) -> bool {
        let files = self.to_files();
        excess_of(&files).is_none()
            && !files.keys().any(|path| tree::is_left_out(path))
            && Self::read(files, "", "").is_ok_and(|read| read == *self)
    }

    /// Makes `patch` replace a skill's whole content with this, as if a document stated it `at` that place.
    pub fn fill(self, patch: &mut Map, at: Span) {
        let stated = |value: Value| Value::new(value.kind, at);
        let files: Map =
            self.files.into_iter().map(|(path, bytes)| (path, stated(Content(bytes).into_value()))).collect();
        patch.insert("description", stated(self.description.as_str().into()));
        patch.insert("instructions", stated(self.instructions.as_str().into()));
        patch.set_at(&["files"], (!files.is_empty()).then(|| stated(files.into())));
        patch.insert("replace_files", stated(true.into()));
    }
}

fn checked_name(name: &str, place: &str) -> Result<String, SkillError> {
    format::name(name)
        .map(String::from)
        .map_err(|mistake| SkillError::malformed(place, format!("has a `name` that {}", mistake.problem), mistake.help))
}

/// A checkout on Windows must give the same skill as any other.
fn as_on_any_system((path, bytes): (String, Vec<u8>)) -> (String, Vec<u8>) {
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending).to_ascii_lowercase();
    let content = Content(bytes);
    let text = content.as_text().filter(|text| text.contains('\r') && !KEEP_LINE_ENDINGS.contains(&ending.as_str()));
    let bytes = text.map(|text| text.replace("\r\n", "\n").into_bytes());
    (path, bytes.unwrap_or(content.0))
}

/// The SHA-256 of what `sha256sum` prints for the files in order. It does not depend on how `SKILL.md` is understood.
pub(super) fn hash(files: &Files) -> String {
    let mut listing = String::new();
    for (path, bytes) in files.clone().into_iter().map(as_on_any_system) {
        let _ = writeln!(listing, "{}  {path}", text::sha256(&bytes));
    }
    format!("sha256:{}", text::sha256(listing.as_bytes()))
}

fn excess_of(files: &Files) -> Option<String> {
    tree::check_limits(files.iter().map(|(path, bytes)| (path.as_str(), bytes.len() as u64))).err()
}
