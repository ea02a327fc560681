//! From a request to its answer.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, Request, Response, StatusCode};

use super::api::{JSON, Reply, Route, Router};
use super::guard::Guard;
use super::lane::{Lane, Lanes};
use super::upload::Upload;
use crate::call::{Call, PathParts, State, Wanted};
use crate::problem::{Cause, Result, require};
use crate::store::Name;
use crate::watch::Record;

/// How long a browser may remember that its page is allowed to call.
const PREFLIGHT_SECONDS: &str = "600";
const RETRY_SECONDS: &str = "1";

pub(crate) struct Service {
    pub state: Arc<State>,
    pub guard: Guard,
    pub router: Router,
    pub lanes: Lanes,
}

/// One request, and what is known of its answer. It is recorded when it is dropped, so also if its caller leaves.
struct Exchange<'a> {
    state: &'a State,
    record: Record,
    headers: HeaderMap,
}

impl Exchange<'_> {
    fn set(&mut self, name: HeaderName, value: &str) {
        self.headers.insert(name, HeaderValue::from_str(value).expect("the server's own headers are ASCII"));
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        self.state.metrics.count(&self.record);
        self.state.log.request(&self.record);
    }
}

impl Service {
    pub async fn respond(&self, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let (head, body) = request.into_parts();
        let upload = Upload::new(&head.headers, body);
        let mut exchange = Exchange { state: &self.state, record: Record::start(), headers: HeaderMap::new() };
        let (status, body) = match self.answer(&head, upload, &mut exchange).await {
            Ok(body) => (StatusCode::OK, body),
            Err(problem) => {
                exchange.record.failed(&problem);
                exchange.set(header::CONTENT_TYPE, JSON);
                match problem.error {
                    Cause::Unauthorized => exchange.set(header::WWW_AUTHENTICATE, "Bearer"),
                    Cause::Overloaded | Cause::TimedOut => exchange.set(header::RETRY_AFTER, RETRY_SECONDS),
                    _ => {}
                }
                (problem.error.status(), problem.into_bytes().into())
            }
        };
        exchange.record.status = status.as_u16();
        exchange.set(header::X_CONTENT_TYPE_OPTIONS, "nosniff");
        exchange.set(header::CACHE_CONTROL, "no-store");
        let mut response = Response::new(Full::new(body));
        *response.status_mut() = status;
        *response.headers_mut() = std::mem::take(&mut exchange.headers);
        response
    }

    async fn answer(&self, head: &Parts, upload: Upload, exchange: &mut Exchange<'_>) -> Result<Bytes> {
        self.guard.check_host(&head.headers)?;
        let origin = self.guard.check_origin(&head.headers)?;
        if let Some(origin) = &origin {
            exchange.headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
            exchange.set(header::ACCESS_CONTROL_EXPOSE_HEADERS, header::RETRY_AFTER.as_str());
        }
        let resource = self.router.find(head.uri.path())?;
        if origin.is_some() && head.method == Method::OPTIONS {
            exchange.set(header::ACCESS_CONTROL_ALLOW_METHODS, &resource.methods());
            exchange.set(header::ACCESS_CONTROL_MAX_AGE, PREFLIGHT_SECONDS);
            if let Some(asked) = head.headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
                exchange.headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
            }
            return Ok(Bytes::new());
        }
        let route = resource.route(&head.method).inspect_err(|_| exchange.set(header::ALLOW, &resource.methods()))?;
        exchange.record.operation = route.operation;
        self.guard.check_key(&head.headers, route.access)?;
        exchange.record.name = Name::new(&resource.parts.name).ok().map(|name| name.to_string());

        // A condition that was ignored could make a call do more than its caller meant.
        let has_options = head.uri.query().is_some_and(|query| !query.is_empty()) && route.lane != Lane::Status;
        require!(!has_options, Malformed, "no route takes a query string; options go in the body");
        match route.request_schema {
            Some(_) => upload.require_json(&head.headers)?,
            None => require!(upload.is_empty(), Malformed, "this route takes no body"),
        }
        let body = self.run(route.clone(), resource.parts, upload).await?;
        exchange.set(header::CONTENT_TYPE, route.content_type);
        Ok(body)
    }

    async fn run(&self, route: Arc<Route>, path: PathParts, mut upload: Upload) -> Result<Bytes> {
        let queue = self.lanes.queue(route.lane);
        let mut ticket = queue.enter()?;
        let body = upload.read(&mut ticket, queue.max_body).await?;

        // This future is dropped when its caller leaves. A read is then of no use, but a change is still wanted.
        let caller = Arc::new(());
        let wanted = Wanted {
            deadline: ticket.deadline,
            caller: (!route.lane.changes_files()).then(|| Arc::downgrade(&caller)),
        };
        let name = path.name.clone();
        let call = Call::new(self.state.clone(), path, wanted);
        queue.hold(queue.run(ticket, &name, move || (route.handler)(&call, body)).await?)
    }
}
