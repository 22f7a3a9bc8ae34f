use std::fs;
use std::path::{self, Path, PathBuf};

use clap::Args;
use osaurus_schema::export::{self, Options};
use osaurus_schema::text;
use osaurus_sources::LARGEST_FILE;

use super::DocumentFormat;
use crate::commands::skill;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::files;
use crate::output;

#[derive(Args, Debug)]
pub(crate) struct ExportArgs {
    /// Write to a file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// [default: json for a FILE that ends in .json, else yaml]
    #[arg(long, value_enum)]
    format: Option<DocumentFormat>,

    /// Leave out defaults and empty sections
    #[arg(long)]
    minimal: bool,

    /// Write only what the Mac app reads, and name the rest
    #[arg(long, conflicts_with = "split")]
    portable: bool,

    /// Put prompts under DIR/prompts, skills under DIR/skills, and the document in DIR/osaurus-config.yaml unless -o is given
    #[arg(long, value_name = "DIR")]
    split: Option<PathBuf>,
}

impl ExportArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let output = self.output.filter(|path| path != Path::new("-"));
        let is_json =
            output.as_ref().and_then(|path| path.extension()).is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        let format = self.format.unwrap_or(if is_json { DocumentFormat::Json } else { DocumentFormat::Yaml });
        let usual_name =
            if matches!(format, DocumentFormat::Json) { "osaurus-config.json" } else { "osaurus-config.yaml" };
        let output = output.or_else(|| Some(self.split.as_ref()?.join(usual_name)));
        let (mut state, mut skills) = (context.applier().observe()?.state, 0);
        let mut options = Options { minimal: self.minimal, portable: self.portable, prompts_in: None };
        if let Some((folder, document)) = self.split.as_deref().zip(output.as_deref()) {
            options.prompts_in = Some(seen_from(document, &folder.join("prompts"))?);
            let folder = folder.join("skills");
            skills = skill::export::split(&mut state, &folder, &seen_from(document, &folder)?)?;
        }
        let export = export::state(&state, &options);
        let document = format.write(&export)?;
        if document.len() as u64 > LARGEST_FILE {
            let most = LARGEST_FILE >> 20;
            output::warn(&format!("this is over the {most} MiB that a plan reads; `--split DIR` writes smaller files"));
        }
        let Some(output) = output else { return output::print(&document).map(|()| Status::Done) };
        if let Some(folder) = &self.split {
            let needed = if export.files.is_empty() { folder.clone() } else { folder.join("prompts") };
            fs::create_dir_all(&needed).map_err(|error| Failure::cannot_write(&needed, &error))?;
            for (path, prompt) in &export.files {
                files::write_file(&output.with_file_name(path.as_str()), prompt)?;
            }
        }
        files::write_file(&output, &document)?;
        if self.split.is_some() {
            let written = [output.display().to_string(), text::count(export.files.len(), "prompt file")];
            let skills = (skills > 0).then(|| text::count(skills, "skill folder"));
            output::note(&format!("wrote {}", text::join(written.into_iter().chain(skills), "and")));
        }
        Ok(Status::Done)
    }
}

/// The path by which `document` names `folder`.
fn seen_from(document: &Path, folder: &Path) -> Outcome<String> {
    let (folder, document) = (path::absolute(folder), path::absolute(document));
    let relative = folder
        .as_ref()
        .ok()
        .zip(document.as_ref().ok())
        .and_then(|(folder, document)| folder.strip_prefix(document.parent()?).ok());
    let parts = relative.and_then(|relative| {
        relative.iter().map(|part| part.to_str().filter(|part| *part != "..")).collect::<Option<Vec<_>>>()
    });
    let outside = || {
        Failure::new("the --split folder is not inside the folder of the -o file", "move one of them, or leave out -o")
    };
    parts.map(|parts| parts.join("/")).ok_or_else(outside)
}
