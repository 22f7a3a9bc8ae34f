//! `osaurus mcp`: its subcommands, and the gateway.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::ChildStdout;

use serde_json::{Value, json};

use crate::support::daemon::Daemon;
use crate::support::mcp::{self, count, declare, entry, eventually};
use crate::support::world::World;

#[test]
fn list_says_which_servers_connect_and_why_the_others_do_not() {
    let world = mcp::world("", &json!({}));
    let off = entry("Off", "", &json!({"enabled": false}));
    declare(&world, &[entry("Dead", "dead", &json!({})), entry("Endless", "endless", &json!({})), off]);
    let listed = world.run("mcp list").exits(0).stdout;
    for words in ["Connected · 12 tools", "Disabled", "Failed: it has stopped", "out of cheese", "more than 200 pages"]
    {
        assert!(listed.contains(words), "{words} in {listed}");
    }
    assert!(!listed.contains('\u{1b}') && listed.lines().count() < 40);
    let listed = world.run("mcp list --json").exits(0).json();
    assert_eq!((&listed[0]["connected"], &listed[2]["tools"]), (&json!(false), &json!(12)));
}

#[test]
fn tools_shows_what_is_denied_and_what_is_read_only() {
    let world = mcp::world("", &json!({"disabled_tools": ["inspect"]}));
    world.apply("tools: {policies: {kit_read: ask}}");
    let listed = world.run("mcp tools kit --json").exits(0).json();
    let facts = [0, 1, 2].map(|at| json!([listed[at]["name"], listed[at]["access"], listed[at]["read_only"]]));
    let expected = json!([["kit_echo", "runs", true], ["kit_inspect", "denied", false], ["kit_read", "asks", false]]);
    assert_eq!(json!(facts), expected);
    world.run("mcp tools kitt").exits(1).says("did you mean Kit?");
}

