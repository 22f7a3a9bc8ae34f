use osaurus_models::Api::Anthropic;
use osaurus_models::{Dialect, Request, Stop, Usage};
use serde_json::{Value, json};

use crate::server::{Answer, Server};
use crate::support::{answered, ask, client, play, reply, request, sent, sent_body, tool, with_attachments};

fn blocks() -> Value {
    json!([
        {"type": "thinking", "thinking": "hm", "signature": "sig"},
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "text", "text": "so"},
        {"type": "tool_use", "id": "a", "name": "f", "input": {"x": 1}},
        {"type": "tool_use", "id": "b", "name": "f", "input": {}},
    ])
}

fn streamed() -> Answer {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let usage = json!({"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300});
    Answer::events([
        json!({"type": "message_start", "message": {"usage": usage}}),
        start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "hm"})),
        delta(0, json!({"type": "signature_delta", "signature": "sig"})),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "ping"}),
        start(1, json!({"type": "redacted_thinking", "data": "sealed"})),
        start(2, json!({"type": "text", "text": ""})),
        delta(2, json!({"type": "text_delta", "text": "so"})),
        start(3, json!({"type": "tool_use", "id": "a", "name": "f", "input": {}})),
        delta(3, json!({"type": "input_json_delta", "partial_json": "{\"x\""})),
        delta(3, json!({"type": "input_json_delta", "partial_json": ":1}"})),
        start(4, json!({"type": "tool_use", "id": "b", "name": "f", "input": {}})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}}),
        json!({"type": "message_stop"}),
    ])
}

#[tokio::test]
async fn a_full_request_marks_the_cache() {
    let (messages, tools) = ([with_attachments()], [tool("f", json!({}))]);
    let request = Request { system: "be brief", messages: &messages, tools: &tools, ..request() };
    let sent = sent(Anthropic, Dialect::Generic, request).await;
    assert_eq!(sent.line, "POST /v1/messages");
    assert_eq!((&*sent.headers["x-api-key"], &*sent.headers["anthropic-version"]), ("sk-secret", "2023-06-01"));
    let cache = json!({"type": "ephemeral"});
    let pdf = json!({"type": "base64", "media_type": "application/pdf", "data": "cGRm"});
    let expected = json!({
        "model": "m", "stream": true, "max_tokens": 4096,
        "system": [{"type": "text", "text": "be brief", "cache_control": cache}],
        "tools": [{"name": "f", "description": "d", "input_schema": {"type": "object", "properties": {}}}],
        "messages": [{"role": "user", "content": [
            {"type": "text", "text": "look"},
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cG5n"}},
            {"type": "document", "title": "a.pdf", "source": pdf, "cache_control": cache},
        ]}],
    });
    assert_eq!(sent.body, expected);
}

#[tokio::test]
async fn blocks_are_read_and_go_back_unchanged() {
    let (result, heard) = play(Anthropic, streamed()).await;
    let reply = result.unwrap();
    assert_eq!((&*heard.reasoning, &*heard.text, &reply.stop), ("hm", "so", &Stop::ToolCalls));
    let usage = Usage {
        input_tokens: 321,
        output_tokens: 7,
        cached_input_tokens: 20,
        cache_write_tokens: 300,
        reasoning_tokens: 0,
    };
    assert_eq!(reply.usage, Some(usage));

    let body = sent_body(Anthropic, Request { messages: &answered(&reply.message), ..request() }).await;
    let results = json!([
        {"type": "tool_result", "tool_use_id": "a", "content": "done", "is_error": false},
        {
            "type": "tool_result", "tool_use_id": "b", "content": "done", "is_error": false,
            "cache_control": {"type": "ephemeral"},
        },
    ]);
    assert_eq!(
        body["messages"],
        json!([{"role": "assistant", "content": blocks()}, {"role": "user", "content": results}])
    );
}

#[tokio::test]
async fn one_json_body_works() {
    let whole = reply(Anthropic, Answer::body(200, json!({"content": blocks(), "stop_reason": "tool_use"}))).await;
    assert_eq!(whole.message, reply(Anthropic, streamed()).await.message);
}

#[tokio::test]
async fn settings_follow_the_models_generation() {
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    for (model, reasoning_effort, expected) in [
        ("claude-sonnet-4-20250514", Some("medium"), json!({"thinking": {"type": "enabled", "budget_tokens": 8192}})),
        ("claude-opus-4-6", Some("minimal"), json!({"thinking": adaptive, "output_config": {"effort": "low"}})),
        ("claude-haiku-4-5", Some("none"), json!({"thinking": {"type": "disabled"}, "temperature": 1.0})),
        ("claude-sonnet-5-5", Some("none"), json!({"thinking": adaptive, "output_config": {"effort": "low"}})),
        ("claude-haiku-5-5", Some("none"), json!({"thinking": {"type": "disabled"}})),
        ("claude-opus-5", None, json!({})),
    ] {
        let mut body =
            sent_body(Anthropic, Request { model, reasoning_effort, temperature: Some(2.0), ..request() }).await;
        assert_eq!(body["max_tokens"], 32_000);
        body.as_object_mut().unwrap().retain(|key, _| !matches!(key.as_str(), "model" | "stream" | "max_tokens"));
        assert_eq!(body, expected, "{model}");
    }
}

#[tokio::test]
async fn thinking_that_is_bound_to_its_history_may_be_dropped() {
    let request = Request { model: "claude-fable-5-1", ..request() };
    let (first, _) = ask(&client(), &Server::start([streamed()]).endpoint(Anthropic), request).await;
    let messages = answered(&first.unwrap().message);
    let sent = sent(Anthropic, Dialect::Generic, Request { messages: &messages, ..request }).await;
    assert_eq!(sent.headers["anthropic-beta"], "thinking-binding-controls-2026-08-01");
    let expected = json!({"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}});
    assert_eq!(sent.body["thinking"], expected);
}

#[tokio::test]
async fn only_a_schema_that_it_can_enforce_is_sent_as_one() {
    let closed = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "additionalProperties": false});
    let mut bounded = closed.clone();
    bounded["properties"]["n"]["minimum"] = 1.into();
    for (schema, native) in [(closed, true), (bounded, false), (json!({"type": "object"}), false)] {
        let body =
            sent_body(Anthropic, Request { model: "claude-opus-5", output_schema: Some(&schema), ..request() }).await;
        assert_eq!(body["output_config"]["format"]["schema"] == schema, native);
        assert!(body["system"].to_string().contains("matches this JSON Schema"));
    }
}

#[tokio::test]
async fn limits_and_refusals_are_not_complete() {
    for (delta, stop) in [
        (json!({"stop_reason": "max_tokens"}), Stop::TokenLimit),
        (json!({"stop_reason": "model_context_window_exceeded"}), Stop::TokenLimit),
        (
            json!({"stop_reason": "refusal", "stop_details": {"explanation": "no"}}),
            Stop::Refused { reason: "no".into() },
        ),
    ] {
        assert_eq!(
            reply(Anthropic, Answer::events([json!({"type": "message_delta", "delta": delta})])).await.stop,
            stop
        );
    }
}
