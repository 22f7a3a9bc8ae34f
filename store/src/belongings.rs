//! Everything that hangs on an agent's id. It outlives the agent's entry, until the agent is purged.
//!
//! A feature that keeps something for an agent adds it to [`ROWS`] or to [`Store::folders`]. A folder also goes in
//! `backup::KINDS` or `backup::LEFT_OUT`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use osaurus_schema::{name, text};
use uuid::Uuid;

use crate::{Store, StoreError};

/// What one row is called, and where the rows of the agent `?1` are. They are deleted in this order.
const ROWS: &[(&str, &str)] = &[
    ("message", "messages WHERE conversation IN (SELECT id FROM conversations WHERE agent_id = ?1)"),
    (
        "remembered approval",
        "approvals WHERE agent_id = ?1 OR conversation IN (SELECT id FROM conversations WHERE agent_id = ?1)",
    ),
    ("conversation", "conversations WHERE agent_id = ?1"),
    ("usage record", "usage WHERE ?1 IN (agent_id, parent_id)"),
    ("memory row", "memories WHERE agent_id = ?1"),
    ("memory row", "undistilled WHERE agent_id = ?1"),
    ("memory row", "forgotten WHERE agent_id = ?1"),
    ("wake-up", "wake_ups WHERE agent_id = ?1"),
    ("run record", "runs WHERE agent_id = ?1"),
    ("link", "shares WHERE agent_id = ?1"),
    ("retired id", "retired WHERE id = ?1"),
];

/// Copies the rows that the agent `?1` shares with a parent or a child, without it. The other's cap still counts them.
const KEEP_OTHERS_USAGE: &str = "
    INSERT INTO usage
    SELECT day, iif(agent_id = ?1, '', agent_id), iif(parent_id = ?1, '', parent_id), model, watched,
        iif(agent_id = ?1, '(purged)', agent), requests, input_tokens, output_tokens, usd
    FROM usage WHERE ?1 IN (agent_id, parent_id) AND iif(agent_id = ?1, parent_id, agent_id) NOT IN ('', ?1)
    ON CONFLICT DO UPDATE SET requests = requests + excluded.requests,
        input_tokens = input_tokens + excluded.input_tokens, output_tokens = output_tokens + excluded.output_tokens,
        usd = coalesce(usd + excluded.usd, usd, excluded.usd)";

pub(crate) const ARTIFACTS: &str = "artifacts";
pub(crate) const DATABASES: &str = "databases";
pub(crate) const HOMES: &str = "homes";
pub(crate) const SAVED_TOOLS: &str = "tools";
pub(crate) const BROWSERS: &str = "browsers";
pub(crate) const SERVERS: &str = "servers";
pub(crate) const UNDO: &str = "undo";
/// In a [`database_folder`].
pub const DATABASE_FILE: &str = "database.sqlite";

pub fn artifact_folder(data_folder: &Path, conversation_id: &str) -> PathBuf {
    data_folder.join(ARTIFACTS).join(conversation_id)
}

pub fn sandbox_home(data_folder: &Path, agent_id: &str) -> PathBuf {
    data_folder.join(HOMES).join(agent_id)
}

/// Holds a home for each of the agent's MCP servers. In a shared one, code could be planted that gets a server's secrets.
pub fn server_homes(data_folder: &Path, agent_id: &str) -> PathBuf {
    data_folder.join(SERVERS).join(agent_id)
}

pub fn database_folder(data_folder: &Path, agent_id: &str) -> PathBuf {
    data_folder.join(DATABASES).join(agent_id)
}

pub fn browser_profile(data_folder: &Path, agent_id: &str) -> PathBuf {
    data_folder.join(BROWSERS).join(agent_id)
}

pub fn undo_folder(data_folder: &Path, agent_id: &str) -> PathBuf {
    data_folder.join(UNDO).join(agent_id)
}

pub fn saved_tool_folder(data_folder: &Path, agent_id: &str) -> PathBuf {
    data_folder.join(SAVED_TOOLS).join(agent_id)
}

