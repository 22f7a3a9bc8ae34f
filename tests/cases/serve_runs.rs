//! Agents, models and tools over HTTP.

use serde_json::{Value, json};

use crate::support::mcp::{self, eventually};
use crate::support::model::{Model, Reply};
use crate::support::server::{Server, chat};
use crate::support::work::{Desk, read, shell, write};

fn clock_then(text: &'static str) -> Model {
    let call =
        json!({"tool_calls": [{"index": 0, "id": "c", "function": {"name": "get_current_time", "arguments": "{}"}}]});
    Model::answering(move |request| match request.results().len() {
        0 => Reply::stream([json!({"content": "Looking."}), call.clone()], Some("tool_calls")),
        _ => Reply::text(text),
    })
}

#[test]
fn an_agent_runs_its_own_tools_and_its_usage_is_counted() {
    let model = clock_then("It is noon.");
    let world = model.world("");
    let server = Server::start(&world, "");
    let whole = server.chat("helper", &json!({})).is(200).json();
    assert_eq!(
        whole["choices"],
        json!([{"index": 0, "message": {"role": "assistant", "content": "It is noon."}, "finish_reason": "stop"}])
    );
    assert_eq!(whole["usage"], json!({"prompt_tokens": 200, "completion_tokens": 20, "total_tokens": 220}));

    let streamed = server.chat("helper", &json!({"stream": true, "stream_options": {"include_usage": true}})).is(200);
    assert_eq!(streamed.streamed_text(), "Looking.\n\nIt is noon.");
    assert!(streamed.body.ends_with("data: [DONE]\n\n") && !streamed.body.contains("osaurus_agent_tool"));
    assert_eq!(streamed.events().pop().unwrap()["usage"], whole["usage"]);

    let run = server.post("/agents/Helper/run", &chat("ignored", &json!({}))).is(200).events();
    let phases: Vec<_> = run.iter().filter_map(|event| event["osaurus_agent_tool"]["phase"].as_str()).collect();
    assert_eq!(phases, ["started", "completed"]);
    server.chat("helper", &json!({"max_rounds": 1})).is(422).says("max_rounds");

    assert_eq!(world.run("usage --json").json()[0]["requests"], 7);
    assert_eq!(world.run("conversations list --json").json(), json!([]));
}

