//! The address rules: which hosts may be reached on an agent's behalf, and at which addresses.

use std::io;
use std::net::SocketAddr;

use osaurus_models::Network;
use osaurus_schema::host;
use url::{Host, Url};

/// Why a URL is not opened.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}: URLs cannot be opened, only http and https")]
    Scheme(String),
    #[error("{host} is on this machine or a private network, and `{key}` does not list it")]
    Private { host: String, key: &'static str },
    #[error("`{key}` does not list {host}")]
    Unlisted { host: String, key: &'static str },
    #[error("cannot find the host {host}: {cause}")]
    Unknown { host: String, cause: io::Error },
}

/// The hosts that may be reached. One that is listed may be private; no other may.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    listed: Vec<Listed>,
    allows_any_public: bool,
    /// The key that holds the list.
    key: &'static str,
}

impl Rule {
    /// Any public host, and `web.allow_private_hosts`.
    pub fn for_web(allow_private_hosts: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { listed: Listed::all(allow_private_hosts), allows_any_public: true, key: "web.allow_private_hosts" }
    }

    /// Only `sandbox.allowed_domains`, or any public host if there are none.
    pub(crate) fn for_commands(allowed_domains: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut domains = allowed_domains.into_iter().peekable();
        Self {
            allows_any_public: domains.peek().is_none(),
            listed: Listed::all(domains),
            key: "sandbox.allowed_domains",
        }
    }

    /// Looks up the host of `url`, and judges all of its addresses. Connect to these alone: a second look-up may differ.
    ///
    /// There are none if the host is unknown here and `network` has a proxy for it, since many networks leave DNS to that.
    pub async fn resolve(&self, url: &Url, network: &Network) -> Result<Vec<SocketAddr>, Refusal> {
        let (host, port) = self.check(url, &[])?;
        let found = match host {
            Host::Ipv4(address) => Ok(vec![(address, port).into()]),
            Host::Ipv6(address) => Ok(vec![(address, port).into()]),
            Host::Domain(name) => tokio::net::lookup_host((name, port)).await.map(Iterator::collect),
        };
        match found {
            Ok(addresses) => self.check(url, &addresses).map(|_| addresses),
            Err(_) if network.proxy(url).is_some() => Ok(Vec::new()),
            Err(cause) => Err(Refusal::Unknown { host: host.to_string(), cause }),
        }
    }

    /// The pure check. A `Url` has already turned decimal, octal and other spellings of an address into the usual one.
    fn check<'u>(&self, url: &'u Url, addresses: &[SocketAddr]) -> Result<(Host<&'u str>, u16), Refusal> {
        let ("http" | "https", Some(host), Some(port)) = (url.scheme(), url.host(), url.port_or_known_default()) else {
            return Err(Refusal::Scheme(url.scheme().into()));
        };
        let (name, key) = (host.to_string(), self.key);
        if self.listed.iter().any(|listed| listed.covers(&name, port)) {
            Ok((host, port))
        } else if host::looks_private(&name) || addresses.iter().any(|address| host::is_private(address.ip())) {
            Err(Refusal::Private { host: format!("{name}:{port}"), key })
        } else if self.allows_any_public {
            Ok((host, port))
        } else {
            Err(Refusal::Unlisted { host: format!("{name}:{port}"), key })
        }
    }
}

/// One entry of a list, spelled as a `Url` spells its host.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Listed {
    pattern: String,
    /// `None` is every port.
    port: Option<u16>,
}

impl Listed {
    fn all(entries: impl IntoIterator<Item: AsRef<str>>) -> Vec<Self> {
        entries.into_iter().filter_map(|entry| Self::parse(entry.as_ref())).collect()
    }

    fn parse(entry: &str) -> Option<Self> {
        let (host, port) = match entry.rsplit_once(':') {
            Some((host, port)) if !entry.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (entry, None),
        };
        let (wildcard, host) = host.strip_prefix("*.").map_or(("", host), |parent| ("*.", parent));
        Some(Self { pattern: format!("{wildcard}{}", Host::parse(host.trim_end_matches('.')).ok()?), port })
    }

