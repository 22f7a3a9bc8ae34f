//! Writes a Gemini request.

use serde_json::{Value, json};

use crate::http::Outgoing;
use crate::wire::Prompt;
use crate::wire::json::sparse;
use crate::wire::prompt::{Turn, arguments_object, model_version, thinking_budget};
use crate::wire::schema::{self, References};
use crate::{AssistantPart, Content, Request, ToolResult, UserPart};

/// What Google says to put in place of the signature of a call that Gemini did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(in crate::wire) fn encode(prompt: &Prompt<'_>) -> Outgoing {
    let request = prompt.request;
    let model = request.model.trim_start_matches("models/");
    // An alias without a number, such as `gemini-flash-latest`, is a recent model.
    let before_3 = model_version(model).is_some_and(|version| version < (3, 0));
    let (system, schema) = prompt.instructions(|_| !before_3 || request.tools.is_empty());
    let functions: Vec<_> = prompt
        .tools()
        .map(
            |tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}),
        )
        .collect();
    let mut body = json!({
        "systemInstruction": system.map(|text| json!({"parts": [{"text": text}]})),
        "tools": (!functions.is_empty()).then(|| json!([{"functionDeclarations": functions}])),
        "generationConfig": sparse(json!({
            "temperature": request.temperature,
            "maxOutputTokens": request.max_tokens,
            "thinkingConfig": thinking(request, before_3),
            "responseMimeType": schema.and(Some("application/json")),
            "responseJsonSchema": schema.map(|schema| schema::adapt(schema, References::Refuses)),
        })),
    });
    body["contents"] = prompt.turns().iter().map(|turn| content(turn, before_3)).collect();
    Outgoing {
        path: format!("models/{model}:streamGenerateContent"),
        query: vec![("alt", "sse".into())],
        body: Outgoing::json(&sparse(body)),
        ..Outgoing::default()
    }
}

fn thinking(request: &Request<'_>, before_3: bool) -> Value {
    let Some(thinks) = request.thinks() else { return Value::Null };
    let mut config = json!({"includeThoughts": thinks});
    let has_minimal = !request.model.contains("pro") && model_version(request.model).is_some_and(|it| it < (3, 7));
    match request.effort() {
        Some(effort) if before_3 => config["thinkingBudget"] = thinking_budget(effort).into(),
        // The model decides how much.
        None if before_3 => config["thinkingBudget"] = (-1).into(),
        // From Gemini 3 on, thinking cannot be turned off altogether.
        Some("none" | "minimal") => config["thinkingLevel"] = if has_minimal { "minimal" } else { "low" }.into(),
        Some("xhigh" | "max") => config["thinkingLevel"] = "high".into(),
        Some(effort) => config["thinkingLevel"] = effort.into(),
        None => {}
    }
    config
}

fn content(turn: &Turn<'_>, before_3: bool) -> Value {
    let (role, mut parts): (_, Vec<_>) = match turn {
        Turn::User(parts) => ("user", parts.iter().copied().map(user_part).collect()),
        Turn::Assistant(parts) => ("model", parts.iter().filter_map(model_part).collect()),
        Turn::Results(results) => ("user", results.iter().map(result_part).collect()),
    };
    // Gemini 3 refuses a turn whose first call is unsigned.
    if !before_3
        && let Some(first) = parts.iter_mut().find(|part| part.get("functionCall").is_some())
        && first["thoughtSignature"].is_null()
    {
        first["thoughtSignature"] = NO_SIGNATURE.into();
    }
    json!({"role": role, "parts": parts})
}

fn user_part(part: &UserPart) -> Value {
    match part {
        UserPart::Text { text } => json!({"text": text}),
        UserPart::Image { media_type, data } => json!({"inlineData": {"mimeType": media_type, "data": data}}),
        UserPart::Pdf { data, .. } => json!({"inlineData": {"mimeType": "application/pdf", "data": data}}),
    }
}

fn model_part(part: &AssistantPart) -> Option<Value> {
    let mut json = match &part.content {
        Content::Text { text } => json!({"text": text}),
        // A summary is for the user; only a signature means something to the model.
        Content::Reasoning { .. } if part.opaque.is_null() => return None,
        Content::Reasoning { text } => json!({"text": text, "thought": true}),
        Content::ToolCall(call) => {
            json!({"functionCall": {"id": call.id, "name": call.name, "args": arguments_object(&call.arguments)}})
        }
    };
    json["thoughtSignature"] = part.opaque["signature"].clone();
    Some(sparse(json))
}

fn result_part(result: &ToolResult) -> Value {
    let key = if result.is_error { "error" } else { "output" };
    json!({"functionResponse": {"id": result.call_id, "name": result.name, "response": {key: result.content}}})
}
