//! `doctor` names each fault with its fix, and changes nothing.

use std::net::TcpListener;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::canary::{SECRET, discreet};
use crate::support::files::{content_of, files_in};
use crate::support::mcp;
use crate::support::model::{Model, Reply};
use crate::support::site::{Page, Site, assert_has};
use crate::support::terminal::Terminal;
use crate::support::world::World;

const STORE: &str = "data/store.sqlite";

/// Lists one model, to whoever has the key.
fn guarded() -> Model {
    Model::answering(|request| match request.header("authorization") {
        Some(key) if key.ends_with(SECRET) => Reply::json(200, &json!({"data": [{"id": "small"}]})),
        key => Reply::error(401, &format!("{key:?} is not a key")),
    })
}

fn provider(name: &str, url: &str, key: Option<&str>) -> Value {
    json!({"name": name, "provider": "custom", "base_url": url, "api_key_ref": key})
}

fn declare(world: &World, document: &Value) {
    let ran = world.run_with_input("config apply - --yes", document.to_string());
    assert!(matches!(ran.code, Some(0 | 3)), "{}", ran.stderr);
}

/// A world in which everything works.
fn healthy(model: &Model) -> World {
    let world = World::new();
    world.run_with_input("secret set credential:key", SECRET).exits(0);
    let providers = [provider("mock", &model.url, Some("credential:key"))];
    let (agents, default) = ([json!({"name": "Scout", "model": "mock/small"})], json!({"model": "mock/small"}));
    declare(&world, &json!({"providers": providers, "agents": agents, "default_agent": default}));
    world
}

struct Report(Vec<Value>);

impl Report {
    #[track_caller]
    fn of(world: &World, flags: &str, code: i32) -> Self {
        let report = discreet(world.run(&format!("doctor --json {flags}"))).exits(code).json();
        Self(report["checks"].as_array().unwrap().clone())
    }

    /// `subject` is an entry's name, or an area that has no entries.
    #[track_caller]
    fn finds(&self, subject: &str, status: &str, detail: &str, fix: &str) -> &Self {
        let has = |check: &Value, key: &str, part: &str| check[key].as_str().unwrap_or_default().contains(part);
        let matches = |check: &Value| {
            check["name"].as_str().or(check["area"].as_str()) == Some(subject)
                && check["status"] == status
                && has(check, "detail", detail)
                && has(check, "fix", fix)
        };
        assert!(self.0.iter().any(matches), "no {status} {subject} with {detail:?} and {fix:?} in {:#?}", self.0);
        self
    }
}

#[test]
fn a_healthy_machine_passes_and_is_left_as_it_was() {
    let (model, site) = (
        guarded(),
        Site::serving([(
            "/search",
            Page::json(200, &json!({"results": [{"title": "A", "url": "https://a.example"}]})),
        )]),
    );
    let world = healthy(&model);
    let search = json!({"providers": [{"id": "searxng", "base_url": site.url("")}]});
    let servers = [mcp::entry("Kit", "", &json!({})), mcp::entry("Off", "dead", &json!({"enabled": false}))];
    declare(&world, &json!({"mcp_servers": servers, "search_providers": search}));
    let before = content_of(&world.path("data"));
    Report::of(&world, "", 0)
        .finds("store", "ok", "is sound", "")
        .finds("vault", "ok", "opens its 1 secret", "")
        .finds("mock", "ok", "1 model; its key is accepted", "")
        .finds("Kit", "ok", "12 tools", "")
        .finds("Off", "skipped", "disabled", "")
        .finds("searxng", "ok", "1 result", "")
        .finds("Scout", "ok", "ready", "");
    assert!(content_of(&world.path("data")) == before);
    assert!(model.received().iter().all(|request| request.path == "/v1/models"));
}

