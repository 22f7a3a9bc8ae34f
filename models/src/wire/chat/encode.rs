//! Writes a Chat Completions request.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::http::Outgoing;
use crate::wire::Prompt;
use crate::wire::json::{data_url, sparse};
use crate::wire::prompt::Turn;
use crate::{AssistantPart, Dialect, Request, UserPart};

/// Every request holds every message and tool, so those are written straight from their parts.
#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    settings: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Typed<'a, Tool<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    messages: Vec<Message<'a>>,
}

/// A tool on offer, or a call of one.
#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Typed<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    function: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

#[derive(Serialize)]
struct Call<'a> {
    name: &'a str,
    arguments: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: Value,
    },
    Assistant {
        content: Value,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Typed<'a, Call<'a>>>,
        #[serde(flatten)]
        reasoning: Map<String, Value>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

pub(in crate::wire) fn encode(prompt: &Prompt<'_>) -> Outgoing {
    let (request, dialect) = (prompt.request, prompt.endpoint.dialect);
    // Local servers enforce a schema with a grammar, which leaves the model no way to call a tool.
    let (system, schema) = prompt.instructions(|schema| {
        let takes_schemas = !matches!(dialect, Dialect::DeepSeek | Dialect::PairedAgent);
        schema["type"] == "object" && takes_schemas && (dialect.is_openai() || request.tools.is_empty())
    });
    let limit = if dialect.is_openai() { "max_completion_tokens" } else { "max_tokens" };
    let mut body = json!({
        "model": request.model,
        "stream": true,
        // Mistral always sends the usage, and refuses fields that it does not know.
        "stream_options": (dialect != Dialect::Mistral).then(|| json!({"include_usage": true})),
        "temperature": request.temperature,
        limit: request.max_tokens,
        "response_format": schema.map(|schema| {
            json!({"type": "json_schema", "json_schema": {"name": "output", "schema": schema}})
        }),
    });
    add_dialect_settings(&mut body, request, dialect);
    let (tools, turns): (Vec<_>, _) = (prompt.tools().collect(), prompt.turns());
    let tools = tools.iter().map(|tool| Typed {
        id: None,
        function: Tool { name: &tool.name, description: &tool.description, parameters: &tool.parameters },
        extra_content: None,
    });
    let messages = messages(&turns, system.as_deref(), dialect);
    let body = Body { settings: sparse(body), tools: tools.collect(), messages };
    Outgoing { path: "chat/completions".into(), body: Outgoing::json(&body), ..Outgoing::default() }
}

fn add_dialect_settings(body: &mut Value, request: &Request<'_>, dialect: Dialect) {
    let (effort, thinks) = (request.effort(), request.thinks());
    let effort_if_on = effort.filter(|_| thinks == Some(true));
    match dialect {
        Dialect::Generic => {
            body["reasoning_effort"] = json!(request.reasoning_effort.filter(|_| request.thinking != Some(false)));
            body["chat_template_kwargs"] = sparse(json!({"enable_thinking": request.thinking.and(thinks)}));
        }
        Dialect::OpenAi
        | Dialect::AzureOpenAi
        | Dialect::Xai
        | Dialect::Ollama
        | Dialect::Mistral
        | Dialect::PairedAgent => {
            // The effort is the only switch these have. Mistral's models know no level but `high`.
            let on = if dialect == Dialect::Mistral { "high" } else { "medium" };
            body["reasoning_effort"] = json!(effort.or(thinks.and(Some(on))));
        }
        Dialect::DeepSeek => {
            body["thinking"] = json!(thinks.map(|on| json!({"type": if on { "enabled" } else { "disabled" }})));
            body["reasoning_effort"] = json!(effort_if_on.map(|level| if level == "minimal" { "low" } else { level }));
        }
        Dialect::OpenRouter => {
            body["reasoning"] = sparse(json!({"enabled": thinks, "effort": effort_if_on}));
            // Other models behind OpenRouter cache without being asked.
            let is_claude = request.model.trim_start_matches('~').starts_with("anthropic/");
            body["cache_control"] = json!(is_claude.then(|| json!({"type": "ephemeral"})));
        }
        Dialect::Venice => {
            body["reasoning_effort"] = json!(effort_if_on);
            // Venice would add a system prompt of its own to the agent's.
            body["venice_parameters"] =
                sparse(json!({"include_venice_system_prompt": false, "disable_thinking": thinks.map(|on| !on)}));
        }
    }
}

fn messages<'a>(turns: &'a [Turn<'_>], system: Option<&'a str>, dialect: Dialect) -> Vec<Message<'a>> {
    let mut messages: Vec<_> = system.into_iter().map(|content| Message::System { content }).collect();
    for turn in turns {
        match turn {
            Turn::User(parts) => {
                // Mistral's models, at any host, refuse a user message straight after a result.
                if matches!(messages.last(), Some(Message::Tool { .. })) {
                    messages.push(assistant("(interrupted)".into(), &[], dialect));
                }
                messages.push(Message::User { content: user_content(parts, dialect) });
            }
            Turn::Assistant(parts) => {
                messages.push(assistant(parts.iter().filter_map(AssistantPart::as_text).collect(), parts, dialect));
            }
            Turn::Results(results) => messages
                .extend(results.iter().map(|it| Message::Tool { tool_call_id: &it.call_id, content: &it.content })),
        }
    }
    messages
}

