//! The variables that `huggingface_hub` reads.

use std::path::PathBuf;
use std::time::Duration;

use ureq::Agent;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};

use super::Hub;
use super::client::Client;
use crate::checkpoint::{read_text, user_cache};

const TIMEOUT_SECONDS: u32 = 30;
const FIRST_PAUSE: Duration = Duration::from_millis(500);

impl Hub {
    /// `variable` gives a variable's value, unless it is unset or empty.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let first = |names: &[&str]| names.iter().copied().find_map(&variable);
        let home = first(&["HF_HOME"]).map(expand_user);
        let home = home.unwrap_or_else(|| user_cache(&variable).unwrap_or_default().join("huggingface"));
        let token_file = first(&["HF_TOKEN_PATH"]).map_or_else(|| home.join("token"), expand_user);
        let token = match is_true(first(&["HF_HUB_DISABLE_IMPLICIT_TOKEN"])) {
            true => None,
            false => first(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]).or_else(|| read_text(&token_file).ok()),
        };
        let seconds = first(&["HF_HUB_DOWNLOAD_TIMEOUT"]).and_then(|value| value.parse().ok());
        let endpoint = first(&["HF_ENDPOINT"]).unwrap_or_else(|| "https://huggingface.co".into());
        Self {
            client: Client {
                agent: agent(Duration::from_secs(seconds.unwrap_or(TIMEOUT_SECONDS).into())),
                token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
                first_pause: FIRST_PAUSE,
            },
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            cache: first(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]).map_or_else(|| home.join("hub"), expand_user),
            offline: is_true(first(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])),
        }
    }
}

fn agent(timeout: Duration) -> Agent {
    #[allow(deprecated, reason = "ring only lacks post-quantum key exchange, and builds much faster than aws-lc")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(timeout))
        .timeout_per_read(Some(timeout))
        .http_status_as_error(false)
        .redirect_auth_headers(RedirectAuthHeaders::SameHost);
    config.build().into()
}

fn expand_user(path: String) -> PathBuf {
    let path = PathBuf::from(path);
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(user)) => user.join(rest),
        _ => path,
    }
}

fn is_true(value: Option<String>) -> bool {
    value.is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()))
}
