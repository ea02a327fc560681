//! Requests that outlast a busy server and a broken connection.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use ureq::http::{Method, Request, StatusCode};
use ureq::{Agent, Body};

use crate::checkpoint::{Download, Progress};
use crate::{Error, Result};

const RETRIES: u32 = 5;
const PASSING_STATUSES: [u16; 6] = [408, 429, 500, 502, 503, 504];
/// The hub counts requests over five minutes.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// How often a pause looks for a cancellation.
const PAUSE_STEP: Duration = Duration::from_millis(100);

pub(super) type Response = ureq::http::Response<Body>;

pub(super) struct Client {
    pub agent: Agent,
    pub token: Option<String>,
    /// It doubles with each retry.
    pub first_pause: Duration,
}

#[derive(Clone, Copy)]
pub(super) enum Asking {
    /// Redirects are not followed.
    Headers,
    /// The content from this byte on.
    From(u64),
}

/// The fetching of one file.
pub(super) struct Transfer<'a> {
    pub client: &'a Client,
    pub url: String,
    pub state: Download<'a>,
    pub progress: Progress<'a>,
}

impl Transfer<'_> {
    /// The server's answer, once it is no longer busy. The inner error says that there was none.
    pub fn ask(&self, asking: Asking) -> Result<std::result::Result<Response, ureq::Error>> {
        for attempt in 0.. {
            match self.send(asking) {
                Ok(busy) if PASSING_STATUSES.contains(&busy.status().as_u16()) => {
                    if attempt == RETRIES {
                        break;
                    }
                    self.pause(asked_pause(&busy).unwrap_or(self.client.first_pause * (1 << attempt)))?;
                }
                answer => return Ok(answer),
            }
        }
        Err(self.failed(format!("the server was busy or failing, {} times", RETRIES + 1)))
    }

    fn send(&self, asking: Asking) -> std::result::Result<Response, ureq::Error> {
        let mut request = Request::builder().uri(&self.url);
        if let Some(token) = &self.client.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let agent = &self.client.agent;
        match asking {
            Asking::Headers => {
                agent.run(agent.configure_request(request.method(Method::HEAD).body(())?).max_redirects(0).build())
            }
            Asking::From(0) => agent.run(request.body(())?),
            Asking::From(start) => agent.run(request.header("range", format!("bytes={start}-")).body(())?),
        }
    }

    /// Writes the content that `first` begins to `out`, which is to become `path`, resuming it if it breaks off.
    pub fn receive(&mut self, first: Response, out: &mut File, path: &Path) -> Result<()> {
        self.state.total = first.body().content_length();
        let mut answer = Ok(first);
        let (mut failures, mut furthest) = (0, 0);
        loop {
            let cause = match answer {
                Ok(response) => match self.copy(response, out, path) {
                    Err(Error::Download { cause, .. }) => cause,
                    done => return done,
                },
                Err(cause) => Box::<ureq::Error>::new(cause),
            };
            failures = if self.state.received > furthest { 1 } else { failures + 1 };
            furthest = furthest.max(self.state.received);
            if failures > RETRIES {
                return Err(self.failed(cause));
            }
            self.pause(self.client.first_pause)?;
            answer = self.ask(Asking::From(self.state.received))?;
        }
    }

    fn copy(&mut self, response: Response, out: &mut File, path: &Path) -> Result<()> {
        let resumed = format!("bytes {}-", self.state.received);
        match response.status() {
            StatusCode::PARTIAL_CONTENT
                if header(&response, "content-range").is_some_and(|range| range.starts_with(&resumed)) => {}
            StatusCode::OK => {
                self.state.received = 0;
                out.rewind().and_then(|()| out.set_len(0)).map_err(|cause| Error::file(path, cause))?;
            }
            status => return Err(self.failed(format!("the server answers HTTP {status}"))),
        }
        let mut reader = response.into_body().into_reader();
        let mut buffer = vec![0; 1 << 18];
        while let count @ 1.. = reader.read(&mut buffer).map_err(|cause| self.failed(cause))? {
            out.write_all(&buffer[..count]).map_err(|cause| Error::file(path, cause))?;
            self.state.received += count as u64;
            self.report()?;
        }
        match self.state.total {
            Some(total) if total != self.state.received => Err(self.failed(format!("it should have {total} bytes"))),
            _ => Ok(()),
        }
    }

    fn pause(&self, length: Duration) -> Result<()> {
        let end = Instant::now() + length.min(LONGEST_PAUSE);
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            self.report()?;
            std::thread::sleep(left.min(PAUSE_STEP));
        }
        Ok(())
    }

    fn report(&self) -> Result<()> {
        if (self.progress)(self.state).is_break() { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn failed(&self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
        Error::Download { url: self.url.clone(), cause: cause.into() }
    }
}

pub(super) fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// From `Retry-After: 9`, or the hub's `RateLimit: "api";r=0;t=9`.
fn asked_pause(response: &Response) -> Option<Duration> {
    let until_reset = || header(response, "ratelimit")?.split(';').find_map(reset_field);
    header(response, "retry-after").or_else(until_reset)?.parse().ok().map(Duration::from_secs)
}

fn reset_field(field: &str) -> Option<&str> {
    field.trim().strip_prefix("t=")
}
