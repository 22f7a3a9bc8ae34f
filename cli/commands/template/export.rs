//! Writing a template's file, and the key that signs it.

use std::path::{Path, PathBuf};

use clap::Args;
use osaurus_schema::text;
use osaurus_sources::template::SigningKey;
use osaurus_store::Library;
use serde_json::json;

use crate::confirmation::Confirmation;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::files;
use crate::output;
use crate::table::Listing;

#[derive(Args, Debug)]
pub(crate) struct ExportArgs {
    name: String,

    /// Where to write it; `-` is standard output [default: NAME-vVERSION.osaurustemplate]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Sign it, so that others can tell that it came from you
    #[arg(long)]
    sign: bool,
}

impl ExportArgs {
    pub(super) fn run(self, context: &Context, library: &Library) -> Outcome {
        let template = &super::find(library, &self.name)?.template;
        let key = self.sign.then(|| signing_key(context)).transpose()?;
        let file = template.export(key.as_ref())?;
        let withheld = template.withheld();
        if !withheld.is_empty() {
            let signature = template.signer().map(|_| "its author's signature".into());
            output::note(&format!("the file leaves out {}", text::join(withheld.into_iter().chain(signature), "and")));
        }
        let path = self.output.unwrap_or_else(|| template.envelope().file_name().into());
        if path == Path::new("-") {
            return output::print(&file).map(|()| Status::Done);
        }
        files::write_file(&path, &file)?;
        let signed = key.map(|key| format!(", signed by {}", key.address())).unwrap_or_default();
        output::done(&format!("{}: written{signed}", path.display()))
    }
}

#[derive(Args, Debug)]
pub(crate) struct WhoamiArgs {
    #[command(flatten)]
    listing: Listing,

    /// Destroy the key. The next signature then bears a new address
    #[arg(long, conflicts_with = "json")]
    forget: bool,

    /// With --forget, do not ask
    #[arg(short, long, requires = "forget")]
    yes: bool,
}

impl WhoamiArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        if self.forget {
            return forget(context, Confirmation { yes: self.yes, dry_run: false });
        }
        let address = signing_key(context)?.address();
        if self.listing.json {
            output::print_json(&json!({"address": address}))?;
        } else {
            output::print(&format!("{address}\n"))?;
        }
        Ok(Status::Done)
    }
}

fn forget(context: &Context, confirmation: Confirmation) -> Outcome {
    confirmation.admit_loss("destroy the key that signs your templates")?;
    if context.store()?.map(|store| store.forget_own_key(osaurus_store::OwnKey::Signing)).transpose()? != Some(true) {
        return Err(Failure::new("there is no signing key", "`osaurus template whoami` makes one"));
    }
    output::done("the signing key is forgotten")
}

fn signing_key(context: &Context) -> Outcome<SigningKey> {
    Ok(super::writable(context)?.signing_key(&context.environment)?)
}
