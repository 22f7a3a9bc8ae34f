//! From a Chat Completions request to a run. Keys that are not named here are ignored.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;

use osaurus_models::{AssistantPart, Content, Message, ToolCall, ToolSpec, UserPart};
use osaurus_runtime::Remote;
use osaurus_schema::keys::ReasoningEffort;
use osaurus_schema::text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::http::body;
use crate::http::error::ApiError;
use crate::http::runs::Order;

const MOST_ROUNDS: u32 = 120;

#[derive(Deserialize, JsonSchema)]
pub(in crate::http) struct Chat {
    /// An agent's name or id, or PROVIDER/MODEL. An agent's own route ignores it.
    pub(super) model: Option<String>,
    messages: Vec<ChatMessage>,
    /// By default false for completions, and true for an agent's own route.
    pub(super) stream: Option<bool>,
    pub(super) stream_options: Option<StreamOptions>,
    /// The caller's own, which come back as `tool_calls`.
    tools: Option<Vec<Tool>>,
    /// `required`, or a named function, becomes an instruction to the model.
    tool_choice: Option<Value>,
    pub(super) response_format: Option<ResponseFormat>,
    /// Either counts if it is below the agent's.
    max_tokens: Option<u32>,
    max_completion_tokens: Option<u32>,
    /// This and the next count where the agent sets none.
    temperature: Option<f64>,
    reasoning_effort: Option<String>,
    /// Only 1.
    n: Option<u32>,
    /// The most requests to the model, from 1 to 120. By default 30.
    max_rounds: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct StreamOptions {
    pub(super) include_usage: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "role", rename_all = "snake_case")]
