//! Every route. A handler converts its arguments, calls `mv-index`, and converts the result.

mod add;
mod asked;
mod backups;
mod changes;
mod cohere;
mod documents;
mod indexes;
mod models;
mod recall;
mod scores;
mod search;
mod similar;
mod status;
mod upkeep;

use crate::http::Api;
use crate::http::Lane::{Bulk, Search, Status, Upkeep, Write};

pub(crate) fn all() -> Api {
    let mut api = Api::default();
    api.route("GET /health", "health", Status, status::health).summary("Says that the server answers").needs_no_key();
    api.route("GET /openapi.json", "openapi", Status, status::openapi).summary("Gives this file").needs_no_key();
    api.route("GET /metrics", "metrics", Status, status::metrics).summary("Gives metrics for Prometheus");

    api.route("GET /indexes", "list_indexes", Search, indexes::list).summary("Lists the indexes");
    api.route("PUT /indexes/{name}", "create_index", Write, indexes::create).summary("Makes an empty index");
    api.route("GET /indexes/{name}", "get_index", Search, indexes::info).summary("Describes an index");
    api.route("DELETE /indexes/{name}", "delete_index", Write, indexes::delete).summary("Removes an index for good");

    api.route("POST /indexes/{name}/documents", "add", Write, add::add).summary("Adds or replaces documents");
    api.route("POST /indexes/{name}/update", "update", Write, changes::update).summary("Merges fields into metadata");
    api.route("POST /indexes/{name}/delete", "delete", Write, changes::delete).summary("Deletes documents");
    api.route("POST /indexes/{name}/transaction", "transaction", Write, changes::transaction)
        .summary("Makes several changes, all or none");

    api.route("GET /indexes/{name}/documents/{id}", "get_document", Search, documents::one).summary("Gets a document");
    api.route("POST /indexes/{name}/get", "get_documents", Search, documents::many)
        .summary("Gets documents by their ids, with their vectors if asked");
    api.route("POST /indexes/{name}/list", "list_documents", Search, documents::list)
        .summary("Gets a page of documents, in the order of their ids");
    api.route("POST /indexes/{name}/count", "count", Search, documents::count).summary("Counts documents");
    api.route("POST /indexes/{name}/ids", "ids", Bulk, documents::ids).summary("Gives all ids that pass a filter");

    api.route("POST /indexes/{name}/search", "search", Search, search::one).summary("Finds the best documents");
    api.route("POST /indexes/{name}/search/batch", "search_batch", Bulk, search::batch)
        .summary("Runs many searches on one version");
    api.route("POST /indexes/{name}/similar", "similar", Search, similar::similar)
        .summary("Finds the documents that are nearest to a stored one");
    api.route("POST /indexes/{name}/rerank", "rerank_documents", Search, scores::rerank)
        .summary("Ranks stored documents for a query");
    api.route("POST /indexes/{name}/explain", "explain", Search, scores::explain)
        .summary("Gives each query vector's best match in a document");
    api.route("POST /indexes/{name}/similarity-map", "similarity_map", Search, scores::similarity_map)
        .summary("Compares each query vector with each row of a document, for heat maps");

    api.route("GET /indexes/{name}/recall", "live_recall", Search, recall::live)
        .summary("Gives the recall of the latest real searches");
    api.route("POST /indexes/{name}/recall", "measure_recall", Upkeep, recall::measure)
        .summary("Measures recall now, with a scan for each query");
    api.route("POST /indexes/{name}/tune", "tune", Upkeep, recall::tune)
        .summary("Chooses the default effort from real queries");

    api.route("POST /indexes/{name}/maintain", "maintain", Upkeep, upkeep::maintain)
        .summary("Does the merging, training and calibrating that is due");
    api.route("POST /indexes/{name}/compact", "compact", Upkeep, upkeep::compact)
        .summary("Frees the space of deleted documents");
    api.route("POST /indexes/{name}/check", "check", Upkeep, upkeep::check).summary("Reads every file for damage");
    api.route("POST /indexes/{name}/diagnose", "diagnose", Upkeep, upkeep::diagnose)
        .summary("Says what makes the data hard to search");

    api.route("POST /indexes/{name}/backup", "backup", Upkeep, backups::make)
        .summary("Copies one whole version, while writes go on");
    api.route("GET /backups", "list_backups", Bulk, backups::list).summary("Lists the backups");
    api.route("DELETE /backups/{name}", "delete_backup", Upkeep, backups::delete).summary("Removes a backup for good");
    api.route("POST /backups/{name}/restore", "restore", Upkeep, backups::restore)
        .summary("Copies a backup into a new index");

    api.route("GET /models", "list_models", Search, models::list).summary("Lists the models that requests may name");
    api.route("POST /encode", "encode", Bulk, models::encode).summary("Turns texts into vectors");
    api.route("POST /v2/rerank", "rerank", Bulk, cohere::rerank).summary("Ranks texts, as Cohere's API does");
    api.route("POST /v1/rerank", "rerank_v1", Bulk, cohere::rerank).summary("The same, for older clients");
    api
}
