use osaurus_models::Api::Gemini;
use osaurus_models::{Dialect, Error, Message, Request, Stop, Usage};
use serde_json::{Value, json};

use crate::server::Answer;
use crate::support::{answered, call, calling, calls, play, reply, request, sent, sent_body, tool, with_attachments};

fn parts(parts: &Value) -> Value {
    json!({"candidates": [{"content": {"role": "model", "parts": parts}}]})
}

fn finish(reason: &str) -> Value {
    let usage = json!({"promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 3});
    json!({"candidates": [{"finishReason": reason}], "usageMetadata": usage})
}

#[tokio::test]
async fn a_full_request() {
    let (messages, tools, schema) = ([with_attachments()], [tool("f", json!({}))], json!({"type": "array"}));
    let request = Request {
        model: "models/gemini-3-flash",
        system: "be brief",
        messages: &messages,
        tools: &tools,
        temperature: Some(0.5),
        max_tokens: Some(99),
        output_schema: Some(&schema),
        ..request()
    };
    let sent = sent(Gemini, Dialect::Generic, request).await;
    assert_eq!(sent.line, "POST /v1/models/gemini-3-flash:streamGenerateContent?alt=sse");
    assert_eq!(sent.headers["x-goog-api-key"], "sk-secret");
    let parameters = json!({"type": "object", "properties": {}});
    let expected = json!({
        "systemInstruction": {"parts": [{"text": format!("be brief\n\nGive your final answer as nothing but JSON that matches this JSON Schema:\n{schema}")}]},
        "tools": [{"functionDeclarations": [{"name": "f", "description": "d", "parametersJsonSchema": parameters}]}],
        "generationConfig": {
            "temperature": 0.5, "maxOutputTokens": 99,
            "responseMimeType": "application/json", "responseJsonSchema": {"type": "array", "items": {}},
        },
        "contents": [{"role": "user", "parts": [
            {"text": "look"},
            {"inlineData": {"mimeType": "image/png", "data": "cG5n"}},
            {"inlineData": {"mimeType": "application/pdf", "data": "cGRm"}},
        ]}],
    });
    assert_eq!(sent.body, expected);
}

#[tokio::test]
async fn parallel_calls_stay_apart_and_their_signature_goes_back() {
    let events = [
        parts(&json!([{"text": "hm", "thought": true}])),
        parts(&json!([{"functionCall": {"name": "f", "args": {"x": 1}}, "thoughtSignature": "sig"}])),
        parts(&json!([{"functionCall": {"name": "f"}}, {"text": ""}])),
        finish("STOP"),
    ];
    let (result, heard) = play(Gemini, Answer::events(events)).await;
    let reply = result.unwrap();
    assert_eq!((&*heard.reasoning, &reply.stop), ("hm", &Stop::ToolCalls));
    assert_eq!(reply.usage, Some(Usage { input_tokens: 9, output_tokens: 5, reasoning_tokens: 3, ..Usage::default() }));

    let [first, second] = calls(&reply).try_into().unwrap();
    let mut messages = answered(&reply.message);
    messages[2] = Message::tool_result(&second, "failed", true);
    let expected = json!([
        {"role": "model", "parts": [
            {"functionCall": {"id": first.id, "name": "f", "args": {"x": 1}}, "thoughtSignature": "sig"},
            {"functionCall": {"id": second.id, "name": "f", "args": {}}},
        ]},
        {"role": "user", "parts": [
            {"functionResponse": {"id": first.id, "name": "f", "response": {"output": "done"}}},
            {"functionResponse": {"id": second.id, "name": "f", "response": {"error": "failed"}}},
        ]},
    ]);
    assert_eq!(sent_body(Gemini, Request { messages: &messages, ..request() }).await["contents"], expected);
}

#[tokio::test]
async fn a_trailing_signature_joins_its_text() {
    let pieces = json!([{"text": "a"}, {"text": "b"}, {"text": "", "thoughtSignature": "sig"}]);
    let messages = [reply(Gemini, Answer::events([parts(&pieces), finish("STOP")])).await.message];
    let body = sent_body(Gemini, Request { messages: &messages, ..request() }).await;
    assert_eq!(body["contents"][0]["parts"], json!([{"text": "ab", "thoughtSignature": "sig"}]));
}

#[tokio::test]
async fn another_models_call_gets_the_placeholder_signature() {
    let messages = answered(&calling(&call("a", "f", "{}")));
    let body = sent_body(Gemini, Request { model: "gemini-3-pro", messages: &messages, ..request() }).await;
    assert_eq!(body["contents"][0]["parts"][0]["thoughtSignature"], "skip_thought_signature_validator");
}

#[tokio::test]
async fn effort_is_a_budget_or_a_level() {
    for (model, effort, expected) in [
        ("gemini-2.5-flash", "none", json!({"includeThoughts": false, "thinkingBudget": 0})),
        ("gemini-2.5-pro", "medium", json!({"includeThoughts": true, "thinkingBudget": 8192})),
        ("gemini-3.1-pro", "none", json!({"includeThoughts": false, "thinkingLevel": "low"})),
        ("gemini-3.5-flash", "none", json!({"includeThoughts": false, "thinkingLevel": "minimal"})),
        ("gemini-3.7-flash", "minimal", json!({"includeThoughts": true, "thinkingLevel": "low"})),
        ("gemini-flash-latest", "max", json!({"includeThoughts": true, "thinkingLevel": "high"})),
    ] {
        let body = sent_body(Gemini, Request { model, reasoning_effort: Some(effort), ..request() }).await;
        assert_eq!(body["generationConfig"]["thinkingConfig"], expected, "{model}");
    }
}

#[tokio::test]
async fn one_json_body_works() {
    let list = json!([parts(&json!([{"text": "hi"}])), finish("STOP")]);
    let object = json!({"candidates": [{"content": {"parts": [{"text": "hi"}]}, "finishReason": "STOP"}]});
    for body in [list, object] {
        assert_eq!(reply(Gemini, Answer::body(200, body)).await.message.text(), "hi");
    }
}

#[tokio::test]
async fn limits_blocks_and_botched_calls_are_not_complete() {
    let end = async |last| play(Gemini, Answer::events([parts(&json!([{"text": "a"}])), last])).await.0.map(|r| r.stop);
    assert_eq!(end(finish("MAX_TOKENS")).await, Ok(Stop::TokenLimit));
    assert!(matches!(end(finish("SAFETY")).await, Ok(Stop::Refused { .. })));
    assert!(matches!(end(json!({"promptFeedback": {"blockReason": "OTHER"}})).await, Ok(Stop::Refused { .. })));
    assert!(matches!(end(finish("MALFORMED_FUNCTION_CALL")).await, Err(Error::CutStream(_))));
}