enum ChatMessage {
    System { content: Parts },
    Developer { content: Parts },
    User { content: Parts },
    Assistant { content: Option<Parts>, tool_calls: Option<Vec<Call>> },
    Tool { content: Parts, tool_call_id: String },
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`content` must be text, or a list of `text`, `image_url` and `file` parts")]
enum Parts {
    Text(String),
    List(Vec<Part>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    Text { text: String },
    Refusal { refusal: String },
    ImageUrl { image_url: Image },
    File { file: Pdf },
}

#[derive(Deserialize, JsonSchema)]
struct Image {
    /// A `data:` URL in Base64.
    url: String,
}

#[derive(Deserialize, JsonSchema)]
struct Pdf {
    filename: Option<String>,
    /// A `data:application/pdf` URL in Base64.
    file_data: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "EarlierCall")]
struct Call {
    id: String,
    function: Called,
}

#[derive(Deserialize, JsonSchema)]
struct Called {
    name: String,
    arguments: String,
}

#[derive(Deserialize, JsonSchema)]
struct Tool {
    function: Function,
}

#[derive(Deserialize, JsonSchema)]
struct Function {
    name: String,
    description: Option<String>,
    parameters: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ResponseFormat {
    Text,
    JsonObject,
    JsonSchema { json_schema: NamedSchema },
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct NamedSchema {
    schema: Value,
}

impl Chat {
    pub(super) fn order(self, target: String, is_guest: bool) -> Result<Order, ApiError> {
        let max_tokens = self.max_completion_tokens.or(self.max_tokens);
        let reasoning_effort = self.reasoning_effort.as_deref().map(ReasoningEffort::named);
        let has_schema = matches!(self.response_format, Some(ResponseFormat::JsonSchema { .. }));
        for (is_wrong, problem) in [
            (self.n.is_some_and(|choices| choices != 1), "`n` must be 1"),
            (self.temperature.is_some_and(|it| !(0.0..=2.0).contains(&it)), "`temperature` must be from 0 to 2"),
            (max_tokens == Some(0), "`max_tokens` must be 1 or more"),
            (self.max_rounds.is_some_and(|it| !(1..=MOST_ROUNDS).contains(&it)), "`max_rounds` must be from 1 to 120"),
            (reasoning_effort == Some(None), "`reasoning_effort` is not a known level, such as `low` or `high`"),
            // A few lines of schema can take hours to check.
            (is_guest && has_schema, "a shared agent takes no `json_schema`; describe the answer in a message"),
            (is_guest && self.max_rounds.is_some(), "a shared agent takes no `max_rounds`"),
        ] {
            if is_wrong {
                return Err(ApiError::invalid(problem));
            }
        }
        // A call's arguments are text here, but values in some wire formats.
        let calls = self.messages.iter().filter_map(|message| match message {
            ChatMessage::Assistant { tool_calls, .. } => tool_calls.as_ref(),
            _ => None,
        });
        let values = calls.flatten().map(|call| body::count_values(&call.function.arguments)).sum();
        body::check_values(values, body::largest(is_guest))?;
        let (mut instructions, mut history) = conversation(self.messages)?;
        let prompt = history.pop().filter(|last| !matches!(last, Message::Assistant { .. }));
        let prompt = prompt.ok_or_else(|| ApiError::invalid("`messages` must end with a user's or a tool's"))?;
        let choice = self.tool_choice.unwrap_or_default();
        // It names one function, or lists those that are allowed.
        let allowed = choice["allowed_tools"]["tools"].as_array().map_or(std::slice::from_ref(&choice), Vec::as_slice);
        let chosen: Vec<_> = allowed.iter().filter_map(|tool| tool["function"]["name"].as_str()).collect();
        let mut tools = self.tools.filter(|_| choice != "none").unwrap_or_default();
        let is_open = chosen.is_empty() && choice["allowed_tools"].is_null();
        tools.retain(|tool| is_open || chosen.contains(&&*tool.function.name));
        let is_required = choice == "required" || choice["allowed_tools"]["mode"] == "required";
        if (is_required || choice["function"].is_object()) && !tools.is_empty() {
            let names = text::join(tools.iter().map(|tool| &tool.function.name), "or");
            let _ = write!(instructions, "\n\nEnd your answer by calling {names}.");
        }
        let tools = tools.into_iter().map(|Tool { function }| ToolSpec {
            name: function.name,
            description: function.description.unwrap_or_default(),
            parameters: function.parameters.unwrap_or_else(|| json!({"type": "object", "properties": {}})),
        });
        let remote = Remote {
            instructions,
            tools: tools.collect(),
            temperature: self.temperature,
            max_tokens,
            reasoning_effort: reasoning_effort.flatten(),
            ..Remote::default()
        };
        let output_schema = match self.response_format {
            None | Some(ResponseFormat::Text) => None,
            Some(ResponseFormat::JsonObject) => Some(json!({"type": "object"})),
            Some(ResponseFormat::JsonSchema { json_schema }) => Some(json_schema.schema),
        };
        Ok(Order { target, history: Some(history), prompt, remote, max_rounds: self.max_rounds, output_schema })
    }
}

/// The instructions, and the messages with each reply's results in the order of its calls.
fn conversation(given: Vec<ChatMessage>) -> Result<(String, Vec<Message>), ApiError> {
    let unpaired = || ApiError::invalid("each of an assistant's `tool_calls` must be followed by one `tool` message");
    let (mut instructions, mut messages, mut given) = (Vec::new(), Vec::new(), VecDeque::from(given));
    while let Some(message) = given.pop_front() {
        match message {
            ChatMessage::System { content } | ChatMessage::Developer { content } => instructions.push(content.text()?),
            ChatMessage::User { content } => messages.push(Message::User { parts: content.read()? }),
            ChatMessage::Tool { .. } => return Err(unpaired()),
            ChatMessage::Assistant { content, tool_calls } => {
                let text = content.map(Parts::text).transpose()?.filter(|text| !text.is_empty());
                let calls: Vec<_> = tool_calls.into_iter().flatten().map(Call::read).collect();
                let mut results = HashMap::new();
                for _ in &calls {
                    let Some(ChatMessage::Tool { content, tool_call_id }) = given.pop_front() else {
                        return Err(unpaired());
                    };
                    results.insert(tool_call_id, content.text()?);
                }
                let parts = text.map(|text| Content::Text { text }).into_iter();
                let parts: Vec<_> =
                    parts.chain(calls.iter().cloned().map(Content::ToolCall)).map(AssistantPart::from).collect();
                messages.extend((!parts.is_empty()).then_some(Message::Assistant { parts, origin: None }));
                for call in &calls {
                    messages.push(Message::tool_result(call, results.remove(&call.id).ok_or_else(unpaired)?, false));
                }
            }
        }
    }
    Ok((instructions.join("\n\n"), messages))
}

impl Call {
    fn read(self) -> ToolCall {
        let Called { name, arguments } = self.function;
        ToolCall { id: self.id, name, arguments: if arguments.trim().is_empty() { "{}".into() } else { arguments } }
    }
}

impl Parts {
    fn read(self) -> Result<Vec<UserPart>, ApiError> {
        match self {
            Self::Text(text) => Ok(vec![UserPart::Text { text }]),
            Self::List(parts) => parts.into_iter().map(Part::read).collect(),
        }
    }

    fn text(self) -> Result<String, ApiError> {
        let parts = self.read()?;
        if parts.iter().any(|part| !matches!(part, UserPart::Text { .. })) {
            return Err(ApiError::invalid("only a user's message may hold images and files"));
        }
        Ok(Message::User { parts }.text())
    }
}

impl Part {
    fn read(self) -> Result<UserPart, ApiError> {
        // Fetching an address would let any caller reach this machine's network.
        let inline = |url: &str, kind: &str| {
            let found = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
            let found = found.filter(|(media_type, _)| media_type.starts_with(kind));
            let problem = || ApiError::invalid(format!("an attachment must be a `data:{kind}…;base64,` URL"));
            found.map(|(media_type, data)| (media_type.to_owned(), data.to_owned())).ok_or_else(problem)
        };
        match self {
            Self::Text { text } | Self::Refusal { refusal: text } => Ok(UserPart::Text { text }),
            Self::ImageUrl { image_url } => {
                inline(&image_url.url, "image/").map(|(media_type, data)| UserPart::Image { media_type, data })
            }
            Self::File { file } => {
                let name = file.filename.unwrap_or_else(|| "attachment.pdf".into());
                inline(&file.file_data, "application/pdf").map(|(_, data)| UserPart::Pdf { name, data })
            }
        }
    }
}
