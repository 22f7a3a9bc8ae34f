//! From what a server says to what a model or a person reads.

use osaurus_models::UserPart;
use rmcp::model::{ContentBlock, ResourceContents};
use serde_json::Value;

use super::{Answer, Definition};
use crate::Output;

/// What every provider that takes images takes: these types, in up to 5 MB of Base64.
const IMAGE_TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp"];
const LARGEST_IMAGE: usize = 5_000_000;

/// Whether the server says that the tool changes nothing.
pub fn is_read_only(tool: &Definition) -> bool {
    tool.annotations.as_ref().and_then(|annotations| annotations.read_only_hint) == Some(true)
}

/// An answer as text and images. What is neither is named, so that nothing goes missing in silence.
pub fn output(answer: Answer) -> Output {
    let mut images = Vec::new();
    let mut binary = |name: &str, media_type: String, data: String| {
        let note = format!("{name}: {media_type}, {} bytes", data.trim_end_matches('=').len() * 3 / 4);
        if IMAGE_TYPES.contains(&media_type.as_str()) {
            if data.len() > LARGEST_IMAGE {
                return format!("[{note}, which is too large to show]");
            }
            images.push(UserPart::Image { media_type, data });
        }
        format!("[{note}]")
    };
    let as_text = |block| match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(image) => binary("image", image.mime_type, image.data),
        ContentBlock::Audio(audio) => binary("audio", audio.mime_type, audio.data),
        ContentBlock::ResourceLink(link) => {
            format!("[link to {}: {}] {}", link.name, link.uri, link.description.unwrap_or_default()).trim_end().into()
        }
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                binary(&uri, mime_type.unwrap_or_else(|| "application/octet-stream".into()), blob)
            }
            _ => "[a resource of an unknown kind]".into(),
        },
        _ => "[content of an unknown kind]".into(),
    };
    let mut texts: Vec<String> = answer.content.into_iter().map(as_text).collect();
    let unsaid = answer.structured_content.filter(|value| !texts.iter().any(|text| says(text, value)));
    texts.extend(unsaid.map(|value| value.to_string()));
    Output { text: if texts.is_empty() { "[no output]".into() } else { texts.join("\n") }, images }
}

/// Servers repeat a structured result as text for older clients, and wrap one that is not an object in a single key.
fn says(text: &str, structured: &Value) -> bool {
    let parsed = serde_json::from_str::<Value>(text).ok();
    let wrapped = structured.as_object().filter(|members| members.len() == 1).and_then(|it| it.values().next());
    [structured].into_iter().chain(wrapped).any(|value| parsed.as_ref() == Some(value) || value == text)
}