#[test]
fn each_fault_is_named_with_its_fix() {
    let (model, site) = (guarded(), Site::serving([("/search", Page::new(403, "", ""))]));
    let mut world = healthy(&model);
    world.set("STALE_KEY", "an-old-key-of-ours");
    let open = Model::answering(|_| Reply::json(200, &json!({"data": []})));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let document = json!({
        "providers": [
            provider("stale", &model.url, Some("env:STALE_KEY")),
            provider("keyless", &model.url, Some("env:UNSET_KEY")),
            provider("open", &open.url, Some("credential:key")),
            provider("silent", &format!("http://{}/v1", silent.local_addr().unwrap()), None),
        ],
        "mcp_servers": [
            mcp::entry("Dead", "dead", &json!({"secret_env_refs": {"TOKEN": "credential:key"}})),
            {"name": "Absent", "command": "no-such-program-here"},
            {"name": "Wiki", "url": site.url("/mcp"), "auth": "oauth"},
        ],
        "search_providers": {"providers": [{"id": "searxng", "base_url": site.url("")}]},
        "agents": [
            {"name": "Refused", "model": "stale/small"},
            {"name": "Typo", "model": "mock/smal"},
            {"name": "Homeless", "working_folder": world.path("gone")},
            {"name": "Reliant", "mcp_servers": {"enabled": ["Dead"]}},
        ],
        "automations": [{"name": "Daily", "agent": "Refused", "instructions": "Go.", "source": {"kind": "schedule", "frequency": "hourly"}}],
    });
    declare(&world, &document);
    let report = Report::of(&world, "--timeout 5", 1);
    report
        .finds("stale", "failed", "refused access", "osaurus secret set env:STALE_KEY")
        .finds("keyless", "needs_setup", "env:UNSET_KEY is missing", "set UNSET_KEY")
        .finds("open", "ok", "its key is untried", "")
        .finds("silent", "failed", "no answer in 5 s", "`--timeout`")
        .finds("Dead", "failed", "it has stopped", "check its `command`")
        .finds("Absent", "needs_setup", "was not found", "install it")
        .finds("Wiki", "needs_setup", "sign-in", "osaurus mcp login Wiki")
        .finds("searxng", "failed", "", "")
        .finds("Refused", "failed", "its provider stale does not work", "see the provider stale")
        .finds("Typo", "warning", "does not list the model smal", "did you mean small?")
        .finds("Homeless", "needs_setup", "does not exist", "create it")
        .finds("Reliant", "failed", "its MCP server Dead", "see the MCP server Dead")
        .finds("Daily", "failed", "its agent Refused", "see the agent Refused")
        .finds("Scout", "ok", "ready", "");
    let faults = report.0.iter().filter(|check| check["status"] != "ok");
    assert!(faults.into_iter().all(|check| check["fix"].as_str().is_some_and(|fix| !fix.is_empty())));

    let mut terminal = Terminal::sized(&world, "doctor --timeout 5", 200, 200);
    let screen = terminal.wait_for("checked: silent").exits(1).screen();
    assert_has(&screen, "✗ Dead: it has stopped");
    assert_has(&screen, "fatal: out of cheese [REDACTED:key]");
    assert!(!screen.contains("checked:") && !screen.contains("an-old-key"), "{screen}");
}

#[test]
fn an_automation_that_nothing_runs_or_that_went_wrong_warns() {
    let model = guarded();
    let world = healthy(&model);
    let source = json!({"kind": "schedule", "frequency": "hourly"});
    declare(
        &world,
        &json!({"automations": [{"name": "Daily", "agent": "Scout", "instructions": "Go.", "source": source}]}),
    );
    Report::of(&world, "", 0).finds("Daily", "warning", "never run", "osaurus serve");
    // A list of models is no answer.
    world.run("automations run Daily").exits(1);
    Report::of(&world, "", 0).finds("Daily", "warning", "its last run failed", "");
}

#[test]
fn no_store_is_no_fault_and_none_is_made() {
    let world = World::new();
    Report::of(&world, "", 0).finds("store", "ok", "none yet", "").finds(
        "default",
        "warning",
        "no model",
        "agent setup",
    );
    assert!(files_in(&world.root).is_empty() && !world.path("data").exists());
}

#[test]
fn a_lost_key_or_a_damaged_secret_is_found() {
    let model = guarded();
    let mut world = healthy(&model);
    Connection::open(world.path(STORE)).unwrap().execute_batch("UPDATE secrets SET sealed = x'00'").unwrap();
    Report::of(&world, "", 1).finds(
        "vault",
        "failed",
        "credential:key is damaged",
        "osaurus secret set credential:key",
    );
    world.set("OSAURUS_VAULT_KEY", "another key, which is long enough to be one");
    Report::of(&world, "", 1).finds("vault", "failed", "is not this vault's", "bring the key back").finds(
        "mock",
        "failed",
        "in the vault",
        "see the vault",
    );
    assert!(model.received().is_empty());
}

