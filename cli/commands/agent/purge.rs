//! Deletes an agent through the planner, and then what hangs on its id.

use osaurus_schema::{Address, Section, text};

use crate::commands::entries;
use crate::confirmation::Confirmation;
use crate::context::Context;
use crate::failure::{Outcome, Status};
use crate::output;
use crate::progress::while_showing;

pub(super) fn purge(context: &Context, name: &str, confirmation: Confirmation) -> Outcome {
    super::refuse_orchestrator(name, "purged")?;
    let state = context.applier().observe()?.state;
    let unknown = || entries::unknown(Section::Agents, name, &state);
    let store = context.store()?.ok_or_else(unknown)?;
    let agent = state.get(&Address::new(Section::Agents, name));
    let mut ids = store.deleted_agents(name)?;
    ids.extend(agent.and_then(|agent| agent.id.as_deref()).map(String::from));
    let belongings = store.belongings(&ids)?;
    let loss = format!("remove for good {}", text::join(&belongings, "and"));
    if agent.is_some() {
        if !belongings.is_empty() {
            confirmation.show(&format!("A purge will also {loss}.\n"))?;
        }
        // A deletion is high-risk, so this asks, or takes `--yes`.
        entries::remove(context, confirmation.into(), Section::Agents, name, "agent purge")?;
    } else if belongings.is_empty() {
        return Err(unknown());
    } else {
        confirmation.admit_loss(&loss)?;
    }
    if !confirmation.dry_run {
        let purged = while_showing("Purging", || store.purge(name))?;
        output::done(&format!("agents/{name}: purged {}", text::join(purged, "and")))?;
    }
    Ok(Status::Done)
}
