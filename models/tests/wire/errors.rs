use std::time::Duration;

use osaurus_models::Api::ChatCompletions;
use osaurus_models::{Endpoint, Error};
use serde_json::json;

use crate::server::{Answer, Server};
use crate::support::{ask, client, ok, play, request};

#[tokio::test]
async fn providers_errors_are_told_apart() {
    let says = |message: &str| json!({"error": {"message": message}});
    let coded = |code: &str| json!({"error": {"message": "no", "code": code}});
    let daily = json!({"error": {"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]}});
    for (status, body, variant) in [
        (401, says("Invalid API Key"), "Unauthorized"),
        (400, json!([says("API key not valid. Please pass a valid API key.")]), "Unauthorized"),
        (404, coded("model_not_found"), "UnknownModel"),
        (404, coded("DeploymentNotFound"), "UnknownModel"),
        (404, says("model 'x' not found"), "UnknownModel"),
        (404, says("model: claude-x"), "UnknownModel"),
        (404, says("File Not Found"), "Status"),
        (400, coded("context_length_exceeded"), "ContextOverflow"),
        (400, says("prompt is too long: 9 tokens > 8 maximum"), "ContextOverflow"),
        (400, says("The input token count (9) exceeds the maximum number of tokens allowed (8)."), "ContextOverflow"),
        (400, says("request (9 tokens) exceeds the available context size (8 tokens)"), "ContextOverflow"),
        (400, json!({"error": "library/x does not support tools"}), "ToolsNotSupported"),
        (404, says("No endpoints found that support tool use."), "ToolsNotSupported"),
        (429, says("slow down"), "RateLimited"),
        (429, coded("insufficient_quota"), "Quota"),
        (429, daily, "Quota"),
        (402, says("pay"), "Quota"),
        (402, json!({"error": {"metadata": {"limit_source": "openrouter_in_flight_budget"}}}), "RateLimited"),
        (403, json!({"error": {"metadata": {"reasons": ["violence"]}}}), "Status"),
        (400, json!({"error": "Invalid", "issues": [{"message": "tools is not supported"}]}), "ToolsNotSupported"),
        (403, json!({"error": "Your team has either used all available credits or reached its limit."}), "Quota"),
        (400, says("You have reached your specified workspace API usage limits."), "Quota"),
        (400, json!({"error": "Model not found: grok-x"}), "UnknownModel"),
        (400, says("The decoder prompt (length 9) is longer than the maximum model length of 8."), "ContextOverflow"),
        (400, says("tokens to keep from the initial prompt is greater than the context length"), "ContextOverflow"),
        (400, says("Your request exceeded model token limit: 8 (requested: 9)"), "ContextOverflow"),
    ] {
        let (result, _) = play(ChatCompletions, Answer::body(status, &body).header("x-should-retry", "false")).await;
        assert!(format!("{result:?}").starts_with(&format!("Err({variant}(")), "{body}: {result:?}");
    }
}

#[tokio::test]
async fn an_error_says_what_where_and_what_to_try() {
    let server = Server::start([Answer::body(404, "<html>a long page</html>")]);
    let error = ask(&client(), &server.endpoint(ChatCompletions), request()).await.0.unwrap_err();
    let expected = format!("provider `test` at {}/v1 answered with an error (HTTP 404): Not Found", server.url);
    assert_eq!(error.to_string(), expected);
    assert!(error.hint().contains("`base_url`"));
}

#[tokio::test]
async fn a_servers_words_are_one_short_harmless_line() {
    let (result, _) = play(ChatCompletions, Answer::body(400, format!("a\n\x1b[2J{}", "é".repeat(100_000)))).await;
    let text = result.unwrap_err().to_string();
    assert!(text.contains(": a [2Jé") && text.chars().count() < 800, "{text}");
}

#[tokio::test]
async fn no_secret_is_repeated() {
    let secrets = ["sk-key", "header/token", "header%2Ftoken", "query-key", "pass word", "bWU6cGFzcyB3b3Jk"];
    let echo = json!({"error": {"message": secrets.join(" and ")}});
    for answer in [Answer::body(401, &echo), Answer::body(200, json!({"choices": secrets.join(" and ")}))] {
        let server = Server::start([answer]);
        let endpoint = Endpoint {
            base_url: server.url.replace("//", "//me:pass%20word@") + "/sk-key?key=query-key",
            api_key: Some("sk-key\n".into()),
            headers: vec![("x-auth".into(), "Token header/token".into())],
            ..server.endpoint(ChatCompletions)
        };
        let client = client();
        let error = ask(&client, &endpoint, request()).await.0.unwrap_err();
        let printed = format!("{error} {error:?} {endpoint:?} {client:?}");
        assert!(printed.contains("[REDACTED] and"), "{printed}");
        assert!(secrets.iter().all(|secret| !printed.contains(secret)), "{printed}");
    }
}

#[tokio::test]
async fn bad_settings_fail_before_any_request() {
    let server = Server::start([]);
    let good = server.endpoint(ChatCompletions);
    for endpoint in [
        Endpoint { base_url: "no scheme?key=hidden".into(), ..good.clone() },
        Endpoint { api_key: Some("hidden\nhidden".into()), ..good.clone() },
        Endpoint { headers: vec![("bad name".into(), "hidden".into())], ..good.clone() },
    ] {
        let error = ask(&client(), &endpoint, request()).await.0.unwrap_err();
        assert!(matches!(error, Error::Settings(_)) && !error.to_string().contains("hidden"), "{error}");
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn the_servers_wait_is_honoured_in_every_spelling() {
    let google = json!({"error": {"details": [{"retryDelay": "0.01s"}]}});
    for (answer, milliseconds) in [
        (Answer::body(429, "busy").header("retry-after", "0.02"), 20),
        (Answer::body(529, "busy").header("retry-after-ms", "30").header("retry-after", "1"), 30),
        (Answer::body(503, "busy").header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), 0),
        (Answer::body(429, google), 10),
    ] {
        let (result, heard) = ask(&client(), &Server::start([answer, ok()]).endpoint(ChatCompletions), request()).await;
        assert_eq!(result.unwrap().message.text(), "ok");
        assert_eq!(heard.retries, [(1, Duration::from_millis(milliseconds))]);
    }
}

#[tokio::test]
async fn a_stream_that_fails_before_any_text_is_retried_after_a_backoff() {
    let overloaded = Answer::events([json!({"error": {"code": 503, "message": "busy"}})]);
    let (result, heard) = ask(&client(), &Server::start([overloaded, ok()]).endpoint(ChatCompletions), request()).await;
    assert_eq!((&*result.unwrap().message.text(), &*heard.text), ("ok", "ok"));
    assert!(matches!(heard.retries[..], [(1, delay)] if (375..=500).contains(&delay.as_millis())));
}

#[tokio::test]
async fn retries_are_bounded_and_only_for_passing_trouble() {
    for (status, wait, requests) in [(500, "0", 4), (429, "3600", 1), (400, "0", 1), (401, "0", 1)] {
        let server = Server::start(vec![Answer::body(status, "no").header("retry-after", wait); 9]);
        assert!(ask(&client(), &server.endpoint(ChatCompletions), request()).await.0.is_err());
        assert_eq!(server.requests().len(), requests, "{status}");
    }
}
