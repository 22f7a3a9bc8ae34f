use clap::Args;
use osaurus_schema::text;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output;
use crate::table::Listing;

#[derive(Args, Debug)]
pub(crate) struct ListArgs {
    #[command(flatten)]
    listing: Listing,
}

impl ListArgs {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let providers = context.waiting("Asking the providers", async |runtime| Ok(runtime.models().await?))?;
        let models = providers.iter().flat_map(|listed| listed.models.iter().map(|model| (&listed.provider, model)));
        let models: Vec<_> =
            models.map(|(provider, model)| (format!("{provider}/{}", model.id), provider, model)).collect();
        if self.listing.json {
            let described = models.iter().map(|(name, provider, model)| {
                json!({"name": name, "provider": provider, "id": model.id, "context_window": model.context_window})
            });
            output::print_json(&described.collect::<Vec<_>>())?;
        } else {
            output::print(
                &models.iter().fold(String::new(), |lines, (name, ..)| lines + &text::one_line(name) + "\n"),
            )?;
        }
        if providers.is_empty() {
            output::note(
                "there is no provider: start Ollama, set a key such as ANTHROPIC_API_KEY, or use `osaurus provider add`",
            );
        }
        // One provider's trouble does not hide the others' models, but a script must be able to tell.
        let failures =
            providers.into_iter().filter_map(|listed| listed.error).map(|error| Failure::from(error).report());
        Ok(failures.fold(Status::Done, |worst, status| if worst == Status::Failed { worst } else { status }))
    }
}
