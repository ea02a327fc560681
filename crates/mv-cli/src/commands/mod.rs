//! One file for each command. Those that cannot run without a model have only their arguments here; see [`text`].

mod add;
mod backup;
mod check;
mod compact;
mod count;
mod delete;
mod demo;
mod diagnose;
pub mod encode;
mod eval;
mod get;
mod info;
mod list;
mod maintain;
pub mod rerank;
mod search;
#[cfg(feature = "serve")]
mod serve;
mod similar;
mod similarity_map;
pub mod sync;
mod tune;
mod update;

use std::io::Write;

use crate::text;

/// Multi-vector search (ColBERT, ColPali) by MaxSim
#[derive(clap::Parser)]
#[command(name = "mvsearch", version)]
pub enum Command {
    /// Build and search an index of generated data, and measure its recall and speed
    Demo(demo::Args),
    /// Add or replace documents, all or nothing; a missing index is made
    Add(add::Args),
    /// Make an index agree with the text files in a folder; a missing index is made
    Sync(sync::Args),
    /// Find the best documents for a question, or for each query in a file
    Search(search::Args),
    /// Find the documents that are nearest to a given one
    Similar(similar::Args),
    /// Serve the indexes in a folder over HTTP
    #[cfg(feature = "serve")]
    Serve(serve::Args),
    /// Print, as a JSON line for each query, how well its vectors match each row of one document
    SimilarityMap(similarity_map::Args),
    /// Rank texts for a question, without an index
    Rerank(rerank::Args),
    /// Turn texts into vectors, without an index
    Encode(encode::Args),
    /// Count the documents that pass a filter, or all
    Count(count::Args),
    /// List ids with their metadata, in the order of the ids
    List(list::Args),
    /// Show documents or texts by id
    Get(get::Args),
    /// Change metadata by id or by filter, all or nothing
    Update(update::Args),
    /// Delete documents by id or by filter, all or nothing
    Delete(delete::Args),
    /// Merge the segments, and free the space of deleted documents
    Compact(compact::Args),
    /// Do the merging, training and calibrating that is due
    Maintain(maintain::Args),
    /// Copy one whole version of an index, while writes go on
    Backup(backup::Args),
    /// Show counts, sizes, settings and the measured recall
    Info(info::Args),
    /// Read every file of an index, and name any that is damaged
    Check(check::Args),
    /// Choose the default search effort from your own queries
    Tune(tune::Args),
    /// Measure recall, latency and, with relevance labels, nDCG, MRR and Success
    Eval(eval::Args),
    /// Show what makes the data hard to search, and what to change
    Diagnose(diagnose::Args),
}

impl Command {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        match self {
            Self::Demo(args) => args.run(out),
            Self::Add(args) => args.run(out),
            Self::Sync(args) => text::sync(&args, out),
            Self::Search(args) => args.run(out),
            Self::Similar(args) => args.run(out),
            #[cfg(feature = "serve")]
            Self::Serve(args) => args.run(out),
            Self::SimilarityMap(args) => args.run(out),
            Self::Rerank(args) => text::rerank(&args, out),
            Self::Encode(args) => text::encode(&args, out),
            Self::Count(args) => args.run(out),
            Self::List(args) => args.run(out),
            Self::Get(args) => args.run(out),
            Self::Update(args) => args.run(out),
            Self::Delete(args) => args.run(out),
            Self::Compact(args) => args.run(out),
            Self::Maintain(args) => args.run(out),
            Self::Backup(args) => args.run(out),
            Self::Info(args) => args.run(out),
            Self::Check(args) => args.run(out),
            Self::Tune(args) => args.run(out),
            Self::Eval(args) => args.run(out),
            Self::Diagnose(args) => args.run(out),
        }
    }
}
