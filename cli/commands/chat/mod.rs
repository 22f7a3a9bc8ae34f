//! The interactive form of `run`.

mod editor;
mod idle;
mod slash;

use std::fmt::Write;

use clap::Args;
use osaurus_models::{Message, UserPart};
use osaurus_runtime::{Profile, Prompt, RunError, Runtime, Session};
use osaurus_schema::keys::QuickAction;
use osaurus_schema::text;

use self::editor::Editor;
pub(crate) use self::slash::built_in_names;
use crate::attachment;
use crate::context::{Context, is_interactive};
use crate::conversation::ConversationArgs;
use crate::failure::{Failure, Outcome, Status};
use crate::frontend::{Display, Shape, recall};
use crate::output::{self, BOLD, DIM};
use crate::signals::ctrl_c;

/// How much of a resumed conversation is shown again.
const MESSAGES_RECALLED: usize = 6;

#[derive(Args, Debug)]
pub(crate) struct ChatArgs {
    #[command(flatten)]
    conversation: ConversationArgs,
}

impl ChatArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        open(context, &self.conversation)
    }
}

pub(super) fn open(context: &Context, arguments: &ConversationArgs) -> Outcome {
    context.with_runtime(async |runtime| {
        let session = arguments.session(runtime, None)?;
        let profile = session.profile()?;
        if !is_interactive() {
            return Err(Failure::new("a chat needs a terminal", "in a script or a pipeline, use `osaurus run`"));
        }
        let attachments = attachment::read_all(&arguments.attachments)?;
        let mut chat = Chat { runtime, session, editor: Editor::new(runtime)?, attachments, quick_actions: Vec::new() };
        chat.welcome(&profile).await?;
        chat.converse().await
    })
}

struct Chat<'a> {
    runtime: &'a Runtime,
    session: Session<'a>,
    editor: Editor,
    /// They go with the next prompt.
    attachments: Vec<UserPart>,
    quick_actions: Vec<QuickAction>,
}

/// What follows a line.
enum Next {
    Prompt,
    /// A prompt that already holds this text.
    Fill(String),
    Exit,
}

impl Chat<'_> {
    async fn converse(&mut self) -> Outcome {
        let mut filled = String::new();
        loop {
            output::tell("\n");
            let Some(line) = self.next_line(std::mem::take(&mut filled)).await? else { break };
            // Lets tokio discard a Ctrl-C that came with nobody listening, which would stop the next reply.
            tokio::task::yield_now().await;
            let next = match slash::parse(&line) {
                Some((name, argument)) => self.slash_command(name, argument).await,
                None => self.send(&line).await,
            };
            match next {
                Ok(Next::Prompt) => {}
                Ok(Next::Fill(text)) => filled = text,
                Ok(Next::Exit) => break,
                Err(failure) if failure.status == Status::Interrupted => {
                    output::say(&format!("{DIM}Stopped.{DIM:#}\n"));
                }
                Err(failure) => drop(failure.report()),
            }
        }
        if let Some(id) = self.session.conversation_id() {
            output::say(&format!("{DIM}To go on: osaurus chat --resume {id}{DIM:#}\n"));
        }
        Ok(Status::Done)
    }

    async fn send(&mut self, line: &str) -> Outcome<Next> {
        let parts = [UserPart::text(line)].into_iter().chain(self.attachments.drain(..)).collect();
        let display = Display::new(Shape::Text);
        let prompt = Prompt { message: Message::User { parts }, typed: line };
        let outcome = self.session.answer(prompt, &display, ctrl_c()).await;
        settle(&display, outcome.error)
    }

    /// Says who is there, and then either greets or recalls how the conversation left off.
    async fn welcome(&mut self, profile: &Profile) -> Outcome<()> {
        announce(profile);
        output::say(&format!("{DIM}/help for commands, Ctrl-D to leave{DIM:#}\n"));
        let earlier = self.session.recent_messages();
        if !earlier.is_empty() {
            let recalled = &earlier[earlier.len().saturating_sub(MESSAGES_RECALLED)..];
            return output::print(&format!("\n{}", recall::draw(recalled).trim_end_matches('\n').to_owned() + "\n"));
        }
        if profile.agent.fresh_greeting() {
            output::tell("\n");
            let display = Display::new(Shape::Text);
            let outcome = self.session.greet(&display, ctrl_c()).await;
            settle(&display, outcome.error)
                .err()
                .filter(|failure| failure.status != Status::Interrupted)
                .map(Failure::report);
        } else if let Some(greeting) = profile.agent.greeting() {
            output::print(&format!("\n{}", recall::draw_text(&greeting)))?;
        }
        self.quick_actions = profile.agent.quick_actions().unwrap_or_default();
        let mut listed = String::from(if self.quick_actions.is_empty() { "" } else { "\n" });
        for (index, action) in self.quick_actions.iter().enumerate() {
            // The apps' icons are the names of symbols, which a terminal cannot draw.
            let icon = action.icon().filter(|icon| !icon.is_ascii()).map(|icon| format!("{icon} ")).unwrap_or_default();
            let _ = writeln!(
                listed,
                "  {BOLD}/{}{BOLD:#} {}",
                index + 1,
                text::one_line(&format!("{icon}{}", action.text()))
            );
        }
        output::say(&listed);
        Ok(())
    }
}

fn announce(profile: &Profile) {
    let (agent, model) = (&profile.speaker.agent, profile.model().full_name());
    let detail =
        if profile.speaker.agent_id.is_empty() { String::new() } else { format!(" · {}", text::one_line(&model)) };
    let folder = profile.folder().map(|it| format!(" · {}{}", it.path, if it.writable { "" } else { " (read-only)" }));
    let detail = detail + &text::one_line(&folder.unwrap_or_default());
    output::say(&format!("{BOLD}{}{BOLD:#}{DIM}{detail}{DIM:#}\n", text::one_line(agent)));
}

fn settle(display: &Display, error: Option<RunError>) -> Outcome<Next> {
    let is_still_there = display.finish()?;
    error.map_or(Ok(if is_still_there { Next::Prompt } else { Next::Exit }), |error| Err(error.into()))
}