/// Also removes read-only folders, such as those of Go's module cache.
fn remove_folder(path: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mut left = vec![path.to_owned()];
        while let Some(folder) = left.pop() {
            if folder.symlink_metadata()?.is_dir() {
                fs::set_permissions(&folder, fs::Permissions::from_mode(0o700))?;
                left.extend(folder.read_dir()?.flatten().map(|entry| entry.path()));
            }
        }
    }
    fs::remove_dir_all(path)
}

impl Store {
    /// The folders of the agent `id` that exist, each with what it is called.
    fn folders(&self, id: &str) -> Result<Vec<(&'static str, PathBuf)>, StoreError> {
        let conversations = self.conversations("", Some(id), None)?;
        let artifacts = conversations.iter().map(|it| ("artifact folder", artifact_folder(self.folder(), &it.id)));
        // An id can arrive in a saved plan, and must not lead a deletion out of the data folder.
        let own = [
            ("sandbox home", sandbox_home(self.folder(), id)),
            ("folder of server homes", server_homes(self.folder(), id)),
            ("undo folder", undo_folder(self.folder(), id)),
            ("folder of saved tools", saved_tool_folder(self.folder(), id)),
            ("database", database_folder(self.folder(), id)),
            ("browser profile", browser_profile(self.folder(), id)),
        ];
        let own = own.into_iter().filter(|_| Uuid::try_parse(id).is_ok());
        Ok(artifacts.chain(own).filter(|(_, folder)| folder.exists()).collect())
    }

    /// The ids of the deleted agents that last had this name. History knows them all, and `retired` only the latest.
    pub fn deleted_agents(&self, wanted: &str) -> Result<Vec<String>, StoreError> {
        // With `max`, SQLite takes the bare column from the latest row.
        let query = "SELECT id, entry ->> '$.value.name', max(rowid) FROM versions
                     WHERE id IN (SELECT id FROM versions WHERE entry IS NULL) AND entry ->> 'section' = 'agents'
                         AND id NOT IN (SELECT entry ->> 'id' FROM entries WHERE section = 'agents')
                     GROUP BY id";
        let deleted: Vec<(String, String)> =
            self.sql(|db| db.prepare(query)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect())?;
        Ok(deleted.into_iter().filter(|(_, name)| name::same(name, wanted)).map(|(id, _)| id).collect())
    }

    /// What a purge of these agents would remove, as in "2 conversations".
    pub fn belongings(&self, ids: &[String]) -> Result<Vec<String>, StoreError> {
        let mut counts = BTreeMap::<_, usize>::new();
        for id in ids {
            for (noun, rows) in ROWS {
                let count: u32 =
                    self.sql(|db| db.query_row(&format!("SELECT count(*) FROM {rows}"), [id], |row| row.get(0)))?;
                *counts.entry(*noun).or_default() += count as usize;
            }
            self.folders(id)?.into_iter().for_each(|(noun, _)| *counts.entry(noun).or_default() += 1);
        }
        Ok(counts.into_iter().filter(|(_, count)| *count > 0).map(|(noun, count)| text::count(count, noun)).collect())
    }

    /// Removes all that belongs to the deleted agents of this name, and tells what that was.
    pub fn purge(&self, name: &str) -> Result<Vec<String>, StoreError> {
        // Under the lock, no apply can bring one of them back meanwhile.
        let transaction = self.write()?;
        let ids = self.deleted_agents(name)?;
        let removed = self.belongings(&ids)?;
        for id in &ids {
            // Folders go first: their rows are how a second attempt would find them.
            for (_, path) in self.folders(id)? {
                remove_folder(&path).map_err(|source| StoreError::Io { path, source })?;
            }
            self.sql(|db| db.execute(KEEP_OTHERS_USAGE, [id]))?;
            for (_, rows) in ROWS {
                self.sql(|db| db.execute(&format!("DELETE FROM {rows}"), [id]))?;
            }
        }
        transaction.commit()?;
        crate::backup::sweep(self.folder());
        // Rows that SQLite once moved between pages can have left copies, which only rewriting the file removes.
        self.sql(|db| db.execute_batch("VACUUM"))?;
        self.empty_log().map(|()| removed)
    }
}
