//! An HTTP proxy that holds other programs, such as commands and the browser, to the address rules.

use std::convert::Infallible;
use std::error::Error;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http_body_util::Either;
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, Uri, upgrade};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use osaurus_models::Network;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tower_service::Service;
use url::{Position, Url};

use crate::address::{Refusal, Rule};

/// For each address, so that a network that drops IPv6 still gets to the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MOST_CONNECTIONS: usize = 256;

type Reply = Response<Either<Incoming, String>>;
type Cause = Box<dyn Error + Send + Sync>;
/// A client's connection that is about to stop speaking HTTP, and the one to join it to.
type Handover = OnceLock<(upgrade::OnUpgrade, TcpStream)>;

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("this is a proxy, which takes CONNECT and requests for whole http:// URLs")]
    Request,
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("cannot reach the host: {0}")]
    Unreachable(#[from] Cause),
}

#[derive(Clone, Debug)]
pub struct Egress {
    pub rule: Rule,
    /// Names the user's own proxy, through which the allowed requests go on.
    pub network: Network,
}

impl Egress {
    /// Serves until the future is dropped, which closes every connection. A refusal is a 403 that says why.
    pub async fn serve(self, listener: TcpListener) -> Infallible {
        let (egress, mut clients) = (Arc::new(self), JoinSet::new());
        loop {
            tokio::select! {
                client = listener.accept(), if clients.len() < MOST_CONNECTIONS => {
                    match client {
                        Ok((client, _)) => drop(clients.spawn(Arc::clone(&egress).attend(client))),
                        // Usually the process is out of files, which passes.
                        Err(_) => sleep(Duration::from_millis(100)).await,
                    }
                }
                Some(_) = clients.join_next() => {}
            }
        }
    }

    async fn attend(self: Arc<Self>, client: TcpStream) -> Result<(), Cause> {
        let handover = Handover::new();
        let service = service_fn(|request: Request<Incoming>| async {
            let is_tunnel = request.method() == Method::CONNECT;
            let reply = if is_tunnel { self.tunnel(request, &handover).await } else { self.forward(request).await };
            Ok::<_, Infallible>(reply.unwrap_or_else(|failure| failure.reply()))
        });
        let mut server = hyper::server::conn::http1::Builder::new();
        server.half_close(true).serve_connection(TokioIo::new(client), service).with_upgrades().await?;
        if let Some((client, mut host)) = handover.into_inner() {
            tokio::io::copy_bidirectional(&mut TokioIo::new(client.await?), &mut host).await?;
        }
        Ok(())
    }

    async fn tunnel(&self, request: Request<Incoming>, handover: &Handover) -> Result<Reply, Failure> {
        let authority = request.uri().authority().ok_or(Failure::Request)?;
        let url = Url::parse(&format!("https://{authority}")).map_err(|_| Failure::Request)?;
        let addresses = self.rule.resolve(&url, &self.network).await?;
        let host = match self.network.proxy(&url) {
            Some(proxy) => through(&proxy, &url).await?,
            None => connect(&addresses).await?,
        };
        handover.set((upgrade::on(request), host)).map_err(|_| Failure::Request)?;
        Ok(Response::new(Either::Right(String::new())))
    }

    /// Each request is judged and connected by itself, since one client's may be for different hosts.
    async fn forward(&self, mut request: Request<Incoming>) -> Result<Reply, Failure> {
        let url = Url::parse(&request.uri().to_string()).ok().filter(|url| url.scheme() == "http");
        let url = url.ok_or(Failure::Request)?;
        let addresses = self.rule.resolve(&url, &self.network).await?;
        let authority = &url[Position::BeforeHost..Position::AfterPort];
        let mut target = request.uri().path_and_query().map_or("/", |path| path.as_str()).to_owned();
        let headers = request.headers_mut();
        remove_hop_headers(headers);
        headers.insert(header::HOST, HeaderValue::from_str(authority).map_err(|_| Failure::Request)?);
        let host = match self.network.proxy(&url) {
            // Many proxies open tunnels to port 443 alone.
            Some(proxy) if proxy.uri().scheme_str() == Some("http") => {
                headers.extend(proxy.basic_auth().map(|password| (header::PROXY_AUTHORIZATION, password.clone())));
                target = format!("http://{authority}{target}");
                connector().call(proxy.uri().clone()).await.map_err(Cause::from)?.into_inner()
            }
            Some(proxy) => through(&proxy, &url).await?,
            None => connect(&addresses).await?,
        };
        *request.uri_mut() = target.parse().map_err(|_| Failure::Request)?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(host)).await.map_err(Cause::from)?;
        // It ends when the reply has been read or dropped.
        tokio::spawn(connection);
        let mut reply = sender.send_request(request).await.map_err(Cause::from)?;
        remove_hop_headers(reply.headers_mut());
        Ok(reply.map(Either::Left))
    }
}

impl Failure {
    fn reply(&self) -> Reply {
        let mut reply = Response::new(Either::Right(format!("osaurus: {self}\n")));
        *reply.status_mut() = match self {
            Self::Request => StatusCode::BAD_REQUEST,
            Self::Refused(Refusal::Unknown { .. }) | Self::Unreachable(_) => StatusCode::BAD_GATEWAY,
            Self::Refused(_) => StatusCode::FORBIDDEN,
        };
        reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        reply
    }
}

