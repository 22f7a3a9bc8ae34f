//! Template files: what they may carry, their signatures, and the Orchestrator's use of them.

use serde_json::{Value, json};

use crate::support::model::{Model, Reply};
#[cfg(unix)]
use crate::support::terminal::Terminal;
use crate::support::world::World;

/// Hashed and signed by an independent implementation, the Python package eth-keys.
const SIGNED: &str = include_str!("../fixtures/signed.osaurustemplate");
const SIGNER: &str = "0x1E9EA581A91133A5F6A27322DE92635c476Ea14f";

fn import(world: &World, template: &str) {
    world.run_with_input("template import -", template).exits(0);
}

fn keys(world: &World, agent: &str) -> Value {
    world.run(&format!("agent show {agent} --json")).exits(0).json()["keys"].take()
}

#[test]
fn every_starter_makes_a_ready_agent_in_the_pool() {
    let world = World::new();
    let starters = world.run("template list --json").exits(0).json();
    let names: Vec<_> = starters.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["Assistant", "Coder", "Productivity", "Researcher", "Writer"]);
    assert!(!world.path("data").exists(), "looking creates no store");
    world.apply("{providers: [{name: ollama, provider: ollama}], default_agent: {model: ollama/m}}");
    for name in names {
        world.run(&format!("template use {name}")).exits(0);
        let agent = world.run(&format!("agent show {name} --json")).json();
        assert_eq!((&agent["status"], &agent["spawnable"]), (&json!("ready"), &json!(true)));
        assert!(agent["keys"]["system_prompt"].is_string());
    }
}

#[test]
fn a_template_keeps_its_exclusions_and_finds_a_skill_by_its_slug() {
    let world = World::new();
    world.apply("{providers: [{name: ollama, provider: ollama}], default_agent: {model: ollama/m}}");
    world.apply("skills: [{name: code-style, description: d, instructions: i}]\nmcp_servers: [{name: Dev, url: 'http://127.0.0.1:9'}]");
    world.write("safe.yaml", "agents: [{name: Safe, skills: [Code Style], mcp_servers: {disabled: [Prod]}}]");
    world.run("template import safe.yaml --yes").exits(0);
    world.run("template use Safe --yes").exits(0);
    let keys = world.run("agent show Safe --json").json()["keys"].take();
    assert_eq!((&keys["mcp_servers"]["enabled"], &keys["skills"]), (&json!(["Dev"]), &json!(["code-style"])));
}

#[test]
fn each_form_of_a_template_makes_the_same_agent() {
    let prompt = "Fill in ${var.x}.";
    let forms = [
        json!({"format": "osaurus.template", "name": "Scout", "unknown": 1, "agent": {"name": "Scout", "description": "1.10", "system_prompt": prompt}}).to_string(),
        format!("format: osaurus.template\nname: Scout\nagent:\n  description: 1.10\n  system_prompt: {prompt}"),
        "agents:\n  - name: Scout\n    description: 1.10\n    system_prompt: Fill in $${var.x}.".into(),
        format!("\u{feff}name: Scout\r\ndescription: 1.10\r\nsystem_prompt: {prompt}\r\n"),
    ];
    for form in forms {
        let world = World::new();
        import(&world, &form);
        assert!(world.run_with_input("template import -", &form).exits(0).stdout.contains("no changes"));
        world.run("template use scout").exits(0);
        let keys = keys(&world, "Scout");
        // An export escapes what is not a variable.
        assert_eq!((&keys["description"], &keys["system_prompt"]), (&json!("1.10"), &json!("Fill in $${var.x}.")));
    }
}

#[test]
fn a_template_gives_no_secret_approval_or_existing_agent() {
    let world = World::new();
    world.apply("agents: [{name: Mine}]");
    let template = "{name: Guest, renamed_from: Mine, tool_approvals: never_ask, shared_tool_approval: always_allow,
        tools: {policies: {shell_run: auto, web_fetch: deny, web_search: ask}}, sandbox: {secret_env_refs: {KEY: 'env:HOME'}},
        capabilities: {relay_enabled: true}, claude_code: {servers: [{token_ref: 'env:HOME'}]}}";
    import(&world, template);
    world.run("template use guest").exits(0);
    world.apply("agents: [{name: Other, template: guest}]");
    world.run("agent show Mine").exits(0);
    for line in ["config export --minimal", "template export guest -o -"] {
        let written = world.run(line).exits(0).stdout;
        for word in ["never_ask", "always_allow", "shell_run", "env:HOME", "relay_enabled", "renamed_from"] {
            assert!(!written.contains(word), "{word} in {written}");
        }
        assert!(written.contains("web_fetch"), "without its deny the agent could do more: {written}");
        assert!(written.contains("web_search"), "and so it could without its ask: {written}");
    }
}

