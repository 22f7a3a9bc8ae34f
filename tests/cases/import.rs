//! Other tools' files become a document that works, and that holds none of their secrets.

use std::fs;

use serde_json::{Value, json};

use crate::support::canary::{SECRET, discreet};
use crate::support::mcp;
use crate::support::model::Model;
use crate::support::world::{Ran, World};

mod leaks;

/// Imports into `out.json`, which must then be valid with `vars`.
#[track_caller]
fn import(world: &World, files: &str, vars: &str) -> (Value, Ran) {
    let ran = discreet(world.run(&format!("config import {files} -o out.json --force"))).exits(0);
    let written = fs::read_to_string(world.path("out.json")).unwrap();
    assert!(!written.contains(SECRET), "{written}");
    world.run(&format!("config validate --strict out.json {vars}")).exits(0);
    assert!(!world.path("data").exists());
    (serde_json::from_str(&written).unwrap(), ran)
}

fn names(entries: &Value) -> Vec<&str> {
    entries.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect()
}

#[test]
fn an_imported_program_gets_what_it_got_before() {
    let (mut world, program) =
        (World::new(), mcp::entry("Kit", "", &json!({"args": ["--skip", format!("token={SECRET}")]})));
    let env = json!({"SCRIPTED_MCP": "", "KIT_PASS": "open up", "TEAM": "${TEAM:-core}", "PASSED": "${OUTER}"});
    let server = json!({"command": program["command"], "args": program["args"], "env": env});
    world.write("servers.json", json!({"mcpServers": {"kit": server}}).to_string());
    let (_, ran) = import(&world, "servers.json", "");
    ran.says("secret set credential:kit.kit_pass")
        .says("secret set credential:kit.arg_token")
        .says("secret set env:OUTER");

    world.set("OUTER", "short");
    world.run("config apply out.json --yes").exits(3);
    world.run_with_input("secret set credential:kit.kit_pass", "open up").exits(0);
    world.run_with_input("secret set credential:kit.arg_token", SECRET).exits(0);
    let seen = world.run("mcp call kit_inspect --no-sandbox").exits(0).json();
    assert!(seen["args"].as_array().unwrap().contains(&json!("token=[REDACTED:kit.arg_token]")), "{seen}");
    assert_eq!(seen["env"]["TEAM"], "core");
    assert!(["KIT_PASS", "PASSED"].iter().all(|name| seen["env"][name].is_string()));
}

