//! Conversations, saved message by message. What a message is, is the runtime's business.

use std::ops::ControlFlow;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::entries::{from_json, to_json};
use crate::history::{now, timestamp};
use crate::{Store, StoreError};

/// Who answers in a conversation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Speaker {
    /// An agent's id, `default` for the Orchestrator, or empty for a bare model.
    pub agent_id: String,
    pub agent: String,
    /// The model, if it was chosen in place of the agent's.
    pub model: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Conversation {
    pub id: String,
    #[serde(flatten)]
    pub speaker: Speaker,
    pub title: String,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub message_count: u32,
}

/// What a model is sent in place of a conversation's first messages, which are still kept.
#[derive(Debug, Serialize, Deserialize)]
pub struct Summary<M> {
    pub replaces: u32,
    pub messages: Vec<M>,
}

/// The kinds of content that have entered a conversation. A summary, or a child's report, still carries them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holds {
    pub web_content: bool,
    /// From a folder, a database or an MCP server.
    pub private_data: bool,
}

impl std::ops::BitOr for Holds {
    type Output = Self;

    fn bitor(self, more: Self) -> Self {
        Self { web_content: self.web_content | more.web_content, private_data: self.private_data | more.private_data }
    }
}

impl Store {
    pub fn holds(&self, id: &str) -> Result<Holds, StoreError> {
        let query = "SELECT holds FROM conversations WHERE id = ? AND holds IS NOT NULL";
        Ok(self.sql(|db| db.query_row(query, [id], |row| from_json(row, 0)).optional())?.unwrap_or_default())
    }

    pub fn set_holds(&self, id: &str, holds: Holds) -> Result<(), StoreError> {
        self.add_record(|db| db.execute("UPDATE conversations SET holds = ? WHERE id = ?", [&to_json(&holds)?, id]))
            .map(drop)
    }

    /// Notes that the user did not start a conversation.
    pub fn set_unattended(&self, id: &str) -> Result<(), StoreError> {
        self.add_record(|db| db.execute("UPDATE conversations SET unattended = true WHERE id = ?", [id])).map(drop)
    }

    /// The user goes on with a conversation, whoever started it.
    pub fn set_attended(&self, id: &str) -> Result<(), StoreError> {
        if self.sql(|db| db.prepare("SELECT 1 FROM conversations WHERE id = ? AND unattended")?.exists([id]))? {
            self.add_record(|db| db.execute("UPDATE conversations SET unattended = false WHERE id = ?", [id]))?;
        }
        Ok(())
    }

    /// The conversations that the user has started or resumed, latest first.
    pub fn attended_conversations(
        &self,
        agent_id: Option<&str>,
        limit: Option<u32>,
    ) -> Result<Vec<Conversation>, StoreError> {
        self.conversations_where("NOT unattended", "", agent_id, limit)
    }

    /// The conversations whose id starts with `prefix`, latest first.
    pub fn conversations(
        &self,
        prefix: &str,
        agent_id: Option<&str>,
        limit: Option<u32>,
    ) -> Result<Vec<Conversation>, StoreError> {
        // With a range of ids, even one that holds them all, SQLite would sort instead of reading `by_latest`.
        let has_prefix = if prefix.is_empty() { "true" } else { "id >= ?1 AND id < ?1 || '~'" };
        self.conversations_where(has_prefix, prefix, agent_id, limit)
    }

