//! The other side of sharing: a link becomes a provider, and an agent that has that provider as its model.

use std::collections::HashSet;
use std::io;

use clap::Args;
use osaurus_applier::Request;
use osaurus_runtime::pairing::{Invitation, Link, SHARED_MODEL};
use osaurus_schema::keys::{Agent, Preset, Provider};
use osaurus_schema::model::Providers;
use osaurus_schema::{SecretRef, Section, State, name, text};
use osaurus_store::Store;
use secrecy::ExposeSecret;
use serde_json::json;

use crate::change::ChangeArgs;
use crate::commands::entries;
use crate::confirmation::Confirmation;
use crate::context::{Context, is_interactive};
use crate::failure::{Failure, Outcome, Status};
use crate::{output, prompt};

#[derive(Args, Debug)]
pub(crate) struct PairArgs {
    /// What `agent share` printed on the other machine, or `-` to be asked for it or to pipe it in
    link: String,

    /// What to call the agent here [default: its own name]
    #[arg(long)]
    name: Option<String>,

    #[command(flatten)]
    change: ChangeArgs,
}

impl PairArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let link: Link = self.text()?.parse()?;
        let Invitation { name, description } =
            context.waiting("Asking the other machine", async |it| Ok(it.invitation(&link).await?))?;
        let snapshot = context.applier().observe()?;
        let (is_named, name) = (self.name.is_some(), self.name.unwrap_or(name));
        let earlier = earlier_pairing(&snapshot.state, &name, &link, is_named)?;
        let provider = earlier.clone().unwrap_or_else(|| free_name(&snapshot.state, &name));
        let (model, key) = (format!("{provider}/{SHARED_MODEL}"), SecretRef::Credential(provider.as_str().into()));
        let keys = json!({
            "providers": [{
                "name": provider,
                "provider": Preset::OsaurusAgent.name(),
                "base_url": link.url,
                "certificate_sha256": link.certificate_sha256,
                "api_key_ref": key,
            }],
            // It has its own tools over there. With tools here it could read this machine, and would be sent memories.
            "agents": [{"name": name, "description": description, "model": model, "capabilities": {"tools_enabled": false}}],
        });
        let mut change = self.change.start(context);
        let request = Request::from(entries::read(keys, &mut change)?);
        let mut planned = change.plan(&request, &snapshot)?;
        // The key that it lacks is about to be fetched.
        planned.plan.setup.clear();
        if self.change.is_dry_run() {
            return change.show(&planned).map(|()| Status::Done);
        }
        if earlier.is_some() && !planned.plan.is_high_risk() {
            // A plan does not show that a key changes, and the new one may open another agent.
            let confirmation = Confirmation { yes: self.change.is_unasked(), dry_run: false };
            confirmation.admit_loss(&format!("have {name} use this link in place of its last"))?;
        }
        let mut agreed = change.confirm(planned, &snapshot)?;
        // The link is spent only now, and only if there is a vault to keep its key in.
        Store::open_or_create(&context.data_folder)?.write()?.vault(&context.environment)?;
        let paired = context.with_runtime(async |runtime| Ok(runtime.pair(&link).await?))?;
        agreed.consent.secrets.push((key, paired.key.into()));
        change.commit(&request, agreed, &snapshot, || context.origin("agent pair"))?;
        output::note(&format!("paired; `osaurus chat {}` talks to it", text::shell_word(&name)));
        Ok(Status::Done)
    }

    fn text(&self) -> Outcome<String> {
        match self.link.as_str() {
            "-" if is_interactive() => {
                Ok(prompt::hidden("Link (hidden):")?.ok_or_else(Failure::cancelled)?.expose_secret().into())
            }
            "-" => Ok(osaurus_sources::read_text(io::stdin(), "standard input")?),
            link => Ok(link.into()),
        }
    }
}

/// The provider of the paired agent `name`, if there is one. Only the user may hand that, with its conversations, to
/// another server.
fn earlier_pairing(state: &State, name: &str, link: &Link, is_named: bool) -> Outcome<Option<String>> {
    let Some(agent) = state.find::<Agent>(name) else { return Ok(None) };
    let is_same_server = |known: &Provider| match &link.certificate_sha256 {
        Some(pin) => known.certificate_sha256().as_deref() == Some(pin),
        None => known.base_url().as_deref() == Some(&link.url),
    };
    let hint = match agent.model().and_then(|model| Providers::of(state).resolve(&model).ok()).map(|it| it.provider) {
        Some(known) if known.is_paired() && (is_named || is_same_server(&known)) => {
            return Ok(Some(known.name().into()));
        }
        Some(known) if known.is_paired() => "choose another with `--name`, or give this one to replace its pairing",
        _ => "choose another with `--name`",
    };
    Err(Failure::new(format!("the name {name} is taken here"), hint))
}

/// The other side chose `agent`, so it must not be able to stand for a preset, or for a secret of the user's.
fn free_name(state: &State, agent: &str) -> String {
    let taken: HashSet<_> = state.section(Section::Providers).map(|entry| name::slug(entry.name())).collect();
    let first = format!("paired-{}", name::slug(agent));
    let numbered = (2..=taken.len() + 1).map(|number| format!("{first}-{number}"));
    [first.clone()].into_iter().chain(numbered).find(|name| !taken.contains(name.as_str())).unwrap_or(first)
}