async fn connect(addresses: &[SocketAddr]) -> Result<TcpStream, Cause> {
    let mut last = Cause::from("it has no address");
    for address in addresses {
        match timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => return Ok(stream.set_nodelay(true).map(|()| stream)?),
            Ok(Err(error)) => last = error.into(),
            Err(_) => last = "it does not answer".into(),
        }
    }
    Err(last)
}

/// A connection to the host of `url` by way of the user's proxy, which gets the name since its own rules go by names.
async fn through(proxy: &Intercept, url: &Url) -> Result<TcpStream, Cause> {
    let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let target: Uri = format!("{}://{host}:{port}", url.scheme()).parse()?;
    let stream = match proxy.uri().scheme_str() {
        Some("http") => {
            let password = proxy.basic_auth().map(|password| (header::PROXY_AUTHORIZATION, password.clone()));
            Tunnel::new(proxy.uri().clone(), connector())
                .with_headers(password.into_iter().collect())
                .call(target)
                .await?
        }
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(proxy.uri().clone(), connector());
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            socks.call(target).await?
        }
        _ => return Err("commands and the browser need the proxy to be an http:// or socks5:// one".into()),
    };
    Ok(stream.into_inner())
}

fn connector() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector
}

/// These describe one connection, not the message.
fn remove_hop_headers(headers: &mut HeaderMap) {
    for name in ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade"] {
        headers.remove(name);
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    async fn listen() -> (TcpListener, SocketAddr) {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let address = listener.local_addr().expect("its address");
        (listener, address)
    }

    /// A server that answers each request with the head that it got.
    async fn mirror() -> SocketAddr {
        let (listener, address) = listen().await;
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let head = read_head(&mut client).await;
                let reply = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{head}", head.len());
                client.write_all(reply.as_bytes()).await.expect("a reply");
            }
        });
        address
    }

    /// DNS has no room for so long a label, so its look-up fails without leaving this machine.
    fn unknown_host() -> String {
        format!("{}.invalid", "a".repeat(64))
    }

    async fn read_head(stream: &mut TcpStream) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head.push(stream.read_u8().await.expect("a whole head").into());
        }
        head
    }

    async fn client_of(listed: String, network: Network) -> TcpStream {
        let (listener, address) = listen().await;
        tokio::spawn(Egress { rule: Rule::for_commands([listed]), network }.serve(listener));
        TcpStream::connect(address).await.expect("the proxy")
    }

    async fn ask(client: &mut TcpStream, line: &str) -> String {
        let request = format!("{line} HTTP/1.1\r\nhost: other\r\nproxy-connection: keep-alive\r\n\r\n");
        client.write_all(request.as_bytes()).await.expect("a request");
        read_head(client).await
    }

    #[tokio::test]
    async fn each_request_on_a_connection_is_judged() {
        let (listed, unlisted) = (mirror().await, mirror().await);
        let mut client = client_of(listed.to_string(), Network::default()).await;
        assert!(ask(&mut client, &format!("GET http://{listed}/a?b")).await.starts_with("HTTP/1.1 200"));
        assert_eq!(read_head(&mut client).await, format!("GET /a?b HTTP/1.1\r\nhost: {listed}\r\n\r\n"));
        assert!(ask(&mut client, &format!("GET http://{unlisted}/")).await.starts_with("HTTP/1.1 403"));
    }

    #[tokio::test]
    async fn a_tunnel_leads_only_to_a_listed_host() {
        let (listed, unlisted) = (mirror().await, mirror().await);
        let mut client = client_of(listed.to_string(), Network::default()).await;
        assert!(ask(&mut client, &format!("CONNECT {listed}")).await.starts_with("HTTP/1.1 200"));
        ask(&mut client, "GET /inside").await;
        assert!(read_head(&mut client).await.starts_with("GET /inside HTTP/1.1\r\nhost: other\r\n"));

        let mut client = client_of(listed.to_string(), Network::default()).await;
        assert!(ask(&mut client, &format!("CONNECT {unlisted}")).await.starts_with("HTTP/1.1 403"));
    }

    #[tokio::test]
    async fn the_users_proxy_gets_the_name_and_the_password() {
        let upstream = format!("http://me:pw@{}", mirror().await);
        let network = Network::from_variables(|name| (name == "HTTP_PROXY").then(|| upstream.as_str().into()));
        let host = unknown_host();
        let mut client = client_of(host.clone(), network).await;
        ask(&mut client, &format!("GET http://{host}/a")).await;
        let expected =
            format!("GET http://{host}/a HTTP/1.1\r\nhost: {host}\r\nproxy-authorization: Basic bWU6cHc=\r\n\r\n");
        assert_eq!(read_head(&mut client).await, expected);
    }

    #[tokio::test]
    async fn a_tunnel_goes_on_through_the_users_proxy() {
        let (upstream, address) = listen().await;
        let network = Network::from_variables(|name| (name == "HTTPS_PROXY").then(|| address.to_string().into()));
        let mut client = client_of(unknown_host(), network).await;
        let line = format!("CONNECT {}:443", unknown_host());
        let (answer, asked) = tokio::join!(ask(&mut client, &line), async {
            let (mut stream, _) = upstream.accept().await.expect("a connection");
            let asked = read_head(&mut stream).await;
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.expect("a reply");
            asked
        });
        assert!(asked.starts_with(&line) && answer.starts_with("HTTP/1.1 200"));
    }
}
