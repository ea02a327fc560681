//! Who may call.
//!
//! A page in a browser can send requests to loopback. Those from another site carry its `Origin`, and cannot declare a
//! body as JSON without asking first. Those from a name that was rebound to this address carry that name as `Host`.

use std::net::IpAddr;

use hyper::header::{AUTHORIZATION, HOST, HeaderMap, HeaderValue, ORIGIN};
use hyper::http::uri::Authority;
use subtle::ConstantTimeEq;

use super::api::Access;
use crate::problem::{Cause, Result, require};
use crate::{Config, KEY_VARIABLE, READ_KEY_VARIABLE, StartError};

const ANY_ORIGIN: &str = "*";

pub(crate) struct Guard {
    keys: Vec<(String, Access)>,
    hosts: Hosts,
    origins: Vec<String>,
}

enum Hosts {
    /// The server is reached under names that it cannot know, and its key keeps pages out.
    Any,
    /// Health checks call it by its address, which no page can rebind.
    AddressesAnd(Vec<String>),
    LoopbackAnd(Vec<String>),
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

impl Guard {
    /// Refuses settings that would leave the indexes open to others.
    pub fn new(config: &Config) -> Result<Self, StartError> {
        let keys = keys(config)?;
        let address = config.address.ip();
        if keys.is_empty() && !is_loopback(address) {
            return Err(StartError::Refused(format!(
                "others can reach {address}, so it needs a key: set {KEY_VARIABLE} or {READ_KEY_VARIABLE}"
            )));
        }
        if keys.is_empty() && config.allowed_origins.iter().any(|origin| origin == ANY_ORIGIN) {
            return Err(StartError::Refused(format!("allowing every origin needs a key: set {KEY_VARIABLE}")));
        }
        let names: Vec<String> =
            config.allowed_hosts.iter().map(|host| allowed_host(host)).collect::<Result<_, _>>()?;
        let hosts = match names[..] {
            _ if is_loopback(address) => Hosts::LoopbackAnd(names),
            [] => Hosts::Any,
            _ => Hosts::AddressesAnd(names),
        };
        let origins = config.allowed_origins.iter().map(|origin| allowed_origin(origin)).collect::<Result<_, _>>()?;
        Ok(Self { keys, hosts, origins })
    }

    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    pub fn check_host(&self, headers: &HeaderMap) -> Result<()> {
        let host = headers.get(HOST).and_then(|host| host_name(host.to_str().ok()?)).unwrap_or_default();
        let address: Option<IpAddr> = host.trim_matches(['[', ']']).parse().ok();
        let is_allowed = match &self.hosts {
            Hosts::Any => true,
            Hosts::AddressesAnd(names) => address.is_some() || names.contains(&host),
            Hosts::LoopbackAnd(names) => address.is_some_and(is_loopback) || names.contains(&host),
        };
        require!(
            is_allowed || host == "localhost",
            ForeignHost,
            "the server does not answer as {host:?}; its operator can allow that with --allow-host"
        );
        Ok(())
    }

    /// The origin of the page that calls, if one does.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>> {
        let Some(origin) = headers.get(ORIGIN) else { return Ok(None) };
        require!(
            self.origins.iter().any(|allowed| allowed == ANY_ORIGIN || allowed == origin),
            ForeignOrigin,
            "pages from {origin:?} may not call; the server's operator can allow that with --allow-origin"
        );
        Ok(Some(origin.clone()))
    }

    pub fn check_key(&self, headers: &HeaderMap, needed: Access) -> Result<()> {
        if self.keys.is_empty() || needed == Access::Public {
            return Ok(());
        }
        let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, given)) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(Cause::Unauthorized.because("send the key in a header, as `Authorization: Bearer KEY`"));
        };
        let known = self.keys.iter().find(|(key, _)| key.as_bytes().ct_eq(given.trim().as_bytes()).into());
        let (_, granted) = known.ok_or_else(|| Cause::Unauthorized.because("the key is wrong"))?;
        require!(*granted >= needed, ReadOnly, "this key may only read");
        Ok(())
    }
}

