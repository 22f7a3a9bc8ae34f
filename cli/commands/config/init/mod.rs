//! `config init`: the files of a first repository.

use std::fmt::Write as _;
use std::path::{self, Path, PathBuf};

use clap::Args;
use osaurus_schema::export::{Format, Tree, json_schema};
use osaurus_schema::keys::Preset;
use osaurus_schema::read::vars;
use osaurus_schema::{name, text};
use osaurus_sources::{Input, Options, Variables};

use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::files;
use crate::problems::Problems;
use crate::{documents, output};

pub(super) const DOCUMENT: &str = "osaurus-config.yaml";
const INSTALL_ACTION: &str = include_str!("../../../../examples/gitops/.github/actions/install-osaurus/action.yml");

#[derive(Args, Debug)]
pub(crate) struct InitArgs {
    /// Where to write; it is made if it is missing
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,

    /// The first agent's model
    #[arg(long, value_name = "PROVIDER/MODEL", default_value = "ollama/llama3.2")]
    model: String,

    /// The provider's address, if it is not a preset or not at its usual one
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,

    /// Where the provider's key is, such as env:NAME [default: the preset's usual variable]
    #[arg(long, value_name = "REF")]
    api_key_ref: Option<String>,
}

impl InitArgs {
    pub(crate) fn run(self, _context: &Context) -> Outcome {
        let has_document = self.shown(DOCUMENT).symlink_metadata().is_ok();
        let (provider, preset) = self.provider()?;
        // The document comes last, so that a run that fails half-way can be repeated.
        let files = [
            (".github/actions/install-osaurus/action.yml", INSTALL_ACTION.into()),
            (".github/workflows/agents.yml", include_str!("workflow.yml").into()),
            ("osaurus.schema.json", text::json(&json_schema())?),
            (DOCUMENT, self.document(provider, preset)?),
        ];
        for (name, content) in files {
            let path = self.shown(name);
            files::make_room(&path)?;
            if files::create_file(&path, &content)? {
                output::done(&format!("wrote {}", path.display()))?;
            } else {
                output::note(&format!("kept {}, which exists already", path.display()));
            }
        }
        let rest = if has_document { self.steps_to_a_test() } else { self.steps_to_an_answer(preset) };
        output::print(&(self.steps_to_a_plan() + &rest)).map(|()| Status::Done)
    }

    /// The path of one of its files, as an argument that works from the working folder.
    fn shown(&self, name: &str) -> PathBuf {
        let is_like_a_flag = self.folder.as_os_str().as_encoded_bytes().starts_with(b"-");
        match &self.folder {
            folder if folder == Path::new(".") && !name.is_empty() => name.into(),
            folder if is_like_a_flag => Path::new(".").join(folder).join(name),
            folder => folder.join(name),
        }
    }

    fn provider(&self) -> Outcome<(&str, Preset)> {
        let split = self.model.trim().split_once('/').filter(|(provider, id)| !provider.is_empty() && !id.is_empty());
        let Some((provider, _)) = split else {
            return Err(Failure::new("--model takes PROVIDER/MODEL", "write it as in `anthropic/claude-sonnet-5-5`"));
        };
        let preset = Preset::named(&name::fold(provider)).unwrap_or(Preset::Custom);
        if preset.base_url().is_none() && self.base_url.is_none() {
            let known = Preset::ALL.iter().filter(|preset| preset.base_url().is_some()).map(|preset| preset.name());
            let hint = format!("add `--base-url`, or use {}", text::join(known, "or"));
            return Err(Failure::new(format!("the provider {} has no known address", text::one_line(provider)), hint));
        }
        Ok((provider, preset))
    }

