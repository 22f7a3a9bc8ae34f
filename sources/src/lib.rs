//! Turns files, their includes and their variables into one document.

mod disk;
mod edited;
mod file;
pub mod git;
pub mod import;
mod include;
mod loader;
mod pasted;
mod root;
pub mod skill;
pub mod template;
mod variables;

pub use self::edited::{load_agent, load_orchestrator};
pub use self::file::{FileError, Input, LARGEST_FILE, read_bytes, read_text};
pub use self::loader::{Loaded, Options, load};
pub use self::pasted::load_pasted;
pub use self::variables::Variables;