#[test]
fn call_prints_the_result_and_starts_no_other_server() {
    let world = mcp::world("", &json!({"disabled_tools": ["read"]}));
    declare(&world, &[entry("Other", "odd", &json!({}))]);
    assert_eq!(world.run(r#"mcp call kit_echo '{"text": "a\nb"}'"#).exits(0).stdout, "a\nb\n");
    assert_eq!(count(&world, "initialize"), 1);
    assert!(!world.run_with_input("mcp call echo -", r#"{"text": "\u001b[2J"}"#).exits(0).stdout.contains('\u{1b}'));
    assert_eq!(world.run("mcp call kit_picture --json").exits(0).json()["content"][0]["mimeType"], "image/png");
    world.run("mcp call kit_fail").exits(1).says("no such ticket");
    world.run("mcp call kit_read").exits(1).says("no allowed tool is named kit_read");
    world.run("mcp call kit_ehco").exits(1).says("did you mean kit_echo?");
    world.run("mcp call kit_echo [1]").exits(1).says("not a JSON object");
}

#[test]
fn add_and_remove_are_plans_like_any_other() {
    let world = World::new();
    let add = "mcp add 'My Notes' --env LEVEL=a=b --required";
    world.run(&format!("{add} -- notes -y --yes")).exits(1).says("starts a program on this machine");
    world.run(&format!("{add} --yes -- notes -y --yes")).exits(0);
    world.run("mcp add Web --url http://127.0.0.1:9/mcp --auth oauth --yes").exits(3);
    let servers = world.run("config export --format json --minimal").exits(0).json()["mcp_servers"].clone();
    assert_eq!((&servers[0]["args"], &servers[0]["env"]), (&json!(["-y", "--yes"]), &json!({"LEVEL": "a=b"})));
    assert!(!world.run("mcp add Bad --env hunter2 -- x").exits(1).stderr.contains("hunter2"));
    world.run("mcp remove 'my notes' --yes").exits(0);
    assert_eq!(world.run("mcp list --json").exits(0).json().as_array().unwrap().len(), 1);
}

/// An app that has started `osaurus mcp`.
struct App {
    gateway: Daemon,
    lines: Lines<BufReader<ChildStdout>>,
    notifications: Vec<Value>,
    last_id: u32,
}

impl App {
    fn start(world: &World, line: &str) -> Self {
        let mut gateway = Daemon::start(&mut world.command(line));
        let lines = BufReader::new(gateway.0.stdout.take().unwrap()).lines();
        let mut app = Self { gateway, lines, notifications: Vec::new(), last_id: 0 };
        let info = json!({"name": "app", "version": "1"});
        app.ask("initialize", &json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}));
        app.send(json!({"method": "notifications/initialized"}));
        app
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.gateway.0.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: &Value) -> Value {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        loop {
            let message: Value = serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
            if message["id"] == self.last_id {
                return message;
            }
            self.notifications.push(message);
        }
    }

    fn call(&mut self, tool: &str) -> Value {
        self.ask("tools/call", &json!({"name": tool, "arguments": {"text": "hello"}}))
    }

    fn tools(&mut self) -> Vec<Value> {
        let listed = self.ask("tools/list", &json!({}));
        listed["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect()
    }
}

#[test]
fn the_gateway_offers_only_what_its_patterns_and_the_policies_allow() {
    let world = mcp::world("", &json!({}));
    declare(&world, &[entry("Other", "", &json!({}))]);
    world.apply("tools: {policies: {kit_read: deny, kit_resources: ask, kit_structured: ask}}");
    let mut app = App::start(&world, "mcp --tools kit_echo,kit_re*,kit_structured --allow kit_structured");
    assert_eq!(app.tools(), ["kit_echo", "kit_resources", "kit_structured"]);
    assert_eq!(app.call("kit_echo")["result"]["content"][0]["text"], "hello");
    assert_eq!(app.call("kit_structured")["result"]["structuredContent"], json!({"degrees": 21}));
    assert_eq!(app.call("kit_resources")["result"]["isError"], true);
    for hidden in ["kit_read", "kit_write", "write", "other_echo"] {
        assert_eq!(app.call(hidden)["error"]["code"], -32602, "{hidden}");
    }
    world.apply("tools: {enabled: {kit_echo: false}}");
    assert_eq!(app.call("kit_echo")["error"]["code"], -32602);
    assert_eq!((count(&world, "initialize"), count(&world, "tools/call")), (1, 2));
}

#[test]
fn the_gateway_passes_on_changes_and_cancellations_and_ends_with_its_input() {
    let world = mcp::world("", &json!({}));
    let mut app = App::start(&world, "mcp");
    app.call("kit_grow");
    assert_eq!(app.tools().last().unwrap(), "kit_grown");
    assert!(matches!(&app.notifications[..], [only] if only["method"] == "notifications/tools/list_changed"));
    app.send(json!({"id": "slow", "method": "tools/call", "params": {"name": "kit_wait"}}));
    eventually("the server has the call", || count(&world, "tools/call") == 2);
    app.send(json!({"method": "notifications/cancelled", "params": {"requestId": "slow"}}));
    eventually("the server is told", || count(&world, "notifications/cancelled") == 1);
    assert!(app.gateway.0.wait().unwrap().success());
}

#[test]
fn the_gateway_passes_on_progress_under_the_clients_own_token() {
    let world = mcp::world("", &json!({}));
    let mut app = App::start(&world, "mcp");
    let wait =
        |seconds, token| json!({"name": "kit_wait", "arguments": {"text": seconds}, "_meta": {"progressToken": token}});
    app.send(json!({"id": "other", "method": "tools/call", "params": wait("never", "other")}));
    eventually("the server has the call", || count(&world, "tools/call") == 1);
    assert_eq!(app.ask("tools/call", &wait("2", "mine"))["result"]["content"][0]["text"], "waited");
    // The last report may be overtaken by the result.
    assert_eq!(app.notifications[0]["params"], json!({"progressToken": "mine", "progress": 0.0}));
    assert!(app.notifications.iter().all(|report| report["params"]["progressToken"] == "mine"));
    app.send(json!({"method": "notifications/cancelled", "params": {"requestId": "other"}}));
    eventually("the server is told", || count(&world, "notifications/cancelled") == 1);
}

#[test]
fn the_list_says_where_a_server_really_ran() {
    let world = mcp::world("", &json!({"execution_host": "sandbox"}));
    assert_eq!(world.run("mcp list --no-sandbox --json").exits(0).json()[0]["execution_host"], "host");
    assert!(!world.run("mcp list --no-sandbox").exits(0).stdout.contains("sandbox"));
}
