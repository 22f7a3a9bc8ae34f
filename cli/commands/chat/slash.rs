//! The chat's `/` commands.

use std::fmt::Write;

use osaurus_schema::keys::Command;
use osaurus_schema::name::{self, DEFAULT_AGENT};
use osaurus_schema::{EcoString, Section, text};

use super::{Chat, Next, announce, settle};
use crate::attachment;
use crate::failure::{Failure, Outcome};
use crate::frontend::{Display, Shape};
use crate::output::{self, BOLD, DIM};
use crate::signals::ctrl_c;

const BUILT_IN: [(&str, &str); 8] = [
    ("agent NAME", "Start a new conversation with another agent"),
    ("attach FILE", "Send a file with the next prompt"),
    ("clear", "Start a new conversation"),
    ("compact", "Replace the conversation with a summary"),
    ("exit", "Leave"),
    ("folder DIR", "Work in a folder; `default` is the agent's own"),
    ("help", "Show this"),
    ("model MODEL", "Switch model; `default` is the agent's own"),
];

/// Tab completes the others.
const MOST_SKILLS_SHOWN: usize = 30;

const KEYS: &str = "Tab completes. Alt-Enter or Ctrl-J adds a line. Ctrl-C stops a reply. Ctrl-D leaves.";

/// The name and the rest of a line that is a command. A path such as `/etc/hosts`, or a leading space, makes it a prompt.
pub(super) fn parse(line: &str) -> Option<(&str, &str)> {
    let line = line.strip_prefix('/')?;
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (!name.contains('/')).then_some((name, argument.trim()))
}

/// A path as a terminal writes it when a file is dropped on it: in quotes, or with its spaces escaped.
fn dropped_path(path: &str) -> String {
    path.trim_matches(['\'', '"']).replace("\\ ", " ")
}

pub(crate) fn built_in_names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().filter_map(|(usage, _)| usage.split(' ').next())
}

/// What is typed after the slash.
fn typed_name(command: &Command) -> String {
    name::slug(command.name().trim_start_matches('/')).into()
}

