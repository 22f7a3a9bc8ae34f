//! Files that an agent hands to the user. They are kept by conversation, a child's with its parent's.

use std::path::Path;

use osaurus_store::artifact_folder;
use osaurus_tools::ShareArtifact;

use crate::Event;
use crate::toolbox::Toolbox;

pub(crate) fn register(toolbox: &mut Toolbox<'_>) {
    let worker = toolbox.worker;
    let folder = artifact_folder(worker.run.runtime.data_folder(), worker.run.conversation_id);
    let shared = |path: &Path, description: Option<&str>| {
        worker.reporter.event(Event::Artifact { path, description });
        worker.artifacts.borrow_mut().push(path.to_owned());
    };
    toolbox.add_builtin(ShareArtifact { folder, source: toolbox.folder_to_read(), shared });
}