    /// Read back before it is written, so that a bad argument gets the message that it would get in a file.
    fn document(&self, provider: &str, preset: Preset) -> Outcome<String> {
        let map = |members: &[(&str, Option<&str>)]| {
            let scalar = |text: &str| Tree::Scalar(vars::escape(&text.trim().into()).into());
            Tree::Map(members.iter().filter_map(|(key, text)| Some(((*key).into(), scalar((*text)?)))).collect())
        };
        let provider = map(&[
            ("name", Some(provider)),
            ("provider", Some(preset.name())),
            ("base_url", self.base_url.as_deref()),
            ("api_key_ref", self.api_key_ref.as_deref()),
        ]);
        let text = format!(
            include_str!("document.txt"),
            owner = map(&[("owner", Some(&self.owner()))]).write(Format::Yaml)?,
            providers = Tree::Map(vec![("providers".into(), Tree::List(vec![provider]))]).write(Format::Yaml)?,
            model = map(&[("model", Some(&self.model))]).write(Format::Yaml)?.trim_end(),
        );
        let options =
            Options { variables: Variables::default(), root: None, working_folder: ".".into(), fetching: None };
        let (input, mut problems) =
            (Input { name: DOCUMENT.into(), path: None, text: text.clone() }, Problems::default());
        documents::read(vec![input], &options, &mut problems)?;
        problems.report().map(|()| text)
    }

    fn whole_folder(&self) -> PathBuf {
        dunce::canonicalize(&self.folder).or_else(|_| path::absolute(&self.folder)).unwrap_or_default()
    }

    /// Many teams call the folder `agents`, and somebody may be in two of them.
    fn owner(&self) -> String {
        let words = name::ascii_words(&self.whole_folder().file_name().unwrap_or_default().to_string_lossy(), "-");
        let ending = text::sha256(jiff::Timestamp::now().to_string().as_bytes());
        format!("{:.55}-{ending:.4}", if words.is_empty() { "team" } else { words.as_str() })
    }

    fn word(&self, name: &str) -> String {
        text::one_line(&text::shell_word(&self.shown(name).to_string_lossy())).into_owned()
    }

    fn steps_to_a_plan(&self) -> String {
        let (document, folder) = (self.word(DOCUMENT), self.whole_folder());
        let mut out = String::from("\nCheck it, and see what it would do:\n");
        match osaurus_sources::git::work_tree(&folder) {
            None => out.extend(["  git init --quiet ", &self.word(""), "\n"]),
            Some(top) if top != folder => {
                output::note(&format!("GitHub runs only the workflows in {}", top.join(".github").display()));
            }
            Some(_) => {}
        }
        let _ = writeln!(out, "  osaurus config validate {document} --strict\n  osaurus config plan {document}");
        out
    }

    /// For a document that was there already.
    fn steps_to_a_test(&self) -> String {
        let document = self.word(DOCUMENT);
        format!(
            "\nThe workflow replays its `tests`, and fails without any. Add one, and record it:\n  osaurus test {document} --record\n"
        )
    }

    fn steps_to_an_answer(&self, preset: Preset) -> String {
        let (document, mut out) = (self.word(DOCUMENT), String::new());
        let is_at_home = self.base_url.as_ref().is_none_or(|url| preset.is_own_host(url));
        let usual = preset.key_variable().filter(|_| is_at_home).map(|name| format!("env:{name}"));
        let model = text::one_line(self.model.trim());
        // A key that goes anywhere but its preset's own host is a high risk, which the user has just asked for.
        let yes = if self.api_key_ref.is_some() && !is_at_home { " --yes" } else { "" };
        let apply = format!("  osaurus config apply {document}{yes}\n");
        let _ = match self.api_key_ref.clone().or(usual) {
            Some(key) => write!(out, "\nOnce the key is in {}, apply it and try it:\n{apply}", text::one_line(&key)),
            None if preset == Preset::Ollama && is_at_home => {
                let id = model.split_once('/').unwrap_or_default().1;
                write!(out, "\nApply it:\n{apply}\nOnce Ollama is running and has pulled {id}, try it:\n")
            }
            None => write!(out, "\nApply it:\n{apply}\nOnce {model} is being served, try it:\n"),
        };
        let _ = writeln!(
            out,
            "  osaurus run Guide 'When do releases go out?'\n  osaurus test {document} --record\n  \
             osaurus test {document} --replay\n\n\
             Then commit and push it, with the recording. Teammates get it with `osaurus config sync` and its URL."
        );
        out
    }
}
