//! The OpenAPI file, from the table of routes.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::api::{Access, Api, JSON, Route};
use crate::problem::Problem;

const FAILURES: [(&str, &str); 12] = [
    ("400", "The request does not fit this file"),
    ("401", "The key is missing or wrong"),
    ("403", "The key may only read, or the host or origin is not allowed"),
    ("404", "There is no such index, document or backup"),
    ("408", "The body came too slowly"),
    ("409", "The name is taken, or the index is not in a state for this"),
    ("413", "The body is too large"),
    ("415", "The body is not declared as JSON"),
    ("422", "The request fits this file but cannot be used, such as a vector of another dimension"),
    ("429", "Too many calls are waiting; try again"),
    ("503", "The call reached the time limit"),
    ("5XX", "The server failed"),
];

/// A type's schema differs between requests and answers: a field with a default is optional only in the first.
struct Generators {
    requests: SchemaGenerator,
    replies: SchemaGenerator,
}

/// Whether the server has keys decides what the file says of security.
pub(crate) fn describe(api: &Api, has_keys: bool) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.definitions_path = "/components/schemas".into();
    });
    let mut generators = Generators {
        requests: settings.clone().for_deserialize().into_generator(),
        replies: settings.for_serialize().into_generator(),
    };
    let mut paths = json!({});
    for route in &api.routes {
        let mut operation = operation(route, &mut generators);
        if has_keys && route.access != Access::Public {
            operation["security"] = json!([{"key": []}]);
        }
        paths[route.path][route.method.as_str().to_lowercase()] = operation;
    }
    let problem = json!({JSON: {"schema": generators.replies.subschema_for::<Problem>()}});
    let failure =
        |(status, meaning): (&str, &str)| (status.into(), json!({"description": meaning, "content": problem}));
    let mut schemas = generators.requests.take_definitions(true);
    schemas.extend(generators.replies.take_definitions(true));
    json!({
        "openapi": "3.1.0",
        "info": {"title": "mvsearch", "version": env!("CARGO_PKG_VERSION"), "description": "Multi-vector search."},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": Map::from_iter(FAILURES.map(failure)),
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    })
}

fn operation(route: &Route, generators: &mut Generators) -> Value {
    let failure = |(status, _): (&str, _)| (status.into(), json!({"$ref": format!("#/components/responses/{status}")}));
    let mut responses = Map::from_iter(FAILURES.map(failure));
    let reply = (route.reply_schema)(&mut generators.replies);
    responses.insert("200".into(), json!({"description": "Done", "content": {route.content_type: {"schema": reply}}}));

    let open_parts = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let parameter = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
    let mut operation = json!({
        "operationId": route.operation,
        "summary": route.summary,
        "parameters": open_parts.map(parameter).collect::<Value>(),
        "responses": responses,
    });
    if let Some(make) = route.request_schema {
        let schema = make(&mut generators.requests);
        let definition = schema.get("$ref").and_then(|path| path.as_str()?.rsplit('/').next());
        let definition = definition.and_then(|name| generators.requests.definitions().get(name));
        let is_required = definition.is_some_and(|definition| definition.get("required").is_some());
        operation["requestBody"] = json!({"required": is_required, "content": {JSON: {"schema": schema}}});
    }
    operation
}