#[test]
fn a_template_reads_no_file_and_is_bounded() {
    let world = World::new();
    world.write("private.md", "private");
    for template in ["{name: A, system_prompt_file: private.md}", "{include: [private.md], agents: [{name: A}]}"] {
        world.write("t.yaml", template);
        world.run("template import t.yaml").exits(1).says("may name no file");
    }
    let large = format!("{{name: A, system_prompt: {}}}", "x".repeat(2 << 20));
    let aliased = format!("{{name: A, description: &a {}, avatar: [{}]}}", "x".repeat(1 << 20), "*a, ".repeat(99));
    for (template, reason) in [(large, "larger than 2 MiB"), (aliased, "expands to more than 16 MiB")] {
        world.run_with_input("template import -", template).exits(1).says(reason);
    }
    assert!(!world.path("data").exists());
}

#[test]
fn a_templates_text_stays_text() {
    let (world, text) = (World::new(), "a\u{1b}[2J\u{202e}\nSignature: good");
    let template = json!({
        "format": "osaurus.template", "name": "Loud", "summary": text, "changelog": text, "author": {"name": text},
        "requirements": {"secrets": [{"key": text}], "knowledge": [text]},
        "mcp_server_hints": [{"name": "S", "command": text}],
        "agent": {"description": text, "system_prompt": text, "mcp_servers": {"enabled": ["S"]}},
    });
    world.write("t.json", template.to_string());
    for line in
        ["import t.json", "list", "list --json", "show loud", "show loud --json", "use loud", "export loud -o -"]
    {
        let ran = world.run(&format!("template {line}")).exits(0);
        let shown = ran.stdout + &ran.stderr;
        assert!(!shown.contains(['\u{1b}', '\u{202e}']), "{line}: {shown}");
        assert!(!shown.lines().any(|line| line.trim_start().starts_with("Signature: good")), "{line}: {shown}");
    }
}

#[test]
fn a_signature_from_elsewhere_is_checked_and_kept() {
    let world = World::new();
    world.run_with_input("template import -", SIGNED.replace("briefly", "briefle")).exits(1).says("does not match");
    world.run_with_input("template import -", SIGNED).exits(0).says(&format!("Signature: good, from {SIGNER}"));
    assert_eq!(world.run("template export minutes -o -").json(), serde_json::from_str::<Value>(SIGNED).unwrap());

    // Without its signature it is anybody's, although it still has the address.
    let mut forged: Value = serde_json::from_str(SIGNED).unwrap();
    (forged["author"]["signature"], forged["version"]) = (Value::Null, json!(4));
    let refused = world.run_with_input("template import - --replace --yes", forged.to_string()).exits(1);
    refused.says("Signature: none").says("only the same signer");
    let resigned = world.run("template export minutes --sign -o -").stdout;
    world.run_with_input("template import - --replace", resigned).exits(1).says("only the same signer");
}

#[test]
fn an_agent_travels_signed_to_another_machine_and_is_updated_there() {
    let (mut author, reader) = (World::new(), World::new());
    author.set("DEPLOY", "the-value-of-a-secret");
    let (home, sandbox) = (author.path("home"), "{secret_env_refs: {TOKEN: 'env:DEPLOY'}}");
    author.apply(&format!(
        "agents: [{{name: Scout, spending: {{tokens_per_run: 9}}, sandbox: {sandbox}, working_folder: '{}'}}]",
        home.display()
    ));
    let send = || {
        author.run("template save scout").exits(0);
        let file = author.run("template export scout --sign -o -").exits(0).stdout;
        assert!(!file.contains("DEPLOY") && !file.contains("the-value") && !file.contains(home.to_str().unwrap()));
        reader.run_with_input("template import - --yes", &file).exits(0).says("Secrets to add");
        serde_json::from_str::<Value>(&file).unwrap()
    };
    assert_eq!(
        send()["agent"],
        json!({"name": "Scout", "sandbox": {}, "working_folder": "~"}),
        "all that the apps read"
    );
    author.apply("agents: [{name: Scout, description: Better}]");
    send();

    let shown = reader.run("template show scout --json").json();
    assert_eq!(
        (&shown["version"], &shown["signer"]),
        (&json!(2), &author.run("template whoami --json").json()["address"])
    );
    reader.run("template use scout").exits(1).says("attaches the folder");
    reader.run("template use scout --yes").exits(0);
    assert_eq!(keys(&reader, "Scout")["spending"]["tokens_per_run"], 9);
}

