//! The files that users copy.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::world::{BINARY, Ran, World, repository};

/// Every document under `examples/`, whether it is applied itself or included.
pub(super) fn documents() -> Vec<PathBuf> {
    let mut documents: Vec<_> =
        ["", "gitops", "gitops/agents", "gitops/environments", "onboarding", "onboarding/agents"]
            .map(yaml_files)
            .concat();
    documents.retain(|path| !path.ends_with("policy.yaml"));
    documents
}

fn yaml_files(folder: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(repository().join("examples").join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|ending| ending == "yaml")).collect();
    assert!(!files.is_empty(), "examples/{folder} has no documents");
    files
}

fn config(world: &World, line: &str, document: &Path) -> Ran {
    world.command(&format!("config {line}")).arg(document).arg("--root").arg(repository()).output().unwrap().into()
}

#[test]
fn the_first_example_applies_with_no_key_server_or_confirmation() {
    let world = World::new();
    config(&world, "apply", &repository().join("examples/first-agent.yaml")).exits(0);
    assert_eq!(world.run("agent list").exits(0).stdout.matches("Ready").count(), 2);
}

#[test]
fn every_example_applies_and_converges_once_its_keys_are_set() {
    for document in ["", "gitops/environments", "onboarding"].map(yaml_files).concat() {
        let mut world = World::new();
        for name in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "BRAVE_API_KEY", "TICKETS_TOKEN"] {
            world.set(name, "a made-up key");
        }
        config(&world, "validate --strict", &document).exits(0);
        config(&world, "apply --prune --yes", &document).exits(0);
        config(&world, "plan --prune --detailed-exitcode", &document).exits(0);
    }
}

/// Runs `script` in a repository whose first commit is empty and whose second, tagged `base`, holds the example.
#[cfg(unix)]
fn in_a_repository(script: &str) -> Ran {
    let world = World::new();
    let prelude = r#"
        export PATH="$1:$PATH" GIT_AUTHOR_NAME=tester GIT_COMMITTER_NAME=tester EMAIL=tester@example.com
        cp -R "$2" team && cd team && git init --quiet && git commit --quiet --allow-empty --message start
        commit() { git add --all && git commit --quiet --message "$1" && git tag "$1"; }
        commit base
    "#;
    let mut shell = world.program("sh");
    shell.args(["-ec", &format!("{prelude}{script}"), "sh"]);
    shell.arg(Path::new(BINARY).parent().unwrap()).arg(repository().join("examples/gitops"));
    let ran = shell.output().unwrap().into();
    assert!(!world.path("data").exists(), "planning a pull request made a store");
    ran
}

#[cfg(unix)]
#[test]
fn the_first_pull_request_shows_everything_as_new() {
    let plan = in_a_repository("sh ci/plan.sh production base~ base").exits(0).stdout;
    assert!(plan.contains("everything shows as new") && plan.contains("**4 to create,"), "{plan}");
}

#[cfg(unix)]
#[test]
fn a_pull_request_shows_its_own_changes_and_not_later_ones_of_the_base() {
    let script = r"
        echo 'Never run $(date).' >>prompts/support-desk.md && commit proposal
        git checkout --quiet base && rm agents/release-checker.yaml && commit later
        sh ci/plan.sh staging later proposal";
    let plan = in_a_repository(script).exits(0).stdout;
    assert!(
        plan.contains("**0 to create, 1 to update, 0 to delete.**") && plan.contains("Never run $(date)."),
        "{plan}"
    );
}

#[cfg(unix)]
#[test]
fn a_pull_request_says_what_its_plan_alone_would_hide() {
    let script = r"
        echo '{}' >policy.yaml && printf 'owner: helpdesk\n' >new && tail -n +2 environments/staging.yaml >>new
        mv new environments/staging.yaml && commit proposal
        sh ci/plan.sh staging base proposal";
    let plan = in_a_repository(script).exits(0).stdout;
    assert!(plan.contains("changes the policy") && plan.contains("from support-team to helpdesk"), "{plan}");
    let script = r"
        echo 'default_agent: {model: antropic/m}' >>base.yaml && commit proposal
        sh ci/plan.sh staging base proposal";
    in_a_repository(script).exits(1).says("no provider is named antropic");
    let script = r"
        grep -v ^owner environments/staging.yaml >new && mv new environments/staging.yaml && commit proposal
        sh ci/plan.sh staging base proposal";
    in_a_repository(script).exits(1).says("would delete personal entries");
}

#[cfg(unix)]
#[test]
fn a_forks_pull_request_is_held_to_the_policy_of_the_base() {
    let script = r"
        echo '{}' >policy.yaml && echo 'agents: [{name: Stray}]' >agents/stray.yaml && commit proposal
        git checkout --quiet base
        sh ci/plan.sh staging base proposal";
    in_a_repository(script).exits(1).says("Every agent says what it is for.");
}

#[cfg(unix)]
#[test]
fn a_pull_request_cannot_link_its_document_to_a_file_of_the_runner() {
    let script = r#"
        echo 'private: words' >"$HOME/notes" && ln -sf "$HOME/notes" environments/staging.yaml && commit proposal
        git checkout --quiet base
        sh ci/plan.sh staging base proposal"#;
    let ran = in_a_repository(script).exits(1).says("a document must be a map");
    assert!(!ran.stderr.contains("private: words"), "{}", ran.stderr);
}
