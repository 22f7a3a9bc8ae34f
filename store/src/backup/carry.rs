//! What a restore does not turn back: revocations, money spent, and the runs that have happened.
//!
//! All of it changes the backup's unpacked store, `main`, by what the data folder's store, `present`, knows.

use jiff::Timestamp;
use rusqlite::{Connection, named_params};

use crate::history::now;
use crate::{OwnKey, Store, StoreError};

/// What becomes of the links, keys and approvals that only the backup knows of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// They may have been revoked since it was made.
    Withdraw,
    Keep,
}

/// What a restore does besides bringing back the backup.
#[derive(Debug, Default)]
pub struct Effects {
    /// The backup's links, approvals and access key that [`Access::Withdraw`] takes away.
    pub withdrawn_links: usize,
    pub withdrawn_approvals: usize,
    pub withdraws_key: bool,
    /// Those that work now, and are not in the backup.
    pub lost_links: usize,
    pub loses_key: bool,
    pub lost_secrets: Vec<String>,
    /// The secrets that were changed or deleted since.
    pub earlier_secrets: Vec<String>,
}

const SAME_STORE: &str =
    "(SELECT value FROM main.meta WHERE key = 'id') = (SELECT value FROM present.meta WHERE key = 'id')";
const WORKS: &str = "NOT revoked AND (key IS NOT NULL OR expires > :now)";

impl Store {
    /// `end` commits the changes, or for a preview rolls them back.
    pub(super) fn carry_over<'a>(
        &'a self,
        present: &Store,
        access: Access,
        time: Timestamp,
        end: fn(rusqlite::Transaction<'a>) -> rusqlite::Result<()>,
    ) -> Result<Effects, StoreError> {
        let watch = self.new_watch()?;
        self.attach(present, "present")?;
        let effects = self.sql(|db| {
            let transaction = db.unchecked_transaction()?;
            let mut effects = Effects::default();
            links(db, access, &mut effects)?;
            keys(db, access, &mut effects)?;
            spending(db)?;
            automations(db, time, &watch)?;
            end(transaction).map(|()| effects)
        });
        self.sql(|db| db.execute_batch("DETACH present")).and(effects)
    }
}

fn links(db: &Connection, access: Access, effects: &mut Effects) -> rusqlite::Result<()> {
    let now = named_params! {":now": now()};
    db.execute_batch(
        "UPDATE main.shares AS old SET key = new.key, revoked = old.revoked OR new.revoked
         FROM present.shares AS new WHERE new.link = old.link AND (new.key IS NOT NULL OR new.revoked)",
    )?;
    let lost =
        format!("SELECT count(*) FROM present.shares WHERE {WORKS} AND link NOT IN (SELECT link FROM main.shares)");
    effects.lost_links = db.query_row(&lost, now, |row| row.get::<_, u32>(0))? as usize;
    if access == Access::Withdraw {
        let unknown = "link NOT IN (SELECT link FROM present.shares)";
        effects.withdrawn_links =
            db.execute(&format!("UPDATE main.shares SET revoked = true WHERE {WORKS} AND {unknown}"), now)?;
        effects.withdrawn_approvals = db.execute(
            "DELETE FROM main.approvals
             WHERE (agent_id, conversation, tool) NOT IN (SELECT agent_id, conversation, tool FROM present.approvals)",
            [],
        )?;
    }
    Ok(())
}

fn keys(db: &Connection, access: Access, effects: &mut Effects) -> rusqlite::Result<()> {
    let ask =
        |question: &str| db.query_row(&format!("SELECT coalesce({question}, false)"), [], |row| row.get::<_, bool>(0));
    let has_key = |store: &str| ask(&format!("(SELECT true FROM {store}.meta WHERE key = 'access_key')"));
    let fingerprint =
        |store: &str| format!("(SELECT value ->> 'fingerprint' FROM {store}.meta WHERE key = 'vault_key')");
    let own = format!("reference IN ('{}', '{}')", OwnKey::Access.name(), OwnKey::Tls.name());
    let (had_key, has_key_now) = (has_key("main")?, has_key("present")?);

    // What is sealed under another vault key cannot move into the backup's vault.
    let is_one_vault = ask(&format!("coalesce({0}, {1}) = {1}", fingerprint("main"), fingerprint("present")))?;
    if access == Access::Withdraw {
        db.execute_batch(&format!(
            "DELETE FROM main.secrets WHERE {own}; DELETE FROM main.meta WHERE key = 'access_key'"
        ))?;
    }
    if is_one_vault {
        db.execute_batch(&format!(
            "REPLACE INTO main.secrets SELECT * FROM present.secrets WHERE {own};
             REPLACE INTO main.meta SELECT * FROM present.meta WHERE key IN ('access_key', 'vault_key');
             INSERT OR IGNORE INTO main.secrets SELECT * FROM present.secrets WHERE reference = '{}'",
            OwnKey::Signing.name()
        ))?;
    }
    effects.withdraws_key = had_key && !has_key("main")?;
    effects.loses_key = has_key_now && !is_one_vault;

    let earlier = format!(
        "SELECT DISTINCT reference FROM (SELECT * FROM main.secrets EXCEPT SELECT * FROM present.secrets)
         WHERE {SAME_STORE} ORDER BY 1"
    );
    let lost =
        format!("SELECT reference FROM present.secrets WHERE NOT {own} EXCEPT SELECT reference FROM main.secrets");
    let list = |query: &str| db.prepare(query)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>();
    (effects.earlier_secrets, effects.lost_secrets) = (list(&earlier)?, list(&lost)?);
    Ok(())
}

/// Otherwise a restore would lift a monthly cap.
fn spending(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch(&format!(
        "INSERT INTO main.usage SELECT * FROM present.usage WHERE {SAME_STORE}
         ON CONFLICT DO UPDATE SET (requests, input_tokens, output_tokens, usd) =
             (excluded.requests, excluded.input_tokens, excluded.output_tokens, excluded.usd)
         WHERE excluded.requests > requests"
    ))
}

/// They start from `time`, as after an apply, since what fell due after the backup has probably run.
fn automations(db: &Connection, time: Timestamp, watch: &str) -> rusqlite::Result<()> {
    let time = time.to_string();
    db.execute("UPDATE main.schedules SET since = ?", [&time])?;
    db.execute("DELETE FROM main.wake_ups WHERE unixepoch(wake_up ->> 'time') <= unixepoch(?)", [&time])?;
    db.execute("UPDATE main.watchers SET watch = ?", [watch])?;
    db.execute_batch("DELETE FROM main.watched_files")
}
