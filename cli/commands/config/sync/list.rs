//! The sources that a bare sync repeats.

use osaurus_store::sync::Synced;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::remembered::Remembered;
use super::source::{describe, options};
use crate::context::Context;
use crate::failure::Outcome;
use crate::table::{Listing, local_time};

struct Listed(Synced);

impl Serialize for Listed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Synced { source, commit, owner, time } = &self.0;
        let listed = json!({
            "url": source.url,
            "ref": source.r#ref,
            "files": source.files,
            "root": source.root,
            "vars": source.vars.iter().map(|(name, _)| name).collect::<Vec<_>>(),
            "var_files": source.var_files,
            "policy": source.policy,
            "verify_signature": source.verify_signature,
            "locked": source.locked,
            "owner": owner,
            "commit": commit,
            "time": format!("{time:.0}"),
        });
        listed.serialize(serializer)
    }
}

pub(super) fn print(context: &Context, json: bool) -> Outcome {
    let sources: Vec<_> = Remembered::read(context)?.sources.into_iter().map(Listed).collect();
    let row = |Listed(Synced { source, commit, owner, time }): &Listed| {
        // The source comes last, where no cell is cut short.
        let source = [describe(source)].into_iter().chain(options(source)).collect::<Vec<_>>().join(" ");
        [owner.as_deref().unwrap_or("-").into(), format!("{commit:.10}"), local_time(*time), source]
    };
    let when_empty = "No source is remembered. `osaurus config sync GIT_URL` adds one.";
    Listing { json }.print(&sources, ["OWNER", "COMMIT", "SYNCED", "SOURCE"], row, when_empty)
}
