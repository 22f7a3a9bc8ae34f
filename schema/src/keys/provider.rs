use ecow::eco_format;
use url::{Position, Url};

use super::prelude::*;
use super::{Api, Preset};
use crate::format::Mistake;
use crate::secret::Destination;
use crate::section::Unique;
use crate::{Kind, host, name};

record! {
    /// A service that runs models.
    pub struct Provider {
        /// Identifies the provider, and starts the names of its models.
        name: Text => mark(Required) format(format::name),
        /// The name that it had before. Models that name it follow.
        renamed_from: Option<Text> => role(WriteOnly) mark(Ours) format(format::name),
        /// A disabled provider serves no model.
        enabled: bool => default(Bool(true)),
        /// Which service it is; `custom` is any OpenAI-compatible server.
        provider: Option<Preset> => mark(Required),
        /// The address that API paths are added to.
        base_url: Option<Text> => default(Resolved("the preset's", preset_url)) format(format::base_url)
            risk(Risk::Changed("changes where prompts are sent")),
        /// The Mac app's spelling of the scheme of `base_url`.
        protocol: Option<Protocol> => role(WriteOnly),
        /// The Mac app's spelling of the host of `base_url`.
        host: Option<Text> => role(WriteOnly) format(format::host_pattern),
        /// The Mac app's spelling of the port of `base_url`.
        port: Option<u32> => role(WriteOnly) range(1, 65535),
        /// The Mac app's spelling of the path of `base_url`.
        base_path: Option<Text> => role(WriteOnly),
        /// The wire format.
        api: Api => default(Derived("the preset's", preset_api)) mark(Ours),
        /// Its API key.
        api_key_ref: Option<SecretRef> => default(Derived("at a preset's own host, its usual variable", usual_key)),
        /// `true` means `api_key_ref: credential:<name>`, asked for at a hidden prompt while it is missing.
        set_api_key: bool => role(WriteOnly),
        /// Headers for every request.
        headers: BTreeMap<Text, Text> => key_format(format::header_name) format(format::line) mark(NoSecrets) mark(Ours),
        /// Headers whose values are secrets.
        secret_header_refs: BTreeMap<Text, SecretRef> => key_format(format::header_name) mark(Ours),
        /// The SHA-256 of the server's certificate, which is then trusted in place of any authority.
        certificate_sha256: Option<Text> => format(sha256) mark(Ours),
        /// Seconds of silence, not of total time, after which a request fails.
        timeout_seconds: u32 => default(Integer(60)) range(1, 600),
        /// Waits for ever instead.
        disable_timeout: bool,
        /// Ids of its models, so that a bare id finds this provider.
        manual_model_ids: Vec<Text> => format(format::line),
        /// Facts about its models, by id.
        models: BTreeMap<Text, ModelFacts> => key_format(format::line) mark(Ours),
        /// Whether the app connects at start.
        auto_connect: Carried,
    }
}

record! {
    pub struct ModelFacts {
        /// The most tokens that one request may hold.
        context_window: Option<u32> => range(1, UNBOUNDED),
        /// US dollars per million input tokens.
        input_usd_per_mtok: Option<f64> => range(0, UNBOUNDED),
        /// US dollars per million output tokens.
        output_usd_per_mtok: Option<f64> => range(0, UNBOUNDED),
    }
}

choice! {
    pub enum Protocol {
        Https = "https",
        Http = "http",
    }
}

fn sha256(text: &str) -> Result<Text, Mistake> {
    // `openssl x509 -fingerprint` writes pairs in upper case, with colons between them.
    let digits = text.trim().replace(':', "").to_ascii_lowercase();
    let is_whole = digits.len() == 64 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_whole.then(|| digits.into()).ok_or(Mistake::new("is not a SHA-256", "write its 64 hexadecimal digits"))
}

fn preset_url(provider: &Map) -> Option<Text> {
    Provider::of(provider).provider()?.base_url().map(Text::from)
}

fn preset_api(provider: &Map) -> Option<Text> {
    let provider = Provider::of(provider);
    let preset = provider.provider()?;
    // Azure's older addresses name a deployment, and have no Responses.
    let is_older =
        preset == Preset::AzureOpenAi && provider.base_url().is_some_and(|url| url.contains("/deployments/"));
    Some(if is_older { Api::ChatCompletions } else { preset.api() }.name().into())
}

fn usual_key(provider: &Map) -> Option<Text> {
    let provider = Provider::of(provider);
    let variable = provider.provider()?.key_variable()?;
    provider.is_at_own_host().then(|| eco_format!("env:{variable}"))
}

impl Provider {
    /// The provider that a preset's name stands for on the command line, where none is declared.
    pub fn undeclared(preset: Preset) -> Self {
        Self(Map::from_iter([("name", preset.name()), ("provider", preset.name())]))
    }

    pub fn at(mut self, base_url: &str) -> Self {
        self.0.insert("base_url", base_url);
        self
    }

    pub fn is_paired(&self) -> bool {
        self.provider() == Some(Preset::OsaurusAgent)
    }

