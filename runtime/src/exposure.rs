//! What asks first once a conversation holds web content, which anybody may have written to steer the model.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use osaurus_models::{Message, ToolCall};
use osaurus_schema::grants::Ability;
use osaurus_store::Holds;
use osaurus_tools::ToolError;
use serde_json::Value;
use url::Url;

use crate::RunError;
use crate::toolbox::Registered;
use crate::worker::Worker;

/// The tools that open the address in their `url` argument.
const OPENERS: [&str; 2] = ["web_fetch", "browser_navigate"];

/// One conversation's, which its children share.
#[derive(Debug, Default)]
pub(crate) struct Exposure {
    holds: Cell<Holds>,
    /// The addresses that the user, a search or a page has named.
    supplied: RefCell<HashSet<Url>>,
    approved_hosts: RefCell<HashSet<String>>,
}

impl Exposure {
    pub(crate) fn resumed(holds: Holds, messages: &[Message]) -> Self {
        let exposure = Self { holds: holds.into(), ..Self::default() };
        let mut calls = Vec::new();
        for message in messages {
            match message {
                Message::User { .. } => exposure.supply(&message.text(), ""),
                Message::Assistant { .. } => calls = message.tool_calls().collect(),
                Message::Tool(result) if supplies_addresses(&result.name) && !result.is_error => {
                    let call = calls.iter().find(|call| call.id == result.call_id);
                    exposure.supply(&result.content, call.map_or("", |call| &call.arguments));
                }
                Message::Tool(_) => {}
            }
        }
        exposure
    }

    pub(crate) fn holds(&self) -> Holds {
        self.holds.get()
    }

    /// An address in `text` that nobody supplied, where opening such a one would ask first.
    pub(crate) fn made_up_address(&self, text: &str) -> Option<Url> {
        let (Holds { web_content, private_data }, supplied) = (self.holds.get(), self.supplied.borrow());
        let is_supplied = |word: &&str| addresses(word).any(|url| supplied.contains(&url));
        words(text).filter(|word| web_content && private_data && !is_supplied(word)).flat_map(addresses).next()
    }

    pub(crate) fn hold_private_data(&self) {
        self.holds.update(|holds| Holds { private_data: true, ..holds });
    }

    pub(crate) fn save(&self, runtime: &crate::Runtime, conversation_id: &str) -> Result<(), RunError> {
        Ok(runtime.store_to_write()?.set_holds(conversation_id, self.holds.get())?)
    }

    /// An address that `text` only repeats from the model's own `arguments` is still the model's.
    pub(crate) fn supply(&self, text: &str, arguments: &str) {
        let arguments = serde_json::from_str::<Value>(arguments).map(|value| value.to_string()).unwrap_or_default();
        let own: HashSet<_> = addresses(&arguments).collect();
        self.supplied.borrow_mut().extend(addresses(text).filter(|url| !own.contains(url)));
    }
}

fn brings_web_content(tool: &str) -> bool {
    Ability::of(tool) == Some(Ability::Web) || tool.starts_with("browser_")
}

/// The result of `browser_use` is a model's summary, so an address in it may be made up.
fn supplies_addresses(tool: &str) -> bool {
    brings_web_content(tool) && tool != "browser_use"
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "<>\"'`\\[]".contains(c))
}

/// Every address in `text`, also without the punctuation that may only end its sentence or its link.
fn addresses(text: &str) -> impl Iterator<Item = Url> {
    let found = words(text).filter_map(|word| Some(&word[word.find("http")?..]));
    found.flat_map(|word| [word, word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*'])]).filter_map(address)
}

fn address(text: &str) -> Option<Url> {
    let mut url = Url::parse(text.trim()).ok()?;
    // A fragment never leaves this machine.
    url.set_fragment(None);
    Some(url)
}

impl Worker<'_> {
    /// Takes in a call's result, which has no `content` if it failed. That counts too, since its words are the other side's.
    pub(crate) fn expose(&self, call: &ToolCall, tool: &Registered<'_>, content: Option<&str>) -> Result<(), RunError> {
        let (run, name) = (self.run, tool.spec.name.as_str());
        let is_web = tool.is_read_only.is_none() && brings_web_content(name);
        if let Some(content) = content.filter(|_| is_web && supplies_addresses(name)) {
            run.exposure.supply(content, &call.arguments);
        }
        // A tool that is not built in is a server's, or a command that the agent saved.
        let reads_private_data = Ability::of(name).map_or(!is_web, |ability| {
            matches!(ability, Ability::ReadFiles | Ability::WriteFiles | Ability::Commands | Ability::Database)
        });
        self.hold(Holds { web_content: is_web, private_data: reads_private_data })
    }

    /// Adds to what the conversation holds.
    pub(crate) fn hold(&self, more: Holds) -> Result<(), RunError> {
        let (run, before) = (self.run, self.run.exposure.holds.get());
        let holds = before | more;
        run.exposure.holds.set(holds);
        if holds != before && run.options.save {
            run.exposure.save(run.runtime, run.conversation_id)?;
        }
        Ok(())
    }

    /// Asks about a call that runs by default, if what the conversation holds calls for that and no setting says otherwise.
    pub(crate) fn approve_if_exposed(
        &self,
        tool: &Registered<'_>,
        arguments: &Value,
    ) -> Result<Result<(), ToolError>, RunError> {
        let (exposure, name) = (self.run.exposure, tool.spec.name.as_str());
        let Holds { web_content, private_data } = exposure.holds.get();
        if !web_content || self.profile.grants.as_ref().is_some_and(|grants| grants.never_asks(name)) {
            return Ok(Ok(()));
        }
        if let Some(is_read_only) = tool.is_read_only {
            return if is_read_only { Ok(Ok(())) } else { self.approve(name, arguments) };
        }
        // An address that the model made up could carry what it has read.
        let opened = arguments["url"].as_str().filter(|_| private_data && OPENERS.contains(&name));
        let url =
            opened.and_then(|url| address(url).filter(Url::has_host).or_else(|| address(&format!("https://{url}"))));
        let Some(url) = url.filter(|url| !exposure.supplied.borrow().contains(url)) else { return Ok(Ok(())) };
        let host = url.host_str().unwrap_or_default();
        if exposure.approved_hosts.borrow().contains(host) {
            return Ok(Ok(()));
        }
        let approval = self.approve(&format!("{name} at {host}"), arguments)?;
        exposure.approved_hosts.borrow_mut().extend(approval.is_ok().then(|| host.to_owned()));
        Ok(approval)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_found_in_prose_and_links_but_not_in_echoes() {
        let exposure = Exposure::default();
        let page = "See https://a.test/x. Or [b](https://b.test/y#top), for https://c.test/?d=secret";
        exposure.supply(page, r#"{"query": "https:\/\/c.test\/?d=secret"}"#);
        let is_supplied = |url| exposure.supplied.borrow().contains(&address(url).unwrap());
        assert!(is_supplied("https://a.test/x") && is_supplied("https://B.test/y#other"));
        assert!(!is_supplied("https://c.test/?d=secret") && !is_supplied("https://a.test/x?d=secret"));
    }
}