#[test]
fn an_imported_service_gets_its_token_and_offers_only_its_allowed_tools() {
    let (world, service) = (World::new(), Model::answering(mcp::over_http));
    let headers = json!({"Authorization": format!("Bearer {SECRET}"), "X-Team": "core"});
    let server =
        json!({"httpUrl": format!("{}?key=sesame", service.url), "headers": headers, "includeTools": ["echo"]});
    world.write("settings.json", json!({"mcpServers": {"wiki": server}}).to_string());
    import(&world, "settings.json", "");
    assert!(service.received().is_empty());

    world.run("config apply out.json --yes").exits(3);
    world.run_with_input("secret set credential:wiki.token", SECRET).exits(0);
    world.run_with_input("secret set credential:wiki.url_key", "sesame").exits(0);
    world.run(r#"mcp call wiki_echo '{"text": "hi"}'"#).exits(0);
    world.run("mcp call wiki_inspect").exits(1);
    let request = &service.received()[0];
    assert_eq!(request.path, "/v1?key=sesame");
    assert_eq!(request.header("authorization"), Some(format!("Bearer {SECRET}").as_str()));
    assert_eq!(request.header("x-team"), Some("core"));
}

#[test]
fn vs_codes_inputs_become_secrets_and_variables() {
    let file = r#"{ // The team's.
        "inputs": [
            {"id": "login", "type": "promptString", "password": true},
            {"id": "org", "type": "promptString", "description": "Organization"},
            {"id": "area", "type": "pickString", "options": ["core", "web"], "default": "core"},
        ],
        "servers": {
            "boards": {
                "command": "${userHome}/bin/boards", /* built by hand */
                "args": ["${input:org}", "--area=${input:area}", "${workspaceFolder}/notes"],
                "env": {"LOGIN": "${input:login}", "OTHER": "${env:BOARDS_KEY}"},
                "envFile": "${workspaceFolder}/.env",
                "dev": {"watch": "*.ts"},
            },
            "old": {"type": "sse", "url": "http://localhost:1/events"},
            "socket": {"type": "http", "url": "unix:///run/x.sock"},
        },
    }"#;
    for (name, text) in
        [("mcp.json", file.into()), ("settings.json", format!(r#"{{"editor.tabSize": 2, "mcp": {file}}}"#))]
    {
        let world = World::new();
        world.write(&format!("app/.vscode/{name}"), text);
        let (document, ran) = import(&world, &format!("app/.vscode/{name}"), "--var org=acme");
        let vars = json!({"area": "core", "home": world.path("home"), "org": null, "project": world.path("app")});
        assert_eq!(document["vars"], vars);
        let boards = json!({
            "name": "boards",
            "command": "${var.home}/bin/boards",
            "args": ["${var.org}", "--area=${var.area}", "${var.project}/notes"],
            "secret_env_refs": {"LOGIN": "credential:boards.login", "OTHER": "env:BOARDS_KEY"},
            "working_directory": "${var.project}",
        });
        let old = json!({"name": "old", "enabled": false, "url": "http://localhost:1/events"});
        assert_eq!(document["mcp_servers"], json!([boards, old]));
        assert!(!ran.stderr.contains("tabSize"));
        ran.says("apply out.json --var org=VALUE")
            .says("`envFile`")
            .says("left out `dev`")
            .says("HTTP+SSE")
            .says("socket in");
    }
}

#[test]
fn codexs_toml_carries_over() {
    let world = World::new();
    let file = r#"
        model = "some-model"
        [mcp_servers.notes]
        command = "notes"
        cwd = "/srv/notes"
        env_vars = ["NOTES_KEY", "PATH", { name = "NOTES_ORG", source = "local" }]
        disabled_tools = ["erase"]
        required = true
        startup_timeout_sec = 20
        [mcp_servers."issue tracker"]
        url = "https://issues.example.com/mcp"
        enabled = false
        bearer_token_env_var = "ISSUES_TOKEN"
        http_headers = { X-Region = "eu" }
        env_http_headers = { X-Who = "WHO" }
    "#;
    world.write("config.toml", file);
    let (document, ran) = import(&world, "config.toml", "");
    let notes = json!({
        "name": "notes", "required": true, "command": "notes", "working_directory": "/srv/notes", "disabled_tools": ["erase"],
        "secret_env_refs": {"NOTES_KEY": "env:NOTES_KEY", "NOTES_ORG": "env:NOTES_ORG"},
    });
    let issues = json!({
        "name": "issue tracker", "enabled": false, "url": "https://issues.example.com/mcp", "token_ref": "env:ISSUES_TOKEN",
        "headers": {"X-Region": "eu"}, "secret_header_refs": {"X-Who": "env:WHO"},
    });
    assert_eq!(document["mcp_servers"], json!([notes, issues]));
    ran.says("not `model`").says("left out `startup_timeout_sec`");
    let piped = world.run_with_input("config import -", file).exits(0);
    assert_eq!(piped.stdout, world.run("config import config.toml").stdout);
}

#[test]
fn both_of_opencodes_layouts_carry_over() {
    let servers = json!({
        "local": {"type": "local", "command": ["run", "it"], "environment": {"A": "{env:B}", "C": "{file:~/c}"}},
        "far": {"type": "remote", "url": "https://far.example.com/mcp", "oauth": {"clientId": "me", "clientSecret": SECRET}},
    });
    for mcp in [servers.clone(), json!({"servers": servers})] {
        let world = World::new();
        world.write("theirs.jsonc", json!({"mcp": mcp}).to_string());
        let (document, ran) = import(&world, "theirs.jsonc", "");
        let local = json!({"name": "local", "command": "run", "args": ["it"], "secret_env_refs": {"A": "env:B", "C": "file:~/c"}});
        let far = json!({"name": "far", "url": "https://far.example.com/mcp", "auth": "oauth"});
        assert_eq!(document["mcp_servers"], json!([local, far]));
        ran.says("of opencode").says("`--client-id`").says("osaurus mcp login far");
    }
}

#[test]
fn a_bare_dollar_is_a_placeholder_only_in_gemini_cli() {
    let world = World::new();
    let servers = json!({"a": {"command": "a", "env": {"A_KEY": "$MINE"}}, "b": {"command": "b"}});
    let file = json!({"mcpServers": servers, "mcp": {"excluded": ["b"]}}).to_string();
    for (path, reference) in
        [("home/.gemini/settings.json", "env:MINE"), ("home/.cursor/mcp.json", "credential:a.a_key")]
    {
        world.write(path, &file);
        let (document, _) = import(&world, path, "");
        assert_eq!(document["mcp_servers"][0]["secret_env_refs"]["A_KEY"], reference);
        assert_eq!(document["mcp_servers"][1]["enabled"], false);
    }
}

#[test]
fn mcp_remote_keeps_the_placeholders_that_it_fills_itself() {
    let world = World::new();
    let line =
        format!("npx mcp-remote https://example.com/mcp --header Authorization:${{AUTH}} --header 'X-Key: {SECRET}'");
    world.write("servers.json", json!({"far": {"command": line, "env": {"AUTH": "Bearer sesame"}}}).to_string());
    let server = &import(&world, "servers.json", "").0["mcp_servers"][0];
    assert_eq!((&server["command"], &server["args"][3]), (&json!("npx"), &json!("Authorization:${AUTH}")));
    assert_eq!(server["args"][5], "X-Key: ${secret.ARG_X_KEY}");
    assert_eq!(server["secret_env_refs"]["AUTH"], "credential:far.auth");
}

#[cfg(target_os = "linux")]
#[test]
fn the_usual_places_are_searched_and_clashes_settled() {
    let mut world = World::new();
    let servers = |name: &str, token: &str| json!({"mcpServers": {name: {"command": "run", "env": {"TOKEN": token}}}});
    let mut claude = servers("git", "one");
    claude["projects"] =
        json!({world.path("app").to_str().unwrap(): servers("local", "x"), "/elsewhere": servers("away", "x")});
    claude["primaryApiKey"] = SECRET.into();
    claude["history"] = "cut short: HALF".into();
    world.write("home/.claude.json", claude.to_string().replace("HALF", r"\ud83d"));
    world.write("app/.mcp.json", servers("git", "one").to_string());
    world.write("home/.config/Claude/claude_desktop_config.json", servers("Git", "two").to_string());
    world.write("home/.cursor/mcp.json", "{ broken");
    world.write("home/.config/Code/User/settings.json", "");
    world.write("home/.config/Code/User/mcp.json", r#"{"servers": {"code": {"command": "run"}}}"#);
    world.write("moved/config.toml", "[mcp_servers.codex]\ncommand = 'run'");
    world.write("home/.config/opencode/opencode.jsonc", r#"{"mcp": {"open": {"type": "local", "command": ["run"]}}}"#);
    world.write("home/.gemini/settings.json", servers("gemini", "x").to_string());
    world.write("home/.claude/agents/scout.md", "---\nname: scout\n---\nLook around.");
    world.write("home/.claude/agents/README.md", "# My agents");
    world.write("home/.claude/commands/help.md", "Help me.");
    world.set("CODEX_HOME", world.path("moved").to_str().unwrap());
    fs::create_dir_all(world.path("app/.git")).unwrap();
    fs::create_dir_all(world.path("app/src")).unwrap();

    let ran = world.command("config import -o ../../out.json").current_dir(world.path("app/src")).output().unwrap();
    let ran = discreet(ran.into())
        .exits(0)
        .says("this is Git of ~/.config/Claude")
        .says("~/.claude.json has the same server");
    ran.says("servers for /elsewhere are left out").says("~/.cursor/mcp.json:1:").says("README.md has no `name`");
    let document: Value = serde_json::from_slice(&fs::read(world.path("out.json")).unwrap()).unwrap();
    assert_eq!(
        names(&document["mcp_servers"]),
        ["git", "local", "Git-claude-desktop", "code", "codex", "open", "gemini"]
    );
    assert_eq!((names(&document["agents"]), names(&document["commands"])), (vec!["scout"], vec!["help-claude"]));
    assert_eq!(document["vars"], json!({"project": world.path("app")}));

    let (document, _) = import(&world, "home/.claude.json", "");
    assert_eq!(names(&document["mcp_servers"]), ["local", "away", "git"]);
    assert_eq!(document["vars"]["project_2"], "/elsewhere");
}

#[test]
fn an_agent_never_gains_a_tool_that_it_lacked() {
    let world = World::new();
    let head = "name: reviewer\ndescription: Reviews: diffs, #42\ntools: Read, Bash(git diff, git log), mcp__my-wiki__search, \
                TodoWrite\ndisallowedTools:\n  - WebFetch\nmodel: opus\ncolor: red";
    let file = format!("\u{feff}---\n{head}\n---\n\nCheck ${{var.x}}.\nSend {SECRET}.\n").replace('\n', "\r\n");
    world.write(".claude/agents/one.md", file);
    world.write(
        ".claude/agents/two.md",
        "---\nname: Default\ntools: []\nmodel: claude-sonnet-4-5\neffort: high\n---\nHi.",
    );
    world.write(
        ".claude/commands/git/fix.md",
        "---\nargument-hint: [a] [b]\n---\nSee !`git status`. Fix issue $ARGUMENTS\n",
    );
    world.write("providers.yaml", "providers: [{name: anthropic, provider: anthropic}]");
    let (document, ran) = import(&world, ".claude", "providers.yaml");
    let reviewer = json!({
        "name": "reviewer",
        "description": "Reviews: diffs, #42",
        "tools": {"mode": "manual", "enabled": ["file_read", "my_wiki_search"], "policies": {"web_fetch": "deny"}},
        "system_prompt": "Check $${var.x}.\nSend [REDACTED].\n",
    });
    let other = json!({
        "name": "Default-claude", "model": "anthropic/claude-sonnet-4-5", "reasoning_effort": "high",
        "tools": {"mode": "manual"}, "system_prompt": "Hi.\n",
    });
    assert_eq!(document["agents"], json!([reviewer, other]));
    assert_eq!(document["commands"], json!([{"name": "fix", "template": "See !`git status`. Fix issue\n"}]));
    ran.says("`Bash(…)` and `TodoWrite`").says("`opus`").says("`color`").says("are not run").says("is now [REDACTED]");
}

#[test]
fn a_list_of_allowed_tools_never_switches_off_another_servers() {
    let world = World::new();
    world.write("config.toml", "[mcp_servers.web]\ncommand = 'run'\nenabled_tools = ['a']");
    let (document, ran) = import(&world, "config.toml", "");
    assert_eq!((&document["mcp_servers"][0]["enabled"], &document["tools"]), (&json!(false), &Value::Null));
    ran.says("list of allowed tools");
}

#[test]
fn nothing_is_overwritten_or_half_written() {
    let world = World::new();
    world.run("config import -o out.yaml").exits(1).says("found nothing to import");
    world.write("good.json", r#"{"mcpServers": {"a": {"command": "a"}}}"#);
    world.write("bad.json", format!("{{\n  \"token\": {SECRET}\n}}"));
    world.write("bad.toml", format!("[mcp_servers.a]\nenv = {{ A = {SECRET} }}"));
    world.write("other.json", r#"{"name": "app"}"#);
    for (file, reason) in [
        ("bad.json", "bad.json:2:12 "),
        ("bad.toml", "bad.toml:2:"),
        ("other.json", "no MCP server"),
        ("none", "cannot read"),
    ] {
        discreet(world.run(&format!("config import good.json {file} -o out.yaml"))).exits(1).says(reason);
    }
    assert!(!world.path("out.yaml").exists());
    world.write("out.yaml", "mine");
    world.run("config import good.json -o out.yaml").exits(1).says("--force");
    assert_eq!(fs::read_to_string(world.path("out.yaml")).unwrap(), "mine");
    world.run("config import good.json -o ./good.json --force").exits(1).says("one of the files to import");
}

#[test]
fn what_the_user_has_turned_down_in_claude_code_stays_off() {
    let world = World::new();
    let servers = json!({"a": {"command": "a"}, "b": {"command": "b"}, "c": {"command": "c"}});
    world.write("shop/.mcp.json", json!({"mcpServers": servers}).to_string());
    world.write("shop/.claude/settings.local.json", r#"{"disabledMcpjsonServers": ["a"]}"#);
    let off = |name: &str| json!({"disabledMcpjsonServers": [name]});
    let projects = json!({"/elsewhere": off("c"), world.path("shop").to_str().unwrap(): off("b")});
    world.write("home/.claude.json", json!({"projects": projects}).to_string());
    world.write("shop/.claude/agents/mute.md", "---\nname: mute\ndisallowedTools: '*'\n---\nHi");
    world.write("shop/.claude/agents/own.md", "---\nname: own\ntools: Read, mcp__c\ndisallowedTools: mcp__*\n---\nHi");
    let (document, ran) = import(&world, "shop", "");
    ran.says("`a` is disabled");
    let enabled: Vec<_> = (0..3).map(|index| document["mcp_servers"][index]["enabled"] != false).collect();
    assert_eq!(enabled, [false, false, true]);
    let (mute, own) = (&document["agents"][0], &document["agents"][1]);
    assert_eq!(mute["tools"]["policies"], json!({"*": "deny"}));
    assert_eq!([&own["mcp_servers"]["enabled"], &own["tools"]["enabled"]], [&json!([]), &json!(["file_read"])]);
}

#[test]
fn what_is_switched_off_beside_its_entry_stays_off() {
    let (world, server) = (World::new(), json!({"type": "local", "command": "run"}));
    let gemini = json!({"mcpServers": {"A": server, "B": server, "C": server}, "mcp": {"excluded": ["b"]}});
    world.write(".gemini/settings.json", gemini.to_string());
    world.write("home/.gemini/mcp-server-enablement.json", r#"{"a": {"enabled": false}}"#);
    let tools = json!({"*": true, "d*": false, "d_get": true, "e_delete*": false});
    world.write("opencode.json", json!({"mcp": {"d": server, "e": server}, "tools": tools}).to_string());
    let (export, _) = import(&world, ".gemini/settings.json opencode.json", "");
    let enabled = export["mcp_servers"].as_array().unwrap().iter().filter(|it| it["enabled"] != false);
    assert_eq!(names(&enabled.cloned().collect()), ["C", "e"]);
}

#[test]
fn a_password_right_behind_its_option_is_found() {
    let (world, args) = (World::new(), json!(["-pOpenUp", "-p8080:80", "-port", "-profile=Work"]));
    world.write("servers.json", json!({"mcpServers": {"db": {"command": "db", "args": args}}}).to_string());
    let (document, _) = import(&world, "servers.json", "");
    let expected = json!(["-p${secret.ARG_PASSWORD}", "-p8080:80", "-port", "-profile=Work"]);
    assert_eq!(document["mcp_servers"][0]["args"], expected);
}

#[test]
fn a_tools_own_folder_is_read_and_what_will_not_travel_is_named() {
    let world = World::new();
    world.write("codex/config.toml", "[mcp_servers.own]\ncommand = 'node'\nargs = ['${HOME}/server.js']");
    world.write("codex/agents/a.md", "---\nname: a\ntools: mcp__own__get, mcp__tickets__get\n---\nHi");
    let (document, ran) = import(&world, "codex", "");
    assert_eq!(names(&document["mcp_servers"]), ["own"]);
    let ran = ran.says("`tickets`, which was not imported").says("this machine's folders");
    assert!(!ran.stderr.contains("`own`"), "{}", ran.stderr);
}
