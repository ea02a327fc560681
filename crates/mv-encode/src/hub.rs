//! Downloads from the Hugging Face hub into the cache that Python's `huggingface_hub` uses.
//!
//! The README says why this is not the `hf-hub` crate.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use tempfile::NamedTempFile;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, RequestBuilder};

use crate::checkpoint::{Download, Progress, is_plain_name, read_text};
use crate::{Error, Result};

#[cfg(test)]
mod tests;

pub(crate) struct Hub {
    agent: Agent,
    endpoint: String,
    cache: PathBuf,
    token: Option<String>,
    offline: bool,
}

/// One commit of one model.
pub(crate) struct Snapshot {
    hub: Hub,
    repo: String,
    commit: String,
}

impl Hub {
    pub fn from_env() -> Self {
        Self::from_variables(|name| env::var(name).ok().filter(|value| !value.is_empty()))
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let user = env::home_dir().unwrap_or_default();
        let path = |name| {
            let path = PathBuf::from(variable(name)?);
            Some(path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| user.join(rest)))
        };
        let home = path("HF_HOME")
            .unwrap_or_else(|| path("XDG_CACHE_HOME").unwrap_or_else(|| user.join(".cache")).join("huggingface"));
        let token = variable("HF_TOKEN")
            .or_else(|| read_text(&path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token"))).ok());
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|value| value.parse::<u32>().ok()).unwrap_or(30);
        let timeout = Some(Duration::from_secs(seconds.into()));
        #[allow(deprecated, reason = "ring only lacks post-quantum key exchange, and builds much faster than aws-lc")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost);
        Self {
            agent: config.build().into(),
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache: path("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str())),
        }
    }

    /// Resolves `owner/name` or `owner/name@revision`. A cached revision is never refreshed, so that the same name
    /// keeps giving the same vectors, and gives them without a network.
    pub fn snapshot(self, name: &str) -> Result<Snapshot> {
        let (repo, revision) = name.split_once('@').unwrap_or((name, "main"));
        if !repo.split_once('/').is_some_and(|(owner, model)| [owner, model, revision].into_iter().all(is_plain_name)) {
            return Err(Error::NotFound(format!("{name} is neither a folder nor a hub name of the form owner/model")));
        }
        let pointer = self.folder(repo).join("refs").join(revision);
        let commit = if is_commit(revision) {
            revision.to_owned()
        } else if let Some(commit) = read_text(&pointer).ok().filter(|commit| is_commit(commit)) {
            commit
        } else {
            let commit = self.ask_for_commit(repo, revision)?;
            write_atomically(&pointer, |file| file.write_all(commit.as_bytes()).map_err(|e| Error::file(&pointer, e)))?;
            commit
        };
        Ok(Snapshot { hub: self, repo: repo.to_owned(), commit })
    }

    fn ask_for_commit(&self, repo: &str, revision: &str) -> Result<String> {
        if self.offline {
            return Err(Error::NotFound(format!("{repo} is not a folder, is not cached, and HF_HUB_OFFLINE is set")));
        }
        let url = self.url(repo, revision, "config.json");
        // The commit is in a header of the first answer, which is usually a redirect.
        match self.authorize(self.agent.head(&url)).config().max_redirects(0).build().call() {
            Ok(response) => (response.headers().get("x-repo-commit"))
                .and_then(|commit| commit.to_str().ok().filter(|commit| is_commit(commit)).map(str::to_owned))
                .ok_or_else(|| download_error(&url, "the answer names no commit; has the model been renamed?")),
            Err(ureq::Error::StatusCode(status @ (401 | 403 | 404))) => Err(Error::NotFound(format!(
                "{repo} is not a folder, and {url} answers HTTP {status}; \
                 check the name, or set HF_TOKEN if it is private"
            ))),
            Err(cause) => Err(download_error(&url, cause)),
        }
    }

    fn authorize<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn url(&self, repo: &str, revision: &str, file: &str) -> String {
        format!("{}/{repo}/resolve/{revision}/{file}", self.endpoint.trim_end_matches('/'))
    }

    fn folder(&self, repo: &str) -> PathBuf {
        self.cache.join(format!("models--{}", repo.replace('/', "--")))
    }
}

impl Snapshot {
    pub fn name(&self) -> String {
        format!("{}@{}", self.repo, self.commit)
    }

    /// The cached copy of `file`, downloaded if need be, or `None` if the hub does not serve it.
    pub fn find(&self, file: &str, progress: Progress) -> Result<Option<PathBuf>> {
        let [path, absent] =
            ["snapshots", ".no_exist"].map(|kind| self.hub.folder(&self.repo).join(kind).join(&self.commit).join(file));
        if path.exists() {
            return Ok(Some(path));
        }
        if self.hub.offline || absent.exists() {
            return Ok(None);
        }
        let url = self.hub.url(&self.repo, &self.commit, file);
        let body = match self.hub.authorize(self.hub.agent.get(&url)).call() {
            Ok(response) => response.into_body(),
            Err(ureq::Error::StatusCode(404)) => return write_atomically(&absent, |_| Ok(())).map(|()| None),
            // Mirrors refuse files outside their list. That may change, so it is not remembered.
            Err(ureq::Error::StatusCode(403)) => return Ok(None),
            Err(cause) => return Err(download_error(&url, cause)),
        };
        let mut download = Download { file, received: 0, total: body.content_length() };
        let (mut reader, mut buffer) = (body.into_reader(), vec![0; 1 << 18]);
        write_atomically(&path, |out| {
            while let count @ 1.. = reader.read(&mut buffer).map_err(|cause| download_error(&url, cause))? {
                out.write_all(&buffer[..count]).map_err(|cause| Error::file(&path, cause))?;
                download.received += count as u64;
                if progress(download).is_break() {
                    return Err(Error::Cancelled);
                }
            }
            Ok(())
        })?;
        Ok(Some(path))
    }
}

fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn download_error(url: &str, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::Download { url: url.to_owned(), cause: cause.into() }
}

/// Other processes share the cache, so a file appears whole or not at all.
fn write_atomically(path: &Path, fill: impl FnOnce(&mut NamedTempFile) -> Result<()>) -> Result<()> {
    let failed = |cause| Error::file(path, cause);
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(failed)?;
    // `create_new` follows the umask; a plain temporary file would be closed to a shared cache's other users.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path)).map_err(failed)?;
    fill(&mut file)?;
    file.as_file().sync_all().map_err(failed)?;
    file.persist(path).map(drop).map_err(|cause| failed(cause.error))
}
