//! Input just past a limit of `docs/limits.md` is refused with that limit. Other limits are tested with their features.

#![cfg(target_os = "linux")]

use std::fs::File;

use serde_json::json;

use crate::support::mcp;
use crate::support::model::{Model, Reply};
use crate::support::repository::Repository;
use crate::support::server::Server;
use crate::support::skills::skill_md;
use crate::support::work::{Call, Desk, assert_hold, edit};
use crate::support::world::{BINARY, Ran, World};

/// Runs `line` with 1 GiB of memory and a minute of processor time.
fn capped(world: &World, line: &str) -> Ran {
    let script = format!("ulimit -d 1048576 && ulimit -t 60 && exec \"$0\" {line}");
    world.program("sh").args(["-c", &script, BINARY]).output().unwrap().into()
}

fn results(desk: &Desk, arguments: &str, calls: &[Call]) -> Vec<String> {
    desk.script([calls]);
    capped(&desk.world, &format!("run {arguments} -p hi")).exits(0);
    desk.results()
}

/// A file of zeros that takes no room.
fn hollow(world: &World, name: &str, bytes: u64) {
    File::create(world.path(name)).unwrap().set_len(bytes).unwrap();
}

#[test]
fn every_reader_stops_at_64_mib_of_an_endless_file() {
    let model = Model::playing([]);
    let world = model.world("");
    world.write("team.yaml", "agents: []");
    for line in [
        "config plan /dev/zero",
        "config apply - < /dev/zero",
        "config plan team.yaml --var-file /dev/zero",
        "config plan team.yaml --policy /dev/zero",
        "config import /dev/zero",
        "run helper hi --attach /dev/zero",
        "run helper hi --output-schema /dev/zero",
        "run helper hi < /dev/zero",
        "secret set credential:x < /dev/zero",
        "agent pair - < /dev/zero",
        "mcp call kit_echo - < /dev/zero",
        "test /dev/zero",
    ] {
        capped(&world, line).exits(1).says("is larger than 64 MiB");
    }
    capped(&world, "restore /dev/zero --yes").exits(1).says("is no backup");
    assert!(model.received().is_empty());
}

#[test]
fn names_variables_and_memories() {
    let model = Model::playing([]);
    let world = model.world("");
    world.apply(&format!("agents: [{{name: {}}}]", "n".repeat(200)));
    capped(&world, &format!("agent create {}", "n".repeat(201))).exits(1).says("at most 200 characters");
    capped(&world, &format!("memory add --agent helper '{}'", "tea ".repeat(126))).exits(1).says("500 characters");
    let uses = "${var.big}".repeat(257);
    world.write(
        "team.yaml",
        format!("vars: {{big: {}}}\nagents: [{{name: A, system_prompt: '{uses}'}}]", "x".repeat(1 << 20)),
    );
    capped(&world, "config plan team.yaml").exits(1).says("256 MiB");
}

#[test]
fn a_chain_of_variables() {
    let world = World::new();
    let chain: Vec<_> = (0..70).map(|at| format!("v{at}: '${{var.v{}}}'", at + 1)).collect();
    world.write("team.yaml", format!("{{vars: {{{}, v70: A}}, agents: [{{name: '${{var.v0}}'}}]}}", chain.join(", ")));
    capped(&world, "config plan team.yaml").exits(1).says("more than 64 deep");
}

#[test]
fn a_commit_whose_trees_multiply_stops_a_sync_unless_its_root_is_elsewhere() {
    let world = World::new();
    Repository::new(&world, "team").commit(&[("agents/osaurus-config.yaml", "{}")]);
    let script = r#"
        tree() { for n in 0 1 2 3 4 5 6 7 8 9; do printf '%s\t%0200d\n' "$1" $n; done | git mktree; }
        entry="100644 blob $(git rev-parse HEAD:agents/osaurus-config.yaml)"
        for _ in $(seq 9); do entry="040000 tree $(tree "$entry")"; done
        top=$({ git ls-tree HEAD; printf '%s\tmany\n' "$entry"; } | git mktree)
        git update-ref HEAD "$(git -c user.name=A -c user.email=a@example.com commit-tree -m More "$top")""#;
    assert!(world.program("sh").args(["-ec", script]).current_dir(world.path("team")).status().unwrap().success());
    let line = "config sync team --file agents/osaurus-config.yaml";
    capped(&world, line).exits(1).says("too many files").says("--root");
    capped(&world, &format!("{line} --root agents")).exits(0);
}

