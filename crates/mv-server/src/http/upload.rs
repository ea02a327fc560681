//! Reading a request's body, within its limits.

use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::{CONTENT_TYPE, EXPECT, HeaderMap};
use tokio::time::{timeout, timeout_at};

use super::api::JSON;
use super::lane::Ticket;
use crate::problem::{Cause, Result, require};

/// A body that pauses for so long is given up.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long the rest of a refused body is read and thrown away.
const DISCARD_TIME: Duration = Duration::from_secs(10);

pub(crate) struct Upload {
    /// There until it is dropped.
    body: Option<Incoming>,
    /// Whether the caller sends nothing until it is asked to.
    waits_for_consent: bool,
}

impl Upload {
    pub fn new(headers: &HeaderMap, body: Incoming) -> Self {
        Self { body: Some(body), waits_for_consent: headers.contains_key(EXPECT) }
    }

    pub fn is_empty(&self) -> bool {
        self.body.as_ref().is_none_or(Body::is_end_stream)
    }

    /// No form of a web page can declare its body as JSON.
    pub fn require_json(&self, headers: &HeaderMap) -> Result<()> {
        let is_json = match headers.get(CONTENT_TYPE) {
            Some(declared) => {
                let kind = declared.as_bytes().split(|byte| *byte == b';').next().unwrap_or_default();
                kind.trim_ascii().eq_ignore_ascii_case(JSON.as_bytes())
            }
            None => self.is_empty(),
        };
        require!(is_json, NotJson, "send the body with the header `Content-Type: {JSON}`");
        Ok(())
    }

    /// A body whose declared length is too much is refused before any of it is read.
    pub async fn read(&mut self, ticket: &mut Ticket, max_bytes: usize) -> Result<Vec<u8>> {
        let Some(body) = &mut self.body else { return Ok(Vec::new()) };
        let deadline = ticket.deadline;
        let mut admit = |bytes: usize| {
            require!(bytes <= max_bytes, TooLarge, "the body is over this route's limit of {max_bytes} bytes");
            ticket.make_room(bytes)
        };
        let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        admit(declared)?;
        self.waits_for_consent = false;
        let mut bytes = Vec::with_capacity(declared);
        while !body.is_end_stream() {
            let next = timeout_at(deadline.min(Instant::now() + LONGEST_PAUSE).into(), body.frame()).await;
            let Some(frame) = next.map_err(|_| Cause::SlowBody.because("the body came too slowly"))? else { break };
            let frame = frame.map_err(|_| Cause::Malformed.because("the body broke off"))?;
            if let Some(data) = frame.data_ref() {
                admit(bytes.len() + data.len())?;
                bytes.extend_from_slice(data);
            }
        }
        self.body = None;
        Ok(bytes)
    }
}

impl Drop for Upload {
    /// Most clients read no answer until they have sent all. Closing on them would hide the refusal behind a reset.
    fn drop(&mut self) {
        if let Some(mut rest) = self.body.take().filter(|body| !body.is_end_stream() && !self.waits_for_consent) {
            tokio::spawn(timeout(DISCARD_TIME, async move { while let Some(Ok(_)) = rest.frame().await {} }));
        }
    }
}