fn keys(config: &Config) -> Result<Vec<(String, Access)>, StartError> {
    let mut keys: Vec<(String, Access)> = Vec::new();
    let given = [(&config.key, KEY_VARIABLE, Access::Write), (&config.read_key, READ_KEY_VARIABLE, Access::Read)];
    for (key, variable, access) in given {
        let Some(key) = key.as_deref().map(str::trim) else { continue };
        let problem = match key {
            // An unset secret often arrives so, and must not open the server.
            "" => "is empty; give it a value, or unset it",
            _ if !key.bytes().all(|byte| byte.is_ascii_graphic()) => "must be ASCII without spaces",
            _ if keys.iter().any(|(other, _)| other == key) => "must differ from the key that may write",
            _ => {
                keys.push((key.to_owned(), access));
                continue;
            }
        };
        return Err(StartError::Refused(format!("{variable} {problem}")));
    }
    Ok(keys)
}

/// Without its port, and in lower case.
fn host_name(host: &str) -> Option<String> {
    Some(host.parse::<Authority>().ok()?.host().to_ascii_lowercase())
}

fn allowed_host(host: &str) -> Result<String, StartError> {
    let name = host_name(host).filter(|name| !name.contains('*'));
    name.ok_or_else(|| StartError::Refused(format!("the host {host:?} is not a name such as search.example.com")))
}

/// As a browser sends it.
fn allowed_origin(origin: &str) -> Result<String, StartError> {
    let sent = origin.trim_end_matches('/').to_ascii_lowercase();
    match sent == ANY_ORIGIN || sent.split_once("://").is_some_and(|(_, host)| allowed_host(host).is_ok()) {
        true => Ok(sent),
        false => Err(StartError::Refused(format!("the origin {origin:?} is not one such as https://app.example.com"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A guard binds nothing, so any address can be tried.
    fn guard(address: &str, key: Option<&str>, hosts: &[&str]) -> Result<Guard, StartError> {
        let mut config = Config::new("unused");
        config.address = address.parse().unwrap();
        config.key = key.map(String::from);
        config.allowed_hosts = hosts.iter().map(|host| host.to_string()).collect();
        Guard::new(&config)
    }

    fn answers_as(guard: &Guard, host: &'static str) -> bool {
        guard.check_host(&HeaderMap::from_iter([(HOST, HeaderValue::from_static(host))])).is_ok()
    }

    #[test]
    fn only_loopback_goes_without_a_key() {
        for address in ["127.0.0.1:1", "127.9.9.9:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            assert!(guard(address, None, &[]).is_ok(), "{address}");
        }
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "[::ffff:192.0.2.1]:1"] {
            let refusal = guard(address, None, &[]).err().unwrap().to_string();
            assert!(refusal.contains(KEY_VARIABLE), "{address}: {refusal}");
            assert!(guard(address, Some(" \n"), &[]).is_err(), "{address}");
            assert!(guard(address, Some("key\n"), &[]).is_ok(), "{address}");
        }
    }

    #[test]
    fn hosts_are_matched_whole() {
        let local = guard("127.0.0.1:1", Some("key"), &["Search.example.com"]).unwrap();
        for host in ["localhost", "LOCALHOST:80", "127.0.0.1:8484", "[::1]:8484", "search.example.com:443"] {
            assert!(answers_as(&local, host), "{host}");
        }
        for host in ["", "example.com", "localhost.example.com", "127.0.0.1.example.com", "a.search.example.com"] {
            assert!(!answers_as(&local, host), "{host}");
        }
    }

    #[test]
    fn another_address_answers_as_any_host_unless_some_are_listed() {
        assert!(answers_as(&guard("0.0.0.0:1", Some("key"), &[]).unwrap(), "example.com"));
        let listed = guard("0.0.0.0:1", Some("key"), &["example.org"]).unwrap();
        assert!(answers_as(&listed, "192.0.2.1:8484") && !answers_as(&listed, "example.com"));
    }
}
