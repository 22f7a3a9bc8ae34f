//! The SQLite store: entries, their history, the vault, and what agents said and spent. Also resolves secret references.

mod approvals;
pub mod automations;
pub mod backup;
mod belongings;
mod conversations;
mod copies;
mod entries;
mod environment;
mod error;
mod files;
mod history;
mod integrity;
pub mod keyring;
pub mod memory;
mod open;
mod secrets;
pub mod sharing;
mod sign_in;
mod skills;
pub mod sync;
mod templates;
mod tool_lists;
mod usage;
mod vault;
mod waiting;

pub use self::approvals::Approval;
pub use self::belongings::{
    DATABASE_FILE, artifact_folder, browser_profile, database_folder, sandbox_home, saved_tool_folder, server_homes,
    undo_folder,
};
pub use self::conversations::{Conversation, Holds, Speaker, Summary};
pub use self::entries::{Basis, Life, Snapshot};
pub use self::environment::Environment;
pub use self::error::StoreError;
pub use self::files::{create_private_folder, private_file};
pub use self::history::{Origin, RecordedAction, Revision};
pub use self::open::{Store, Transaction};
pub use self::secrets::{SecretError, Secrets};
pub use self::sign_in::SignIn;
pub use self::skills::skill_folders;
pub use self::templates::{Library, Listed};
pub use self::usage::{Charge, Spent, UsageRow};
pub use self::vault::{KeyError, OwnKey, Slot, Slots, Vault, VaultHealth};
pub use self::waiting::on_long_wait;