    fn is_secure(&self) -> bool {
        self.base_url().and_then(|url| Url::parse(&url).ok()).is_some_and(|url| url.scheme() == "https")
    }

    fn is_at_own_host(&self) -> bool {
        self.provider().zip(self.base_url()).is_some_and(|(preset, url)| preset.is_own_host(&url))
    }

    /// `base_url` with the parts that the Mac's keys give replaced, if there are any.
    fn url_from_parts(&self) -> Result<Option<Text>, Finding> {
        let (protocol, host, path) = (self.protocol(), self.host(), self.base_path());
        if protocol.is_none() && host.is_none() && path.is_none() && self.port().is_none() {
            return Ok(None);
        }
        let current = self.base_url().and_then(|url| Url::parse(&url).ok());
        let current = current.as_ref();
        let Some(host) = host.as_deref().or(current.and_then(Url::host_str)) else {
            return Err(Finding::incomplete("has no `host`", "add `host`, or write the whole address as `base_url`"));
        };
        let scheme = protocol.map(Protocol::name).or(current.map(Url::scheme)).unwrap_or("https");
        let host_has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let kept_port = current.and_then(Url::port).filter(|_| self.0.get("port").is_none() && !host_has_port);
        let port = self.port().or(kept_port.map(u32::from)).map(|port| format!(":{port}")).unwrap_or_default();
        let path = path.as_deref().or(current.map(|url| &url[Position::BeforePath..])).unwrap_or("v1");
        let url = Url::parse(&format!("{scheme}://{host}{port}/{}", path.trim().trim_start_matches('/')));
        match url.ok().and_then(|url| format::base_url(url.as_str()).ok()) {
            Some(url) => Ok(Some(url)),
            None => Err(Finding::invalid(&["host"], "has parts that make no address", "write it as `base_url`")),
        }
    }
}

impl Rules for Provider {
    fn settle(&self) -> Result<Option<Map>, Finding> {
        let mut settled = self.0.clone();
        let mut imply = |at: &'static [&'static str], value: Text, by: &str| match self.0.at(at) {
            Some(stated) if stated.span.is_stated() && stated.as_text().is_some_and(|stated| *stated != value) => {
                Err(Finding::invalid(at, format!("has `{}` and {by} that disagree", at[0]), "keep one of them"))
            }
            _ => {
                settled.insert(at[0], Kind::Text(value));
                Ok(())
            }
        };
        if let Some(url) = self.url_from_parts()? {
            imply(&["base_url"], url, "a `host`, `port` or `base_path`")?;
        }
        if self.set_api_key() {
            imply(&["api_key_ref"], eco_format!("credential:{}", self.name()), "`set_api_key`")?;
        }
        Ok(Some(settled))
    }

    fn check(&self) -> Vec<Finding> {
        if self.provider() == Some(Preset::Custom) && self.base_url().is_none() {
            return vec![Finding::incomplete("has no `base_url`", "add one, as in `http://localhost:8080/v1`")];
        }
        if self.certificate_sha256().is_some() && !self.is_secure() {
            let help = "write `base_url` with https://";
            return vec![Finding::invalid(
                &["certificate_sha256"],
                "pins a certificate, but has no HTTPS address",
                help,
            )];
        }
        Vec::new()
    }

    fn unique(&self) -> Option<Unique> {
        let help = "in a model, `-` stands for a space, so rename one of them";
        Some(Unique { value: name::slug(&self.name()), what: "name in models", help })
    }

    fn risk(&self, before: Option<&Map>) -> Option<String> {
        let before = before.map(Self::of);
        if self.is_paired() && !before.as_ref().is_some_and(Self::is_paired) {
            return Some("pairs a remote agent".into());
        }
        (before?.certificate_sha256() != self.certificate_sha256()).then(|| "changes which server is trusted".into())
    }

    fn needs(&self) -> Vec<Need> {
        let another = "point its agents at another provider";
        let pair = "get a link from `osaurus agent share` on the other machine, and run `osaurus agent pair LINK`";
        vec![match self.provider() {
            Some(Preset::CodexOauth) => Need::new("only the desktop apps can sign in to Codex", another),
            Some(Preset::OsaurusAgent) if self.base_url().is_none() || self.api_key_ref().is_none() => {
                Need::new("it is not paired on this machine", pair)
            }
            Some(Preset::OsaurusAgent)
                if !self.is_secure() && !self.base_url().is_some_and(|url| host::is_loopback(&url)) =>
            {
                Need::new("it would be reached in clear text", pair)
            }
            Some(Preset::AzureOpenAi) if self.base_url().is_none() => {
                Need::new("it has no address", "set `base_url` to https://RESOURCE.openai.azure.com/openai/v1")
            }
            _ => return Vec::new(),
        }]
    }

    fn destination(&self) -> Destination {
        Destination::url(self.base_url().unwrap_or_default(), self.is_at_own_host())
    }

    fn is_carried(&self) -> bool {
        self.provider() == Some(Preset::CodexOauth)
    }
}
