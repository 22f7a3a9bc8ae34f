//! Writes a Messages request.

use serde_json::{Map, Value, json};

use crate::http::Outgoing;
use crate::wire::Prompt;
use crate::wire::json::sparse;
use crate::wire::prompt::{Turn, arguments_object, model_version, thinking_budget};
use crate::wire::schema::{self, References};
use crate::{AssistantPart, Content, Request, ToolResult, UserPart};

pub(in crate::wire) const VERSION_HEADER: (&str, &str) = ("anthropic-version", "2023-06-01");
const BINDING_HEADER: (&str, &str) = ("anthropic-beta", "thinking-binding-controls-2026-08-01");
const MIN_THINKING_BUDGET: u32 = 1024;

// The first version of Claude with each trait.
const LONG_OUTPUT: (u8, u8) = (3, 7);
const STRUCTURED_OUTPUT: (u8, u8) = (4, 5);
const ADAPTIVE_THINKING: (u8, u8) = (4, 6);
const NO_TEMPERATURE: (u8, u8) = (4, 7);
const BOUND_THINKING: (u8, u8) = (5, 1);
/// Of Sonnet and Opus. Fable has always had it, and Haiku never.
const LASTING_THINKING: (u8, u8) = (5, 5);

pub(in crate::wire) fn encode(prompt: &Prompt<'_>) -> Outgoing {
    let request = prompt.request;
    // Another maker's model counts as the oldest, and a Claude without a number as the newest.
    let version =
        request.model.split_once("claude").map_or((0, 0), |(_, id)| model_version(id).unwrap_or((u8::MAX, 0)));
    let always_thinks =
        request.model.contains("claude-fable") || version >= LASTING_THINKING && !request.model.contains("haiku");
    let lowest = Request { thinking: None, reasoning_effort: Some("low"), ..*request };
    let request = if always_thinks && request.thinks() == Some(false) { &lowest } else { request };
    let adaptive = version >= ADAPTIVE_THINKING;
    let thinks = request.thinks() == Some(true);
    let max_tokens = request.max_tokens.unwrap_or(if version >= LONG_OUTPUT { 32_000 } else { 4096 });
    let (system, schema) = prompt.instructions(|schema| version >= STRUCTURED_OUTPUT && is_enforceable(schema));

    let mut turns = prompt.turns();
    let replays_thinking = keep_signed_thinking(&mut turns, request);
    let mut headers = vec![VERSION_HEADER];
    let mut thinking = thinking(request, adaptive, max_tokens);
    // A signature here covers everything before it, so compaction or a new tool would otherwise fail the request.
    if replays_thinking && version >= BOUND_THINKING {
        thinking["type"] = "adaptive".into();
        thinking["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
        headers.push(BINDING_HEADER);
    }

    // One cache mark lets conversations share the tools and system prompt; the other moves along with the history.
    let cache = json!({"type": "ephemeral"});
    let mut messages: Vec<_> = turns.iter().map(message).collect();
    if let Some(last) = messages.last_mut().and_then(|message| message["content"].as_array_mut()?.last_mut()) {
        last["cache_control"] = cache.clone();
    }
    let effort = request.effort().filter(|_| adaptive && thinks);
    let mut body = json!({
        "model": request.model,
        "stream": true,
        "max_tokens": max_tokens,
        "temperature": request.temperature.filter(|_| !thinks && version < NO_TEMPERATURE).map(|value| value.min(1.0)),
        "thinking": thinking,
        "output_config": sparse(json!({
            "effort": effort.map(|level| if level == "minimal" { "low" } else { level }),
            "format": schema.map(|schema| {
                json!({"type": "json_schema", "schema": schema::adapt(schema, References::Follows)})
            }),
        })),
        "system": system.map(|text| json!([{"type": "text", "text": text, "cache_control": cache}])),
    });
    body["tools"] = prompt
        .tools()
        .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}))
        .collect();
    body["messages"] = messages.into();
    Outgoing { path: "messages".into(), headers, body: Outgoing::json(&sparse(body)), ..Outgoing::default() }
}

fn thinking(request: &Request<'_>, adaptive: bool, max_tokens: u32) -> Value {
    match request.thinks() {
        None => Value::Null,
        Some(false) => json!({"type": "disabled"}),
        Some(true) if adaptive => json!({"type": "adaptive", "display": "summarized"}),
        Some(true) => {
            // The budget comes out of `max_tokens`, and the answer needs its share.
            let budget = thinking_budget(request.effort().unwrap_or("medium")).min(max_tokens / 4 * 3);
            json!({"type": "enabled", "budget_tokens": budget.max(MIN_THINKING_BUDGET)})
        }
    }
}

/// Removes the reasoning that the server would refuse, and says whether any is left.
fn keep_signed_thinking(turns: &mut [Turn<'_>], request: &Request<'_>) -> bool {
    let wanted = request.thinks() != Some(false);
    let mut any = false;
    for turn in turns {
        if let Turn::Assistant(parts) = turn {
            parts.retain(|part| part.as_reasoning().is_none() || (wanted && !part.opaque.is_null()));
            any |= parts.iter().any(|part| part.as_reasoning().is_some());
        }
    }
    any
}

/// Whether a schema keeps to the part of JSON Schema that structured output takes; it refuses the rest.
fn is_enforceable(schema: &Value) -> bool {
    let known = |key: &String| {
        matches!(
            key.as_str(),
            "$schema"
                | "type"
                | "title"
                | "description"
                | "properties"
                | "required"
                | "additionalProperties"
                | "items"
                | "enum"
                | "const"
                | "anyOf"
        )
    };
    schema::all(&mut schema.clone(), &|node: &Map<String, Value>| {
        let is_object = node.get("type").is_some_and(|kind| schema::allows(kind, "object"));
        let is_closed = node.get("additionalProperties").is_some_and(|allowed| allowed == false);
        let is_typed = node.contains_key("type") || node.contains_key("anyOf");
        is_typed && is_object == is_closed && node.keys().all(known)
    })
}

fn message(turn: &Turn<'_>) -> Value {
    let (role, content): (_, Value) = match turn {
        Turn::User(parts) => ("user", parts.iter().copied().map(user_block).collect()),
        Turn::Assistant(parts) => ("assistant", parts.iter().map(assistant_block).collect()),
        Turn::Results(results) => ("user", results.iter().map(result_block).collect()),
    };
    json!({"role": role, "content": content})
}

fn user_block(part: &UserPart) -> Value {
    let source = |media_type: &str, data: &str| json!({"type": "base64", "media_type": media_type, "data": data});
    match part {
        UserPart::Text { text } => json!({"type": "text", "text": text}),
        UserPart::Image { media_type, data } => json!({"type": "image", "source": source(media_type, data)}),
        UserPart::Pdf { name, data } => {
            json!({"type": "document", "title": name, "source": source("application/pdf", data)})
        }
    }
}

fn assistant_block(part: &AssistantPart) -> Value {
    match &part.content {
        Content::Text { text } => json!({"type": "text", "text": text}),
        Content::Reasoning { text } => match part.opaque.get("redacted") {
            Some(data) => json!({"type": "redacted_thinking", "data": data}),
            None => json!({"type": "thinking", "thinking": text, "signature": part.opaque["signature"]}),
        },
        Content::ToolCall(call) => {
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_object(&call.arguments)})
        }
    }
}

fn result_block(result: &ToolResult) -> Value {
    let ToolResult { call_id, content, is_error, .. } = result;
    json!({"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error})
}
