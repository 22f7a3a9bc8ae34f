//! Tests that are recorded against a real model and in the real sandbox, and the example's workflow.

use std::fs;
use std::net::TcpListener;

use super::agent_tests::shows;
use crate::support::files::content_of;
use crate::support::llama::{self, AGENT};
use crate::support::world::{Ran, World, repository};

const TESTS: &str = "\
tests:
  - {name: capital, agent: Geographer, prompt: 'What is the capital of France?', expect: {contains: [Paris]}}
";

#[test]
#[ignore = "needs llama.cpp at OSAURUS_TEST_LLAMA_URL"]
fn what_a_real_model_answered_replays_without_it() {
    let mut world = World::new();
    let provider = llama::provider(&mut world);
    world.apply(&provider);
    // From here on only the vault has the key.
    world.unset("LLAMA_API_KEY");
    let store = content_of(&world.path("data"));
    world.write("team.yaml", provider + AGENT + TESTS);
    world.run("test team.yaml --record").exits(0);

    // Other tests share the server, so in place of stopping it the document names a port that must stay unused.
    let nobody = TcpListener::bind("127.0.0.1:0").unwrap();
    let gone =
        format!("providers: [{{name: llama, provider: custom, base_url: 'http://{}'}}]", nobody.local_addr().unwrap());
    let replay = |team: &str| {
        world.write("team.yaml", gone.clone() + team);
        world.run("test team.yaml --replay")
    };
    let team = [AGENT, TESTS].concat();
    replay(&team).exits(0);
    shows(replay(&team.replace("short", "long")).exits(1), &["capital: stale", "+ Answer in one long sentence."]);
    shows(replay(&team.replace("[Paris]", "[Lyon]")).exits(1), &["to contain \"Lyon\"", "Paris"]);
    assert!(nobody.set_nonblocking(true).is_ok() && nobody.accept().is_err());
    assert!(content_of(&world.path("data")) == store, "the user's store changed");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs bubblewrap"]
fn commands_in_the_sandbox_have_the_cases_files_and_skills_but_not_the_users_store() {
    use serde_json::json;

    use crate::support::model::{Model, Reply};

    let mut world = World::new();
    // The sandbox shows the folders on PATH, and this store lies in one.
    world.write("tools/bin/tool", "shown");
    world.set("PATH", &format!("{}:/usr/bin:/bin", world.path("tools/bin").display()));
    world.set("OSAURUS_DATA_DIR", world.path("tools/bin/store").to_str().unwrap());
    world.apply("agents: [{name: Mine}]");
    let bin = world.path("tools/bin").display().to_string();
    let command = format!("cat a.txt /osaurus-scratch/data/skills/tone/more.md {bin}/tool; ls {bin}/store");
    let model = Model::answering(move |request| match request.results().first() {
        None => Reply::call("shell_run", &json!({"command": command})),
        Some(result) => Reply::text(result),
    });
    let rest = "
skills: [{name: Tone, description: How to write., instructions: Be warm., files: {more.md: roses}}]
agents: [{name: Clerk, model: mock/m, sandbox: {enabled: true}}]
tests:
  - {name: a, agent: Clerk, prompt: Look, files: {a.txt: tulips}, expect: {contains: [tulipsrosesshown], not_contains: [sqlite]}}";
    world.write("team.yaml", model.provider() + rest);
    world.run("test team.yaml --record").exits(0);
    world.set("PATH", "");
    world.run("test team.yaml --replay").exits(0);
}

#[test]
#[ignore = "needs actionlint"]
fn actionlint_accepts_the_examples_workflow() {
    let examples = repository().join("examples");
    let action =
        |example: &str| fs::read(examples.join(example).join(".github/actions/install-osaurus/action.yml")).unwrap();
    assert!(action("ci") == action("gitops"), "the two examples install osaurus differently");
    let workflow = examples.join("ci/.github/workflows/test.yml");
    Ran::from(World::new().program("actionlint").arg(workflow).output().unwrap()).exits(0);
}
