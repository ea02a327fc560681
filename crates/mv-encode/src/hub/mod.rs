//! Downloads from the Hugging Face hub into the cache that Python's `huggingface_hub` uses.
//!
//! The README says why this is not the `hf-hub` crate.

mod client;
mod environment;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use client::{Asking, Client, Response, Transfer, header};
use tempfile::NamedTempFile;

use crate::checkpoint::{Checkpoint, Download, Lookup, Progress, is_plain_name, read_text};
use crate::{Error, Result};

const OFFLINE: &str = "HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set";
const MOST_RENAMES: usize = 5;
/// The model whose settings are the defaults, so that these files of it say nothing new.
const DEFAULTS_REPO: &str = "colbert-ir/colbertv2.0";
const DEFAULTS_COMMIT: &str = "c1e84128e85ef755c096a95bdb06b47793b13acf";
const DEFAULTS_FILES: [&str; 3] = ["artifact.metadata", "modules.json", "tokenizer_config.json"];

pub(crate) struct Hub {
    client: Client,
    endpoint: String,
    cache: PathBuf,
    offline: bool,
}

/// One commit of one model.
pub(crate) struct Snapshot {
    hub: Hub,
    repo: String,
    commit: String,
}

impl Hub {
    /// Resolves `owner/name` or `owner/name@revision`. A cached revision is never refreshed, so that the same name
    /// keeps giving the same vectors, and gives them without a network.
    pub fn snapshot(self, name: &str, progress: Progress) -> Result<Snapshot> {
        let (repo, revision) = name.split_once('@').unwrap_or((name, "main"));
        if repo.split('/').count() != 2 || !repo.split('/').chain(revision.split('/')).all(is_plain_name) {
            return Err(Error::NotFound(format!("{name} is neither a folder nor a hub name of the form owner/model")));
        }
        let pointer = self.folder(repo).join("refs").join(revision);
        let commit = if is_commit(revision) {
            revision.to_owned()
        } else if let Some(commit) = read_text(&pointer).ok().filter(|commit| is_commit(commit)) {
            commit
        } else {
            let commit = self.ask_for_commit(repo, revision, progress)?;
            write_atomically(&pointer, |file| file.write_all(commit.as_bytes()).map_err(|e| Error::file(&pointer, e)))?;
            commit
        };
        Ok(Snapshot { hub: self, repo: repo.to_owned(), commit })
    }

    fn ask_for_commit(&self, repo: &str, revision: &str, progress: Progress) -> Result<String> {
        if self.offline {
            return Err(Error::NotFound(format!("{repo} is not a folder and is not cached, and {OFFLINE}")));
        }
        let mut transfer = self.transfer(repo, revision, "config.json", progress);
        for _ in 0..=MOST_RENAMES {
            let response = transfer.ask(Asking::Headers)?.map_err(|cause| transfer.failed(cause))?;
            if response.status().is_client_error() {
                let refusal = refusal(&transfer.url, &response);
                let advice = "check the name, or set HF_TOKEN if it is private";
                return Err(Error::NotFound(format!("{repo} is not a folder, and {refusal}; {advice}")));
            }
            if let Some(commit) = commit_of(&response) {
                return Ok(commit.to_owned());
            }
            // A model that was renamed, or named in another case, is at another path of the same server.
            match header(&response, "location").and_then(|location| self.own_address(location)) {
                Some(url) => transfer.url = url,
                None => break,
            }
        }
        Err(transfer.failed("the answer names no commit"))
    }

    /// The address of a redirect, unless it leads to another server.
    fn own_address(&self, location: &str) -> Option<String> {
        let origin = self.endpoint.split('/').take(3).collect::<Vec<_>>().join("/");
        let path = location.strip_prefix(&origin).unwrap_or(location);
        (path.starts_with('/') && !path.starts_with("//")).then(|| origin + path)
    }

    fn transfer<'a>(&'a self, repo: &str, revision: &str, file: &'a str, progress: Progress<'a>) -> Transfer<'a> {
        let url = format!("{}/{repo}/resolve/{}/{file}", self.endpoint, revision.replace('/', "%2F"));
        Transfer { client: &self.client, url, state: Download { file, received: 0, total: None }, progress }
    }

    fn folder(&self, repo: &str) -> PathBuf {
        self.cache.join(format!("models--{}", repo.replace('/', "--")))
    }
}

impl Snapshot {
    pub fn into_checkpoint(self, progress: Progress<'_>) -> Checkpoint<'_> {
        Checkpoint::new(self.name(), move |file| self.find(file, progress))
    }

    pub fn name(&self) -> String {
        format!("{}@{}", self.repo, self.commit)
    }

    /// The cached copy of `file`, downloaded if need be.
    pub fn find(&self, file: &str, progress: Progress) -> Result<Lookup> {
        let is_default = self.repo.eq_ignore_ascii_case(DEFAULTS_REPO) && DEFAULTS_FILES.contains(&file);
        if self.place("snapshots", file).exists() {
            return Ok(Lookup::Found(self.place("snapshots", file)));
        }
        if self.place(".no_exist", file).exists() || is_default && self.commit == DEFAULTS_COMMIT {
            return Ok(Lookup::Absent);
        }
        match self.download(file, progress)? {
            Lookup::Unknown(_) if is_default => Ok(Lookup::Absent),
            other => Ok(other),
        }
    }

    fn download(&self, file: &str, progress: Progress) -> Result<Lookup> {
        if self.hub.offline {
            return Ok(Lookup::Unknown(format!("it is not cached, and {OFFLINE}")));
        }
        let mut transfer = self.hub.transfer(&self.repo, &self.commit, file, progress);
        let response = match transfer.ask(Asking::From(0))? {
            Ok(response) => response,
            Err(cause) => return Ok(Lookup::Unknown(transfer.failed(cause).to_string())),
        };
        match (response.status().as_u16(), header(&response, "x-error-code")) {
            (200, _) => {
                let path = self.place("snapshots", file);
                write_atomically(&path, |out| transfer.receive(response, out.as_file_mut(), &path))?;
                Ok(Lookup::Found(path))
            }
            (404, Some("EntryNotFound")) if commit_of(&response) == Some(&self.commit) => {
                // The note only saves a request, so a cache that cannot be written does without it.
                let _ = write_atomically(&self.place(".no_exist", file), |_| Ok(()));
                Ok(Lookup::Absent)
            }
            // A mirror's plain answer is believed, but other programs share the cache, so it is not kept.
            (404, Some("EntryNotFound") | None) => Ok(Lookup::Absent),
            _ => Ok(Lookup::Unknown(refusal(&transfer.url, &response))),
        }
    }

    fn place(&self, kind: &str, file: &str) -> PathBuf {
        self.hub.folder(&self.repo).join(kind).join(&self.commit).join(file)
    }
}

fn refusal(url: &str, response: &Response) -> String {
    let code = header(response, "x-error-code").map(|code| format!(" ({})", code.escape_debug())).unwrap_or_default();
    format!("{url} answers HTTP {}{code}", response.status().as_u16())
}

fn commit_of(response: &Response) -> Option<&str> {
    header(response, "x-repo-commit").filter(|commit| is_commit(commit))
}

fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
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
