//! The services that `provider` can name, and what is known about each.

use url::Url;

choice! {
    pub enum Preset {
        Anthropic = "anthropic",
        OpenAi = "openai",
        AzureOpenAi = "azure_openai",
        Google = "google",
        XAi = "xai",
        DeepSeek = "deepseek",
        Venice = "venice",
        OpenRouter = "openrouter",
        Ollama = "ollama",
        Mistral = "mistral",
        Custom = "custom" | "openaicompatible",
        /// A paired remote agent.
        OsaurusAgent = "osaurus_agent",
        /// The apps' sign-in to Codex, which is carried.
        CodexOauth = "codex_oauth",
    }
}

choice! {
    /// A wire format.
    pub enum Api {
        ChatCompletions = "chat_completions",
        Responses = "responses",
        Anthropic = "anthropic",
        Gemini = "gemini",
    }
}

impl Preset {
    pub fn base_url(self) -> Option<&'static str> {
        Some(match self {
            Self::Anthropic => "https://api.anthropic.com/v1",
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Google => "https://generativelanguage.googleapis.com/v1beta",
            Self::XAi => "https://api.x.ai/v1",
            Self::DeepSeek => "https://api.deepseek.com/v1",
            Self::Venice => "https://api.venice.ai/api/v1",
            Self::OpenRouter => "https://openrouter.ai/api/v1",
            Self::Ollama => "http://localhost:11434/v1",
            Self::Mistral => "https://api.mistral.ai/v1",
            Self::AzureOpenAi | Self::Custom | Self::OsaurusAgent | Self::CodexOauth => return None,
        })
    }

    pub fn api(self) -> Api {
        match self {
            Self::Anthropic => Api::Anthropic,
            // Over Chat Completions, their newer models refuse tools unless reasoning is off.
            Self::OpenAi | Self::AzureOpenAi => Api::Responses,
            Self::Google => Api::Gemini,
            _ => Api::ChatCompletions,
        }
    }

    /// The environment variable that usually holds its key.
    pub fn key_variable(self) -> Option<&'static str> {
        Some(match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::OpenAi => "OPENAI_API_KEY",
            Self::AzureOpenAi => "AZURE_OPENAI_API_KEY",
            Self::Google => "GEMINI_API_KEY",
            Self::XAi => "XAI_API_KEY",
            Self::DeepSeek => "DEEPSEEK_API_KEY",
            Self::Venice => "VENICE_API_KEY",
            Self::OpenRouter => "OPENROUTER_API_KEY",
            Self::Mistral => "MISTRAL_API_KEY",
            Self::Ollama | Self::Custom | Self::OsaurusAgent | Self::CodexOauth => return None,
        })
    }

    /// Whether `url` is at the service's own host, where its usual key may go unasked.
    pub fn is_own_host(self, url: &str) -> bool {
        if self == Self::AzureOpenAi {
            return Url::parse(url).is_ok_and(|url| {
                url.scheme() == "https" && url.host_str().is_some_and(|host| host.ends_with(".openai.azure.com"))
            });
        }
        self.base_url().is_some_and(|own| same_origin(own, url))
    }
}

pub(super) fn same_origin(a: &str, b: &str) -> bool {
    a == b || matches!((Url::parse(a), Url::parse(b)), (Ok(a), Ok(b)) if a.origin() == b.origin())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_key_goes_only_to_the_real_host_over_tls() {
        assert!(Preset::OpenAi.is_own_host("https://API.openai.com:443/v2"));
        assert!(Preset::AzureOpenAi.is_own_host("https://acme.openai.azure.com/openai/v1"));
        for url in ["http://api.openai.com/v1", "https://api.openai.com.example.com", "https://api.openai.com@x.test"] {
            assert!(!Preset::OpenAi.is_own_host(url), "{url}");
        }
    }
}
