//! A URL's bytes, with the address rules applied at each redirect.

use std::io::Read;

use flate2::read::{MultiGzDecoder, ZlibDecoder};
use osaurus_models::{Network, NetworkError, transport_cause};
use reqwest::header::{self, HeaderName};
use reqwest::{Response, StatusCode};
use url::Url;

use crate::address::{Refusal, Rule};

const MOST_BYTES: usize = 10 << 20;
const MOST_REDIRECTS: usize = 10;
const ACCEPTED: &str = "text/markdown, text/html;q=0.9, */*;q=0.8";

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Settings(#[from] NetworkError),
    #[error("the connection failed: {0}")]
    Connection(String),
    #[error("the server answered {0}")]
    Status(StatusCode),
    #[error("it redirects more than {MOST_REDIRECTS} times")]
    Redirects,
    #[error("it is larger than {} MiB", MOST_BYTES >> 20)]
    TooLarge,
    #[error("its compression is damaged, or of an unknown kind")]
    Compression,
}

/// Keeps the innermost cause, which is the one that helps, and holds no URL.
impl From<reqwest::Error> for DownloadError {
    fn from(error: reqwest::Error) -> Self {
        Self::Connection(transport_cause(&error.without_url()))
    }
}

pub(super) struct Download {
    pub(super) url: Url,
    pub(super) content_type: String,
    pub(super) bytes: Vec<u8>,
}

pub(super) async fn download(mut url: Url, rule: &Rule, network: &Network) -> Result<Download, DownloadError> {
    for _ in 0..=MOST_REDIRECTS {
        let client = network.pinned(&url, &rule.resolve(&url, network).await?)?;
        let request = client.get(url.clone()).header(header::ACCEPT, ACCEPTED).header(header::ACCEPT_ENCODING, "gzip");
        let response = request.send().await?;
        let status = response.status();
        match text_of(&response, header::LOCATION).and_then(|location| url.join(&location).ok()) {
            Some(next) if status.is_redirection() => url = next,
            _ if status.is_success() => {
                let content_type = text_of(&response, header::CONTENT_TYPE).unwrap_or_default();
                return Ok(Download { url, content_type, bytes: body(response).await? });
            }
            _ => return Err(DownloadError::Status(status)),
        }
    }
    Err(DownloadError::Redirects)
}

/// The size limit holds both before and after decompression.
pub(super) async fn body(mut response: Response) -> Result<Vec<u8>, DownloadError> {
    let mut sent = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if sent.len() + chunk.len() > MOST_BYTES {
            return Err(DownloadError::TooLarge);
        }
        sent.extend_from_slice(&chunk);
    }
    let decoder: Box<dyn Read> =
        match text_of(&response, header::CONTENT_ENCODING).unwrap_or_default().to_lowercase().as_str() {
            "" | "identity" => return Ok(sent),
            "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(sent.as_slice())),
            "deflate" => Box::new(ZlibDecoder::new(sent.as_slice())),
            _ => return Err(DownloadError::Compression),
        };
    let mut bytes = Vec::new();
    decoder.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|_| DownloadError::Compression)?;
    if bytes.len() > MOST_BYTES { Err(DownloadError::TooLarge) } else { Ok(bytes) }
}

fn text_of(response: &Response, name: HeaderName) -> Option<String> {
    response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into())
}