#[test]
fn a_callers_history_settings_and_images_reach_the_model() {
    let model = Model::answering(|_| Reply::text("Yes."));
    let world = model.world("system_prompt: Be brief., max_tokens: 50, capabilities: {tools_enabled: false}");
    let server = Server::start(&world, "");
    let image = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}});
    let messages = json!([
        {"role": "developer", "content": [{"type": "text", "text": "In Norwegian."}]},
        {"role": "user", "content": "One"},
        {"role": "assistant", "content": "Two", "tool_calls": null},
        {"role": "user", "content": [{"type": "text", "text": "Three"}, image]},
    ]);
    server.chat("helper", &json!({"messages": messages, "temperature": 0.5, "max_tokens": 9000, "seed": 1})).is(200);
    let request = model.received().remove(0);
    assert_eq!(request.system(), "Be brief.\n\nIn Norwegian.");
    assert_eq!((&request.body["temperature"], &request.body["max_tokens"]), (&json!(0.5), &json!(50)));
    assert_eq!((&request.messages()[2]["content"], &request.messages()[3]["content"][1]), (&json!("Two"), &image));

    let elsewhere = json!([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": model.url}}]}]);
    for (wrong, words) in [
        (json!({"messages": elsewhere}), "data:image/"),
        (json!({"messages": []}), "must end with"),
        (json!({"messages": [{"role": "tool", "content": "x", "tool_call_id": "a"}]}), "tool_calls"),
        (json!({"messages": [{"role": "user", "content": 1}]}), "`content` must be text"),
        (json!({"n": 2}), "`n`"),
        (json!({"temperature": 3}), "from 0 to 2"),
        (json!({"model": null}), "no `model`"),
    ] {
        server.chat("helper", &wrong).is(400).says(words);
    }
    assert_eq!(model.received().len(), 1);
}

#[test]
fn a_callers_own_tools_go_back_to_it_and_their_results_go_on() {
    let model = Model::answering(|request| match request.results()[..] {
        [] => Reply::calls(&[("weather", r#"{"at":"Oslo"}"#), ("weather", r#"{"at":"Rome"}"#)]),
        ref results => Reply::text(&results.join(" and ")),
    });
    let world = model.world("");
    let server = Server::start(&world, "");
    let tools = json!([{"type": "function", "function": {"name": "weather"}}]);
    for target in ["helper", "mock/m"] {
        let choice = server.chat(target, &json!({"tools": tools})).is(200).json()["choices"][0].take();
        assert_eq!(choice["finish_reason"], "tool_calls");
        let result = |at: usize, text| json!({"role": "tool", "tool_call_id": choice["message"]["tool_calls"][at]["id"], "content": text});
        let messages =
            json!([{"role": "user", "content": "hi"}, choice["message"], result(1, "sun"), result(0, "snow")]);
        server.chat(target, &json!({"tools": tools, "messages": messages})).is(200).says("snow and sun");
    }
    assert_eq!(model.received()[3].offered(), ["weather"]);
    let tools = json!([{"function": {"name": "weather"}}, {"function": {"name": "tides"}}]);
    server.chat("mock/m", &json!({"tools": tools, "tool_choice": {"function": {"name": "weather"}}})).is(200);
    let forced = model.received().pop().unwrap();
    assert_eq!((forced.offered(), forced.system()), (vec!["weather"], "End your answer by calling weather."));
    let allowed = json!({"allowed_tools": {"mode": "auto", "tools": [tools[1]]}});
    server.chat("mock/m", &json!({"tools": tools, "tool_choice": allowed})).is(200);
    assert_eq!(model.received().pop().unwrap().offered(), ["tides"]);
    server.get("/v1/models/helper").is(200).says("Helper");
}

#[test]
fn an_answer_that_is_not_whole_never_looks_whole() {
    let half = || [json!({"content": "Half"})];
    let model = Model::playing([
        Reply::stream(half(), Some("length")),
        Reply::stream(half(), None),
        Reply::error(401, "bad key"),
        Reply::text("no JSON"),
        Reply::text(r#"{"a": 1}"#),
    ]);
    let world = model.world("");
    let server = Server::start(&world, "");
    let streamed = json!({"stream": true});
    server.chat("helper", &json!({})).is(200).says(r#""finish_reason":"length""#);
    let cut = server.chat("helper", &streamed).is(200);
    assert!(cut.events().pop().unwrap()["error"]["type"] == "provider_error" && !cut.body.contains("[DONE]"));
    assert!(server.chat("helper", &streamed).is(502).says("bad key").head.contains("x-should-retry: false"));
    let as_json = json!({"stream": true, "response_format": {"type": "json_object"}});
    assert_eq!(server.chat("helper", &as_json).streamed_text(), r#"{"a":1}"#);
    world.apply("agents: [{name: Idle}]");
    server.chat("idle", &streamed).is(503).says("needs_setup");
}

#[test]
fn a_client_that_leaves_cancels_its_run() {
    let model = Model::answering(|_| Reply::stalls_after("Half"));
    let world = model.world("");
    let server = Server::start(&world, "");
    let waiting =
        server.open("POST /v1/chat/completions", &server.usual_headers(), &chat("helper", &json!({})).to_string());
    let clients = [waiting, server.stream_until("helper", "Half")];
    eventually("both runs are under way", || model.open_connections() == 2);
    drop(clients);
    eventually("the model is left alone", || model.open_connections() == 0);
    world.run("stop").exits(0);
}

#[test]
fn callers_never_get_the_orchestrator_file_writes_or_commands_even_through_a_child() {
    let desk = Desk::new("");
    let keys = format!(
        "model: mock/m, working_folder: '{}', tool_approvals: never_ask, sandbox: {{contain_commands: false, plugin_create: true}}, \
         capabilities: {{self_scheduling_enabled: true, web_search_enabled: false}}",
        desk.world.path("work").display()
    );
    desk.world.apply(&format!(
        "default_agent: {{model: mock/m}}\nagents: [{{name: Helper, subagents: {{agents: [Child]}}, {keys}}}, {{name: Child, {keys}}}]"
    ));
    desk.world.write("work/notes.txt", "readable");
    let server = Server::start(&desk.world, "--allow '*' --no-sandbox");
    for orchestrator in ["default", "Osaurus"] {
        server.chat(orchestrator, &json!({})).is(403).says("built_in_agent_not_exposable");
        server.post(&format!("/agents/{orchestrator}/dispatch"), &json!({"prompt": "hi"})).is(403);
    }
    let attempts = [write("made.txt", "x"), shell("touch made.txt"), read("notes.txt")];
    desk.script([&attempts[..], &[("spawn_agent", json!({"agent": "Child", "input": "Try"}))], &attempts]);
    server.chat("helper", &json!({})).is(200);
    let requests = desk.model.received();
    assert_eq!(requests[2].offered(), ["get_current_time", "file_read", "file_search"]);
    for request in [&requests[1], &requests[3]] {
        crate::support::work::assert_hold(
            &request.results().into_iter().map(String::from).collect::<Vec<_>>(),
            &["no tool named file_write", "no tool named shell_run", "readable"],
        );
    }
    assert!(!desk.world.path("work/made.txt").exists());
    server
        .post("/mcp/call", &json!({"name": "shell_run", "arguments": {"command": "true"}}))
        .is(403)
        .says("tool_not_exposable");
}

#[test]
fn a_dispatched_run_is_polled_saved_and_can_be_cancelled() {
    let model = Model::answering(|request| match request.messages().last().unwrap()["content"].as_str() {
        Some("Stall") => Reply::stalls_after("Half"),
        Some("Fail") => Reply::error(400, "no"),
        _ => Reply::text("Done."),
    });
    let world = model.world("");
    let server = Server::start(&world, "");
    let dispatch =
        |prompt| server.post("/agents/helper/dispatch", &json!({"prompt": prompt, "title": "Job"})).is(202).json();
    let poll = |task: &Value| server.get(task["poll_url"].as_str().unwrap()).is(200).json();
    let (done, failed, stalled) = (dispatch("Work"), dispatch("Fail"), dispatch("Stall"));
    eventually("the tasks have ended", || {
        poll(&done)["text"] == "Done." && poll(&failed)["status"] == "failed" && model.received().len() == 3
    });
    assert!(
        world
            .run(&format!("conversations show {}", done["conversation_id"].as_str().unwrap()))
            .stdout
            .contains("Done.")
    );
    assert_eq!(poll(&stalled)["status"], "running");
    server
        .send(&format!("DELETE {}", stalled["poll_url"].as_str().unwrap()), &server.usual_headers(), "")
        .says("cancelled");
    eventually("the model is left alone", || model.open_connections() == 0);
    world.run("run --continue -p more").exits(1).says("no conversation to continue");
    server.get("/tasks/none").is(404);
    server.post("/agents/nobody/dispatch", &json!({"prompt": "hi"})).is(404);
}

#[test]
fn spending_caps_and_approvals_hold() {
    let model = clock_then("Noon.");
    let world = model.world("spending: {tokens_per_run: 50}");
    world.apply("agents: [{name: Careful, model: mock/m, tool_approvals: ask}]");
    let server = Server::start(&world, "");
    server.chat("helper", &json!({})).is(422).says("tokens_per_run");
    server.chat("careful", &json!({})).is(422).says("approve get_current_time").says("--allow");
    drop(server);
    Server::start(&world, "--allow 'get_*'").chat("careful", &json!({})).is(200);
}

#[test]
fn mcp_tools_are_listed_and_called_under_the_global_policies() {
    let world = mcp::world("", &json!({}));
    world.apply("tools: {policies: {kit_write: ask, kit_crash: deny}}");
    let server = Server::start(&world, "");
    let call = |name| server.post("/mcp/call", &json!({"name": name, "arguments": {"text": "Hello"}}));
    server.get("/mcp/health").is(200).says("ok");
    let tools = server.get("/mcp/tools").is(200).says("inputSchema").json();
    assert_eq!(tools["tools"].as_array().unwrap().len(), mcp::TOOL_COUNT - 1);
    call("kit_echo").is(200).says("Hello");
    assert_eq!(call("kit_fail").is(200).json()["isError"], true);
    call("kit_write").is(200).says("--allow kit_write");
    call("kit_crash").is(404);
    assert_eq!(mcp::count(&world, "initialize"), 1);
}

#[test]
fn a_history_that_is_too_long_goes_back_to_its_caller() {
    let model = Model::answering(|_| Reply::error(400, "maximum context length exceeded"));
    let world = model.world("");
    let long = |role| json!({"role": role, "content": "word ".repeat(200_000)});
    let messages = json!({"messages": [long("user"), long("assistant"), {"role": "user", "content": "And?"}]});
    Server::start(&world, "").chat("helper", &messages).is(400).says("context_length_exceeded");
    assert_eq!(model.received().len(), 1);
}

#[test]
fn web_content_of_an_earlier_turn_still_makes_a_writing_tool_ask() {
    let model = Model::answering(|request| match request.messages().last().unwrap()["content"].as_str().unwrap() {
        "Read" => Reply::call("web_fetch", &json!({"url": "not an address"})),
        "Write" => Reply::call("kit_write", &json!({})),
        _ => Reply::text("Done."),
    });
    let world = model.world("");
    mcp::declare(&world, &[mcp::entry("Kit", "", &json!({}))]);
    let server = Server::start(&world, "");
    let say = |role, text| json!({"role": role, "content": text});
    for (first, status) in [("Hello", 200), ("Read", 422)] {
        server.chat("helper", &json!({"messages": [say("user", first)]})).is(200);
        let history = json!({"messages": [say("user", first), say("assistant", "Done."), say("user", "Write")]});
        server.chat("helper", &history).is(status);
    }
    let unknown = json!({"messages": [say("user", "Edited"), say("assistant", "Done."), say("user", "Write")]});
    server.chat("helper", &unknown).is(422).says("kit_write");
}