#[test]
fn a_skill_of_files_that_are_too_large_together() {
    let world = World::new();
    world.write("big/SKILL.md", skill_md("big", "Go."));
    (0..5).for_each(|number| hollow(&world, &format!("big/{number}.bin"), 10 << 20));
    capped(&world, "skill import big").exits(1).says("larger than 50 MiB");
}

#[test]
fn an_agents_tools() {
    let desk = Desk::new(
        "capabilities: {db_enabled: true, self_scheduling_enabled: true}, subagents: {models: [mock/m]},
         sandbox: {enabled: true, contain_commands: false, plugin_create: true}",
    );
    hollow(&desk.world, "work/large.txt", (32 << 20) + 1);
    hollow(&desk.world, "work/large.csv", (64 << 20) + 1);
    let save =
        |name: String, bytes| ("plugin_create", json!({"name": name, "description": "D", "script": "#".repeat(bytes)}));
    let past = [
        (edit("large.txt", "a", "b"), "32 MiB"),
        (("db_import", json!({"table": "t", "path": "large.csv"})), "64 MiB"),
        (("db_query", json!({"sql": format!("SELECT 1 {}", "/**/".repeat(250_000))})), "1 MB"),
        (("schedule_next_run", json!({"in_seconds": 7200, "instructions": "x".repeat(20_001)})), "20000"),
        (
            (
                "spawn_batch",
                json!({"jobs": vec![json!({"id": "a", "target_type": "model", "target": "mock/m", "input": "Go."}); 33]}),
            ),
            "more than 32",
        ),
        (("share_artifact", json!({"filename": "n".repeat(201), "content": "x"})), "200"),
        (save("n".repeat(41), 1), "up to 40"),
        (save("large".into(), 64 << 10), "64 KiB"),
    ];
    let arguments = "helper --folder work --allow '*'";
    for (call, limit) in past {
        assert_hold(&results(&desk, arguments, &[call]), &[limit]);
    }
    let saved = results(&desk, arguments, &(0..33).map(|number| save(format!("t{number}"), 1)).collect::<Vec<_>>());
    assert_hold(&saved[31..], &["plugin_t31", "you may keep 32 tools"]);
}

#[test]
fn a_search_names_what_it_skipped_and_goes_on_where_it_stopped() {
    let desk = Desk::new("");
    desk.world.apply("providers: [{name: mock, models: {m: {context_window: 1000000}}}]");
    hollow(&desk.world, "work/large.txt", (32 << 20) + 1);
    desk.world.write("work/long.txt", format!("{}\n", "x".repeat(400)).repeat(500));
    let found = results(&desk, "helper --folder work", &[("file_search", json!({"pattern": "x", "max_results": 500}))]);
    let found: serde_json::Value = serde_json::from_str(&found[0]).unwrap();
    assert_eq!(found["next_offset"], found["matches"].as_array().unwrap().len());
    assert_eq!(found["too_large_to_search"], "large.txt");
}

#[test]
fn a_body_of_many_small_values() {
    let model = Model::answering(|_| Reply::text("Hi"));
    let world = model.world("");
    let server = Server::start(&world, "");
    server.chat("helper", &json!({"ignored": "[,{\\\"".repeat(300_000)})).is(200);
    server.chat("helper", &json!({"ignored": vec![0; 300_000]})).is(413).says("JSON values");
    let call = json!({"id": "a", "function": {"name": "f", "arguments": "[".repeat(300_000)}});
    server.chat("helper", &json!({"messages": [{"role": "assistant", "tool_calls": [call]}]})).is(413);
}

#[test]
fn the_orchestrators_document() {
    let desk = Desk::new("");
    let call = ("osaurus_config", json!({"action": "plan", "yaml": "#".repeat((512 << 10) + 1)}));
    desk.world.apply("providers: [{name: mock, models: {m: {context_window: 1000000}}}]");
    assert_hold(&results(&desk, "default --model mock/m", &[call]), &["512 KiB"]);
}

#[test]
fn an_mcp_servers_message() {
    let world = mcp::world("", &json!({}));
    world.write("arguments.json", json!({"text": "x".repeat(16 << 20)}).to_string());
    capped(&world, "mcp call kit_echo - < arguments.json").exits(1).says("larger than 16 MiB");
}

#[test]
fn lists_whose_pages_never_end() {
    capped(&mcp::world("endless", &json!({})), "mcp tools kit").exits(1).says("200");
    let model =
        Model::answering(|_| Reply::json(200, &json!({"data": [{"id": "m"}], "has_more": true, "last_id": "m"})));
    let world = World::new();
    world.apply(&format!("{}    api: anthropic\n", model.provider()));
    capped(&world, "list").says("does not end");
    assert_eq!(model.received().len(), 50);
}