    fn covers(&self, host: &str, port: u16) -> bool {
        self.port.is_none_or(|listed| listed == port) && host::covers(&self.pattern, host.trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTHING: [&str; 0] = [];

    fn allows(rule: &Rule, host: &str) -> bool {
        rule.check(&format!("http://{host}/").parse().expect(host), &[]).is_ok()
    }

    #[test]
    fn private_hosts_are_refused_in_every_spelling() {
        let table = [
            ("loopback", "127.0.0.1 127.255.255.254 127.1 127.0.0.1. [::1] [0:0:0:0:0:0:0:1] 0.0.0.0 0 [::]"),
            ("decimal", "2130706433 3232235777 2852039166"),
            ("octal and hex", "0177.0.0.1 017700000001 012.0.0.1 0x7f.1 0x7F000001 0xa9.0376.43518"),
            ("disguised", "%31%32%37.0.0.1 １２７。０。０。１ example.com@127.0.0.1"),
            ("private", "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 [fc00::1] [fdff::1] [fec0::1]"),
            ("link-local", "169.254.0.1 169.254.169.254 [fe80::1] [febf::1]"),
            ("mapped", "[::ffff:127.0.0.1] [::ffff:7f00:1] [::ffff:10.0.0.1] [::127.0.0.1] [::ffff:0:10.0.0.1]"),
            ("tunnelled", "[64:ff9b::10.0.0.1] [64:ff9b:1::1] [2002:7f00:1::] [2001:0:4136:e378::1]"),
            ("special", "192.0.0.1 198.19.0.1 203.0.113.1 224.0.0.1 255.255.255.255 [ff02::1] [2001:db8::1]"),
            ("named", "localhost LOCALHOST. app.localhost printer.local db.internal. intranet"),
        ];
        for (kind, hosts) in table {
            hosts.split(' ').for_each(|host| assert!(!allows(&Rule::for_web(NOTHING), host), "{kind}: {host}"));
        }
    }

    #[test]
    fn their_public_neighbours_are_not() {
        let hosts = "example.com localhost.example.com 11.0.0.1 172.15.255.255 172.32.0.0 100.128.0.0 134744072 \
                     010.8.8.8 223.255.255.255 [2606:4700::1] [::ffff:8.8.8.8] [64:ff9b::8.8.8.8] [2002:808:808::]";
        hosts.split(' ').for_each(|host| assert!(allows(&Rule::for_web(NOTHING), host), "{host}"));
    }

    #[test]
    fn one_private_address_among_a_names_refuses_it() {
        let url = "https://wiki.example.com".parse().expect("a URL");
        let addresses = [([8, 8, 8, 8], 443).into(), ([10, 0, 0, 1], 443).into()];
        assert!(Rule::for_web(NOTHING).check(&url, &addresses[..1]).is_ok());
        assert!(matches!(Rule::for_web(NOTHING).check(&url, &addresses), Err(Refusal::Private { .. })));
        assert!(Rule::for_web(["*.example.com"]).check(&url, &addresses).is_ok());
    }

    #[test]
    fn an_entry_allows_its_host_on_its_port() {
        let rule = Rule::for_web(["127.0.0.1:80", "[::1]", "[fd00::1]:8080", "*.internal"]);
        for host in ["127.0.0.1", "127.1:80", "[::1]:9", "[fd00:0::1]:8080", "db.internal.:5"] {
            assert!(allows(&rule, host), "{host}");
        }
        for host in ["127.0.0.1:81", "127.0.0.2", "localhost", "[fd00::1]", "internal"] {
            assert!(!allows(&rule, host), "{host}");
        }
    }

    #[test]
    fn commands_with_a_list_reach_nothing_else() {
        let rule = Rule::for_commands(["*.example.com", "localhost:3000"]);
        assert!(allows(&rule, "a.example.com") && allows(&rule, "localhost:3000"));
        assert!(!allows(&rule, "example.com") && !allows(&rule, "8.8.8.8") && !allows(&rule, "localhost"));
        assert!(allows(&Rule::for_commands(NOTHING), "example.org"));
    }
}