fn user_content(parts: &[&UserPart], dialect: Dialect) -> Value {
    // Servers for text-only models take nothing but a string.
    if let Some(texts) = parts.iter().map(|part| part.as_text()).collect::<Option<Vec<_>>>() {
        return texts.join("\n\n").into();
    }
    let encode = |part: &&UserPart| match part {
        UserPart::Text { text } => json!({"type": "text", "text": text}),
        UserPart::Image { media_type, data } => {
            json!({"type": "image_url", "image_url": {"url": data_url(media_type, data)}})
        }
        UserPart::Pdf { name, data } if dialect == Dialect::Mistral => {
            json!({"type": "document_url", "document_name": name, "document_url": data_url("application/pdf", data)})
        }
        UserPart::Pdf { name, data } => {
            json!({"type": "file", "file": {"filename": name, "file_data": data_url("application/pdf", data)}})
        }
    };
    parts.iter().map(encode).collect()
}

fn assistant<'a>(text: String, parts: &'a [AssistantPart], dialect: Dialect) -> Message<'a> {
    let call = |part: &'a AssistantPart| {
        let call = part.as_call()?;
        let function = Call { name: &call.name, arguments: &call.arguments };
        Some(Typed { id: Some(&call.id), function, extra_content: Some(&part.opaque).filter(|it| !it.is_null()) })
    };
    let tool_calls: Vec<_> = parts.iter().filter_map(call).collect();
    let reasoning: String = parts.iter().filter_map(AssistantPart::as_reasoning).collect();
    let opaque = parts.iter().find(|part| part.as_reasoning().is_some()).map_or(&Value::Null, |part| &part.opaque);
    let (content, field) = match opaque["field"].as_str() {
        // DeepSeek wants the field on every turn of a tool loop, even on those of another model.
        _ if dialect == Dialect::DeepSeek => (text.into(), Some(("reasoning_content", reasoning.into()))),
        _ if opaque["details"].is_array() => (text.into(), Some(("reasoning_details", opaque["details"].clone()))),
        Some("content") => {
            let thought = json!({"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]});
            let answer = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
            (std::iter::once(thought).chain(answer).collect(), None)
        }
        // A server that refuses one of the two names takes the one that it used itself.
        Some(field) if !tool_calls.is_empty() => (text.into(), Some((field, reasoning.into()))),
        _ => (text.into(), None),
    };
    let reasoning = field.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    Message::Assistant { content, tool_calls, reasoning }
}