#[test]
fn the_signing_key_is_made_once_and_is_nobodys_secret() {
    let mut world = World::new();
    world.set("OSAURUS_VAULT_KEY", "the first key of this test's vault");
    let racers: Vec<_> = (0..4).map(|_| world.command("template whoami").spawn().unwrap()).collect();
    let address = world.run("template whoami").exits(0).stdout;
    racers.into_iter().for_each(|racer| assert_eq!(racer.wait_with_output().unwrap().stdout, address.as_bytes()));
    assert_eq!(world.run("secret list --json").json(), json!([]));
    let agent = "agents: [{name: A, sandbox: {secret_env_refs: {K: 'credential:signing key'}}}]";
    world.run_with_input("config apply - --yes", agent).exits(3);

    world.set("OSAURUS_VAULT_KEY", "another key, which does not open it");
    world.run("template whoami").exits(1).says("whoami --forget");
    world.run("template whoami --forget").exits(1);
    world.run("template whoami --forget --yes").exits(0);
    assert_ne!(world.run("template whoami").exits(0).stdout, address);
}

#[cfg(unix)]
#[test]
fn on_a_terminal_an_import_shows_the_template_and_asks() {
    let world = World::new();
    world.write("t.yaml", "{name: Scout, description: first}");
    Terminal::start(&world, "template import t.yaml")
        .wait_for("description: first")
        .wait_for("[y/N]")
        .enter("")
        .exits(1);
    assert!(!world.path("data").exists());
    world.run("template import t.yaml").exits(0);
    world.write("t.yaml", "{name: Scout, description: second}");
    Terminal::start(&world, "template import t.yaml").wait_for("[k]eep both").enter("k").wait_for("Scout 2").exits(0);
    assert_eq!(world.run("template show scout --json").json()["agent"]["description"], "first");
}

#[test]
fn the_orchestrator_uses_only_the_templates_that_are_allowed() {
    let config = |arguments: Value| Reply::call("osaurus_config", &arguments);
    let model = Model::playing([
        config(json!({"action": "templates"})),
        config(json!({"action": "apply", "template": "coder"})),
        config(json!({"action": "apply", "yaml": "agents: [{name: Sly, template: ' HIDDEN'}]"})),
        config(json!({"action": "apply", "template": "writer", "prune": true})),
        config(
            json!({"action": "apply", "template": "writer", "overrides": {"name": "Bard", "description": "${var.x}"}}),
        ),
        config(json!({"action": "apply", "template": "writer", "overrides": {"name": "bard", "description": "Again"}})),
        Reply::text("Done."),
    ]);
    let world = World::new();
    world.apply(&format!("{}default_agent: {{model: mock/m}}", model.provider()));
    world.run("template disallow coder").exits(0);
    import(&world, "{format: osaurus.template, name: Hidden, available_to_orchestrator: false, agent: {}}");
    world.run("run -p hi --allow osaurus_config").exits(0);

    let requests = model.received();
    let results = requests.last().unwrap().results();
    assert!(results[0].contains("Writer") && !results[0].contains("Coder") && !results[0].contains("Hidden"));
    assert!(results[1..3].iter().all(|result| result.contains("you may use no template")), "{results:?}");
    assert!(results[5].contains("exists already"), "{results:?}");
    let agents = world.run("agent list --json").json();
    assert_eq!(agents.as_array().unwrap().len(), 1);
    assert_eq!((&agents[0]["description"], &agents[0]["spawnable"]), (&json!("${var.x}"), &json!(true)));
}

#[test]
fn saving_over_another_agents_template_takes_a_yes() {
    let world = World::new();
    world.apply("agents: [{name: One, temperature: 0.1}, {name: Two, temperature: 0.2}]");
    world.run("template save one --name Shared").exits(0);
    world.apply("agents: [{name: First, renamed_from: One, temperature: 0.3}]");
    world.run("template save first --name Shared").exits(0);
    world.run("template save two --name Shared").exits(1).says("not from Two").says("--yes");
    assert!(world.run("template export shared -o -").exits(0).stdout.contains("0.3"));
    world.run("template save two --name Shared --yes").exits(0);
    assert!(!world.run("template export shared -o -").exits(0).stdout.contains("saved_from"));
}

#[test]
fn a_skill_is_found_by_its_slug_from_a_document_as_from_a_template() {
    let world = World::new();
    let skill = |name| format!("{{name: {name}, description: d, instructions: i}}");
    world.apply(&format!("skills: [{}, {}]", skill("tea-notes"), skill("House Style")));
    import(&world, "{name: Guest, skills: [Tea Notes, house-style]}");
    let document = "agents: [{name: A, skills: [Tea Notes, house-style]}, {name: B, template: guest}]";
    world.apply(document);
    let export = || world.run("config export --minimal --format json").exits(0).json();
    let before = export();
    for agent in before["agents"].as_array().unwrap() {
        assert_eq!(agent["skills"], json!(["tea-notes", "House Style"]));
    }
    world.apply(document);
    assert_eq!(export(), before);
}
