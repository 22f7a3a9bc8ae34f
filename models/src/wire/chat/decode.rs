//! Reads a Chat Completions reply.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::calls::{Calls, Fragment};
use crate::error::Failure;
use crate::http::stream_error;
use crate::wire::json::{Str, count, filled, find_count, sparse};
use crate::wire::{Decoder, Draft, Flow};
use crate::{AssistantPart, Content, Error, Stop, Usage};

#[derive(Default)]
pub(in crate::wire) struct ChatDecoder {
    calls: Calls,
    /// The field that the reasoning came in, and is to go back in.
    reasoning_field: Option<&'static str>,
    /// OpenRouter's signed or encrypted reasoning.
    reasoning_details: Vec<Value>,
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Piece<'a>>,
    #[serde(borrow)]
    message: Option<Piece<'a>>,
    #[serde(borrow)]
    finish_reason: Option<Str<'a>>,
    error: Option<Value>,
}

/// A message, or as much of one as a chunk holds.
#[derive(Deserialize)]
struct Piece<'a> {
    /// A string or, from Mistral's reasoning models, a list of blocks.
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    reasoning_content: Option<Str<'a>>,
    #[serde(borrow)]
    reasoning: Option<Str<'a>>,
    reasoning_details: Option<Vec<Value>>,
    #[serde(borrow)]
    refusal: Option<Str<'a>>,
    #[serde(borrow)]
    tool_calls: Option<Vec<Fragment<'a>>>,
}

#[derive(Deserialize)]
struct Block {
    #[serde(default)]
    text: String,
    #[serde(default)]
    thinking: Vec<Block>,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, data: &str, draft: &mut Draft<'_, '_>) -> Result<Flow, Failure> {
        if data.trim_ascii() == "[DONE]" {
            draft.stop.get_or_insert(Stop::Complete);
            return Ok(Flow::Done);
        }
        self.chunk(serde_json::from_str(data)?, draft)?;
        Ok(Flow::More)
    }

    fn whole(&mut self, body: &str, draft: &mut Draft<'_, '_>) -> Result<(), Failure> {
        let chunk: Chunk<'_> = serde_json::from_str(body)?;
        if chunk.error.is_none() && chunk.choices.as_ref().is_none_or(Vec::is_empty) {
            return Err(Failure::lasting(Error::Malformed, "it has no choices"));
        }
        self.chunk(chunk, draft)?;
        draft.stop.get_or_insert(Stop::Complete);
        Ok(())
    }

    fn end(self: Box<Self>, draft: &mut Draft<'_, '_>) {
        let opaque = sparse(json!({"field": self.reasoning_field, "details": self.reasoning_details}));
        if let Some(first) = draft.parts.iter_mut().find(|part| part.as_reasoning().is_some()) {
            first.opaque = opaque;
        } else if !self.reasoning_details.is_empty() {
            draft.parts.insert(0, AssistantPart { content: Content::Reasoning { text: String::new() }, opaque });
        }
        draft.parts.extend(self.calls.into_parts());
    }
}

impl ChatDecoder {
    fn chunk(&mut self, chunk: Chunk<'_>, draft: &mut Draft<'_, '_>) -> Result<(), Failure> {
        let mut choice = chunk.choices.into_iter().flatten().next();
        if let Some(error) = chunk.error.or_else(|| choice.as_mut()?.error.take()) {
            return Err(stream_error(&error));
        }
        draft.usage = chunk.usage.as_ref().and_then(usage).or(draft.usage);
        let Some(choice) = choice else { return Ok(()) };
        if let Some(delta) = choice.delta {
            self.piece(delta, draft)?;
        } else if let Some(mut message) = choice.message {
            // These calls are whole, however they are numbered.
            for (index, call) in (0..).zip(message.tool_calls.iter_mut().flatten()) {
                call.index = Some(index);
            }
            self.piece(message, draft)?;
        }
        if let Some(reason) = filled(choice.finish_reason.as_ref())
            && draft.stop.as_ref().is_none_or(|stop| *stop == Stop::Complete)
        {
            draft.stop = Some(stop(reason)?);
        }
        Ok(())
    }

    fn piece(&mut self, piece: Piece<'_>, draft: &mut Draft<'_, '_>) -> Result<(), Failure> {
        // A server that sends both sends the same text twice.
        if let Some(text) = filled(piece.reasoning_content.as_ref()) {
            self.reason("reasoning_content", text, draft);
        } else if let Some(text) = filled(piece.reasoning.as_ref()) {
            self.reason("reasoning", text, draft);
        }
        for detail in piece.reasoning_details.into_iter().flatten() {
            self.add_detail(detail);
        }
        match piece.content.map(RawValue::get) {
            Some(blocks) if blocks.starts_with('[') => {
                for block in serde_json::from_str::<Vec<Block>>(blocks)? {
                    block.thinking.iter().for_each(|thought| self.reason("content", &thought.text, draft));
                    draft.text(&block.text);
                }
            }
            Some(text) => draft.text(&serde_json::from_str::<Str<'_>>(text)?),
            None => {}
        }
        draft.refusal.push_str(piece.refusal.as_deref().unwrap_or_default());
        piece.tool_calls.into_iter().flatten().try_for_each(|fragment| self.calls.add(fragment))
    }

    fn reason(&mut self, field: &'static str, text: &str, draft: &mut Draft<'_, '_>) {
        self.reasoning_field = Some(field);
        draft.reasoning(text);
    }

    /// Joins the pieces of a streamed block, since its signature covers the whole.
    fn add_detail(&mut self, detail: Value) {
        let continues = |last: &&mut Value| {
            let signed = last["signature"].as_str().is_some_and(|signature| !signature.is_empty());
            !signed && last["type"] == detail["type"] && last["index"] == detail["index"] && last["data"].is_null()
        };
        let last = self.reasoning_details.last_mut().filter(continues);
        match (last, detail) {
            (Some(Value::Object(last)), Value::Object(fields)) => {
                for (key, value) in fields {
                    let is_prose = key == "text" || key == "summary";
                    match (last.entry(key).or_insert(Value::Null), value) {
                        (Value::String(text), Value::String(more)) if is_prose => text.push_str(&more),
                        (_, Value::Null) => {}
                        (known, value) => *known = value,
                    }
                }
            }
            (_, detail) => self.reasoning_details.push(detail),
        }
    }
}

fn stop(reason: &str) -> Result<Stop, Failure> {
    match reason {
        "length" | "model_length" | "max_tokens" => Ok(Stop::TokenLimit),
        "content_filter" => Ok(Stop::filtered()),
        "error" | "abort" | "aborted" | "insufficient_system_resource" => Err(Failure::gave_up(reason)),
        // Servers have many words for a normal end.
        _ => Ok(Stop::Complete),
    }
}

fn usage(json: &Value) -> Option<Usage> {
    let input_tokens = json["prompt_tokens"].as_u64()?;
    let cached = find_count(json, &["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens"]);
    let written = ["/prompt_tokens_details/cache_write_tokens", "/prompt_tokens_details/cache_creation_input_tokens"];
    let written = find_count(json, &written);
    Some(Usage {
        input_tokens,
        // xAI and Google count reasoning in the total only.
        output_tokens: count(json, "/completion_tokens").max(count(json, "/total_tokens").saturating_sub(input_tokens)),
        cached_input_tokens: cached.unwrap_or_default(),
        cache_write_tokens: written.unwrap_or_default(),
        reasoning_tokens: count(json, "/completion_tokens_details/reasoning_tokens"),
    })
}