impl Chat<'_> {
    pub(super) async fn slash_command(&mut self, name: &str, argument: &str) -> Outcome<Next> {
        match (name.to_lowercase().as_str(), argument) {
            ("exit" | "quit", _) => return Ok(Next::Exit),
            ("help" | "", _) => self.help()?,
            ("clear", _) => {
                self.session.clear();
                self.welcome(&self.session.profile()?).await?;
            }
            ("agent" | "folder" | "model", "") => announce(&self.session.profile()?),
            ("agent", name) => {
                let profile = self.session.switch(Some(self.runtime.target(Some(name))?), None)?;
                // What one agent was told, or read with its tools, is not another's to see.
                self.session.clear();
                self.welcome(&profile).await?;
            }
            ("model", model) => {
                announce(&self.session.switch(None, (!name::same(model, "default")).then(|| model.into()))?);
            }
            ("folder", "default") => announce(&self.session.attach(None)?),
            ("folder", path) => {
                announce(&self.session.attach(Some(&self.runtime.environment().expand(&dropped_path(path))))?);
            }
            ("attach", "") => return Err(Failure::new("/attach needs a file", "write `/attach PATH`")),
            ("attach", path) => {
                self.attachments.push(attachment::read(&self.runtime.environment().expand(&dropped_path(path)))?);
                output::say(&format!("{DIM}It goes with your next prompt.{DIM:#}\n"));
            }
            ("compact", _) => {
                let display = Display::new(Shape::Text);
                let outcome = self.session.compact(&display, ctrl_c()).await;
                settle(&display, outcome.error)?;
                output::say(&format!(
                    "{DIM}{}{DIM:#}\n",
                    if outcome.text.is_empty() { "There is nothing to compact." } else { "Compacted." }
                ));
            }
            _ => return self.own_command(name, argument).await,
        }
        Ok(Next::Prompt)
    }

    /// A skill applies to the rest of the line, or else to the next prompt. A command of the same name comes first.
    async fn own_command(&mut self, name: &str, argument: &str) -> Outcome<Next> {
        let skill = self.session.skills()?.iter().find(|skill| name::same(&skill.slug(), name)).cloned();
        let is_command = self.commands()?.iter().any(|command| name::same(&typed_name(command), name));
        let Some(skill) = skill.filter(|_| !is_command) else { return self.fill(name, argument) };
        let notice = format!("{DIM}{} applies to your next prompt.{DIM:#}\n", text::one_line(&skill.name()));
        self.session.apply_skill(skill);
        if !argument.is_empty() {
            return self.send(argument).await;
        }
        output::say(&notice);
        Ok(Next::Prompt)
    }

    /// What is typed for each skill, and its description. An agent that is gone has none, and the chat goes on.
    fn skills(&self) -> Vec<(String, EcoString)> {
        let skills = self.session.skills().unwrap_or_default();
        skills.iter().map(|skill| (skill.slug().into(), skill.description().unwrap_or_default())).collect()
    }

    /// A quick action or one of the user's commands goes on the line, to be edited and sent.
    fn fill(&self, name: &str, argument: &str) -> Outcome<Next> {
        let commands = self.commands()?;
        let action = name
            .parse::<usize>()
            .ok()
            .and_then(|number| Some(self.quick_actions.get(number.checked_sub(1)?)?.prompt()));
        let Some(text) =
            action.or_else(|| commands.iter().find(|it| name::same(&typed_name(it), name)).map(Command::template))
        else {
            let names = built_in_names().map(String::from).chain(commands.iter().map(typed_name));
            let names = names.chain(self.skills().into_iter().map(|(name, _)| name));
            let hint =
                name::nearest(name, names).map_or("/help lists them".into(), |near| format!("did you mean /{near}?"));
            return Err(Failure::new(
                format!("there is no command /{name}"),
                hint + " To send the line as it is, start it with a space",
            ));
        };
        let text = text::printable(text.trim_end_matches('\n'));
        Ok(Next::Fill(if argument.is_empty() { text.into() } else { format!("{} {argument}", text.trim_end()) }))
    }

    fn commands(&self) -> Outcome<Vec<Command>> {
        Ok(self.runtime.state(&[Section::Commands], &[])?.all().collect())
    }

    fn help(&self) -> Outcome<()> {
        let own =
            self.commands()?.into_iter().map(|it| (typed_name(&it), it.description().unwrap_or_else(|| it.template())));
        let own = own.chain(self.skills().into_iter().take(MOST_SKILLS_SHOWN));
        let mut help = String::new();
        for (usage, meaning) in BUILT_IN.iter().map(|(usage, meaning)| ((*usage).into(), (*meaning).into())).chain(own)
        {
            let meaning = text::shorten(meaning.lines().next().unwrap_or_default(), 60);
            let _ = writeln!(help, "{BOLD}/{:12}{BOLD:#} {}", text::one_line(&usage), text::one_line(&meaning));
        }
        output::say(&format!("{help}\n{DIM}{KEYS}{DIM:#}\n"));
        Ok(())
    }

    /// Every whole line that Tab can complete to.
    pub(super) fn completions(&self) -> Outcome<Vec<String>> {
        let state = self.runtime.state(&[Section::Commands, Section::Providers], &[])?;
        let agents = self.runtime.store()?.map(|store| store.keys(Section::Agents)).transpose()?.unwrap_or_default();
        let models = state.all::<osaurus_schema::keys::Provider>().flat_map(|provider| {
            let ids = provider.manual_model_ids().into_iter().chain(provider.models().into_keys());
            ids.map(move |id| format!("model {}/{id}", name::slug(&provider.name())))
        });
        let lines = (built_in_names().map(String::from).chain(state.all().map(|command| typed_name(&command))))
            .chain(agents.iter().map(String::as_str).chain([DEFAULT_AGENT]).map(|agent| format!("agent {agent}")))
            .chain(self.skills().into_iter().map(|(name, _)| name))
            .chain(models);
        Ok(lines.map(|line| format!("/{line}")).collect())
    }
}
