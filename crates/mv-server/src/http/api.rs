//! The table of routes. A handler's types give both its parser and its part of the OpenAPI file, so they cannot differ.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::Arc;

use hyper::Method;
use percent_encoding::percent_decode_str;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Lane;
use crate::call::{Call, PathParts};
use crate::problem::{Cause, Result, require};
use crate::watch::Exposition;

pub(crate) const JSON: &str = "application/json";

/// An empty object.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Nothing {}

/// The body of an answer.
pub(crate) trait Reply {
    const CONTENT_TYPE: &str;

    fn schema(generator: &mut SchemaGenerator) -> Schema;

    fn into_bytes(self) -> Vec<u8>;
}

impl<T: Serialize + JsonSchema> Reply for T {
    const CONTENT_TYPE: &str = JSON;

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }

    fn into_bytes(self) -> Vec<u8> {
        serde_json::to_vec(&self).expect("an answer's keys are strings")
    }
}

impl Reply for Exposition {
    const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<String>()
    }

    fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }
}

/// Who may call a route, on a server with keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Public,
    Read,
    Write,
}

type SchemaMaker = fn(&mut SchemaGenerator) -> Schema;
type Handler = dyn Fn(&Call, Vec<u8>) -> Result<Vec<u8>> + Send + Sync;

pub(crate) struct Route {
    pub method: Method,
    pub path: &'static str,
    /// Its name in logs, metrics and generated clients.
    pub operation: &'static str,
    pub summary: &'static str,
    pub lane: Lane,
    pub access: Access,
    /// None if it takes no body.
    pub request_schema: Option<SchemaMaker>,
    pub reply_schema: SchemaMaker,
    pub content_type: &'static str,
    pub handler: Box<Handler>,
}

impl Route {
    pub fn summary(&mut self, summary: &'static str) -> &mut Self {
        self.summary = summary;
        self
    }

    pub fn needs_no_key(&mut self) {
        self.access = Access::Public;
    }
}

#[derive(Default)]
pub(crate) struct Api {
    pub routes: Vec<Route>,
}

impl Api {
    /// `line` is a method and a path, as in `GET /health`.
    pub fn route<In, Out>(
        &mut self,
        line: &'static str,
        operation: &'static str,
        lane: Lane,
        handler: fn(&Call, In) -> Result<Out>,
    ) -> &mut Route
    where
        In: DeserializeOwned + JsonSchema + 'static,
        Out: Reply + 'static,
    {
        let (method, path) = line.split_once(' ').expect("a route has a method and a path");
        let takes_body = method == "POST" || TypeId::of::<In>() != TypeId::of::<Nothing>();
        self.routes.push(Route {
            method: method.parse().expect("a route's method is known"),
            path,
            operation,
            summary: "",
            lane,
            access: if lane.changes_files() { Access::Write } else { Access::Read },
            request_schema: takes_body.then_some(SchemaGenerator::subschema_for::<In>),
            reply_schema: Out::schema,
            content_type: Out::CONTENT_TYPE,
            handler: Box::new(move |call, body| Ok(handler(call, parse(body)?)?.into_bytes())),
        });
        self.routes.last_mut().expect("it was just added")
    }
}

/// No body is an empty object.
fn parse<T: DeserializeOwned>(body: Vec<u8>) -> Result<T> {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    let json = if body.is_empty() { b"{}" } else { body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&body) };
    // Serde would take an array for the fields in order.
    require!(json.trim_ascii_start().starts_with(b"{"), Malformed, "the body must be a JSON object");
    serde_json::from_slice(json).map_err(|error| {
        // Keeping track of the place costs time, so only a failure pays for it.
        let placed = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
        Cause::Malformed.because(placed.err().map_or(error.to_string(), |placed| placed.to_string()))
    })
}

/// Finds routes by their paths.
pub(crate) struct Router(matchit::Router<Vec<Arc<Route>>>);

/// The routes of one path.
pub(crate) struct Resource<'a> {
    routes: &'a [Arc<Route>],
    pub parts: PathParts,
}

impl Router {
    pub fn new(api: Api) -> Self {
        let mut by_path: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for route in api.routes {
            by_path.entry(route.path).or_default().push(route.into());
        }
        let mut router = matchit::Router::new();
        for (path, routes) in by_path {
            router.insert(path, routes).expect("no two paths conflict");
        }
        Self(router)
    }

    pub fn find(&self, path: &str) -> Result<Resource<'_>> {
        let unknown = || Cause::UnknownRoute.because("no route has this path; /openapi.json lists them");
        let found = self.0.at(path).map_err(|_| unknown())?;
        let part = |key: &str| {
            let decoded = percent_decode_str(found.params.get(key).unwrap_or_default()).decode_utf8();
            decoded.map(String::from).map_err(|_| Cause::Malformed.because("the path is not UTF-8"))
        };
        Ok(Resource { routes: found.value, parts: PathParts { name: part("name")?, id: part("id")? } })
    }
}

impl<'a> Resource<'a> {
    pub fn route(&self, method: &Method) -> Result<&'a Arc<Route>> {
        let method = if method == Method::HEAD { &Method::GET } else { method };
        let wrong = || Cause::WrongMethod.because(format!("this path takes {}", self.methods()));
        self.routes.iter().find(|route| route.method == method).ok_or_else(wrong)
    }

    /// As the `Allow` header lists them.
    pub fn methods(&self) -> String {
        self.routes.iter().map(|route| route.method.as_str()).collect::<Vec<_>>().join(", ")
    }
}