    /// `condition` has `prefix` as `?1`.
    fn conversations_where(
        &self,
        condition: &str,
        prefix: &str,
        agent_id: Option<&str>,
        limit: Option<u32>,
    ) -> Result<Vec<Conversation>, StoreError> {
        let query = format!(
            "SELECT id, agent_id, agent, model, title, created, time, position + 1
             FROM conversations CROSS JOIN messages
                 ON number = (SELECT number FROM messages WHERE conversation = id ORDER BY position DESC LIMIT 1)
             WHERE {condition} AND agent_id = coalesce(?2, agent_id) ORDER BY latest DESC LIMIT ?3"
        );
        let read = |row: &Row<'_>| {
            Ok(Conversation {
                id: row.get(0)?,
                speaker: Speaker { agent_id: row.get(1)?, agent: row.get(2)?, model: row.get(3)? },
                title: row.get(4)?,
                created: timestamp(row, 5)?,
                updated: timestamp(row, 6)?,
                message_count: row.get(7)?,
            })
        };
        self.sql(|db| {
            db.prepare(&query)?.query_map(params![prefix, agent_id, limit.map_or(-1, i64::from)], read)?.collect()
        })
    }

    /// Saves the message at `position`, which must be the next. The first one creates the conversation.
    pub fn append(
        &self,
        id: &str,
        speaker: &Speaker,
        title: &str,
        position: u32,
        message: &impl Serialize,
    ) -> Result<(), StoreError> {
        let is_next = self.add_record(|db| {
            let time = now();
            let mut add = db.prepare_cached(
                "INSERT INTO messages SELECT NULL, ?1, ?2, ?3, ?4
                 WHERE ?2 = (SELECT coalesce(max(position) + 1, 0) FROM messages WHERE conversation = ?1)",
            )?;
            if add.execute(params![id, position, time, to_json(message)?])? == 0 {
                return Ok(false);
            }
            let mut update = db.prepare_cached(
                "INSERT INTO conversations VALUES (?1, ?2, ?3, ?4, ?5, ?6, last_insert_rowid(), NULL, NULL, false)
                 ON CONFLICT DO UPDATE SET agent_id = ?2, agent = ?3, model = ?4, latest = excluded.latest
                 WHERE (agent_id, agent, model, latest) IS NOT (?2, ?3, ?4, (SELECT max(latest) FROM conversations))",
            )?;
            update.execute(params![id, speaker.agent_id, speaker.agent, speaker.model, title, time]).map(|_| true)
        })?;
        if is_next { Ok(()) } else { Err(StoreError::ConversationMoved(id.into())) }
    }

    /// A conversation's messages, from `position` on.
    pub fn messages<M: DeserializeOwned>(&self, id: &str, position: u32) -> Result<Vec<M>, StoreError> {
        let query = "SELECT message FROM messages WHERE conversation = ? AND position >= ? ORDER BY position";
        self.sql(|db| db.prepare(query)?.query_map(params![id, position], |row| from_json(row, 0))?.collect())
    }

    /// Calls `visit` with every message and its conversation's id, latest first, until it has seen enough.
    pub fn scan_messages<M: DeserializeOwned>(
        &self,
        mut visit: impl FnMut(&str, M) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        self.sql(|db| {
            let mut query = db.prepare("SELECT conversation, message FROM messages ORDER BY number DESC")?;
            let mut rows = query.query([])?;
            while let Some(row) = rows.next()?
                && visit(row.get_ref(0)?.as_str()?, from_json(row, 1)?).is_continue()
            {}
            Ok(())
        })
    }

    pub fn summary<M: DeserializeOwned>(&self, id: &str) -> Result<Option<Summary<M>>, StoreError> {
        let query = "SELECT summary FROM conversations WHERE id = ? AND summary IS NOT NULL";
        self.sql(|db| db.query_row(query, [id], |row| from_json(row, 0)).optional())
    }

    pub fn set_summary(&self, id: &str, summary: &Summary<impl Serialize>) -> Result<(), StoreError> {
        self.jot(|db| db.execute("UPDATE conversations SET summary = ? WHERE id = ?", [&to_json(summary)?, id]))
            .map(drop)
    }

    /// Its artifacts go first, since its row is how a second attempt would find them.
    pub fn delete_conversation(&self, id: &str) -> Result<(), StoreError> {
        let path = crate::artifact_folder(self.folder(), id);
        if path.exists() {
            std::fs::remove_dir_all(&path).map_err(|source| StoreError::Io { path, source })?;
        }
        self.jot(|db| {
            db.execute("DELETE FROM messages WHERE conversation = ?", [id])?;
            db.execute("DELETE FROM undistilled WHERE conversation = ?", [id])?;
            db.execute("DELETE FROM approvals WHERE conversation = ?", [id])?;
            db.execute("DELETE FROM conversations WHERE id = ?", [id]).map(drop)
        })
    }
}