#[test]
fn a_store_that_cannot_be_used_is_explained_and_left_alone() {
    let model = guarded();
    let unindex = "PRAGMA writable_schema = ON; DELETE FROM sqlite_schema WHERE name = 'by_latest'";
    for (sql, detail, fix) in [
        ("PRAGMA user_version = 999", "format 999", "upgrade osaurus"),
        ("UPDATE entries SET entry = substr(entry, 2)", "store.sqlite", "it looks damaged"),
        // No other command would notice this one.
        (unindex, "never used", "it looks damaged"),
    ] {
        let world = healthy(&model);
        Connection::open(world.path(STORE)).unwrap().execute_batch(sql).unwrap();
        let before = files_in(&world.path("data"));
        let report = Report::of(&world, "", 1);
        report.finds("store", "failed", detail, fix);
        assert!(!report.0.iter().any(|check| check["area"] == "store" && check["status"] == "ok"));
        assert!(files_in(&world.path("data")) == before);
    }
    let world = World::new();
    world.write(STORE, "not a database, though it has a database's name");
    Report::of(&world, "", 1).finds("store", "failed", "not a database", "it looks damaged");
}

#[test]
fn a_locked_store_is_reported_and_not_waited_for() {
    let model = guarded();
    let world = healthy(&model);
    mcp::declare(&world, &[mcp::entry("Kit", "", &json!({}))]);
    let holder = Connection::open(world.path(STORE)).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    Report::of(&world, "", 1).finds("store", "failed", "locked", "another program").finds("Kit", "ok", "", "");
    holder.execute_batch("ROLLBACK; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").unwrap();
    Report::of(&world, "", 1).finds("store", "failed", "even against reading", "close the program");
}

#[cfg(target_os = "linux")]
#[test]
fn a_missing_sandbox_counts_once_something_needs_it() {
    use std::os::unix::fs::PermissionsExt;

    let model = guarded();
    let mut world = healthy(&model);
    world.set("PATH", world.path("bin").to_str().unwrap());
    Report::of(&world, "", 0).finds("sandbox", "warning", "not installed", "apt install bubblewrap");
    declare(
        &world,
        &json!({"agents": [{"name": "Scout", "sandbox": {"enabled": true}, "capabilities": {"browser_use_enabled": true}}]}),
    );
    world.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1");
    for path in ["bin/bwrap", "data", STORE] {
        std::fs::set_permissions(world.path(path), PermissionsExt::from_mode(0o755)).unwrap();
    }
    Report::of(&world, "", 3)
        .finds("sandbox", "needs_setup", "No permissions", "user namespaces")
        .finds("Scout", "needs_setup", "need the sandbox", "see the sandbox")
        .finds("Scout", "needs_setup", "no browser", "Chromium")
        .finds("store", "warning", "other users can read", "chmod 600");
}

#[test]
fn thousands_of_agents_fit_on_a_page() {
    let model = guarded();
    let world = healthy(&model);
    let agent = |number: usize| match number % 3 {
        0 => json!({"name": format!("a{number}")}),
        1 => json!({"name": format!("a{number}"), "model": "nowhere/m"}),
        _ => json!({"name": format!("a{number}"), "working_folder": world.path(&format!("gone/{number}"))}),
    };
    // With commands, the page would depend on whether this machine has a sandbox.
    declare(
        &world,
        &json!({"tools": {"policies": {"shell_run": "deny"}}, "agents": (0..3000).map(agent).collect::<Vec<_>>()}),
    );
    let ran = world.run("doctor").exits(3);
    assert!(ran.stdout.lines().count() < 60 && ran.stderr.is_empty(), "{}", ran.stdout);
    for part in ["and 995 more: no provider is named nowhere", "and 981 more, which `--json` lists", "2000 need setup"]
    {
        assert_has(&ran.stdout, part);
    }
    assert_eq!(model.received().len(), 2);
}
