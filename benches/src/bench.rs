//! The command line, and what the suites of one run share.

use std::cell::OnceCell;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use mv_index::{Encoding, IndexOptions, Preset};

use crate::build::Built;
use crate::data::{Data, Shape};

/// Prints Markdown tables of recall, latency and size.
#[derive(clap::Parser)]
#[command(bin_name = "cargo xtask bench")]
pub struct Args {
    /// Suites, such as `store`, or parts of them, such as `store/filters` [default: all]
    pub suites: Vec<String>,
    /// Fit the search's constants to the data, in place of the suites
    #[arg(long, conflicts_with = "suites")]
    pub refit: bool,
    /// A folder with vectors.npy, doclens.npy, queries.npy and, optionally, truth.npy and truth_scores.npy [default:
    /// generated data]
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
    /// Use the first N documents [default: all, or a few thousand where a part builds many indexes]
    #[arg(long, value_name = "N")]
    documents: Option<NonZeroUsize>,
    /// Use the first N queries [default: 200, or fewer where a part searches exactly for each row]
    #[arg(long, value_name = "N")]
    queries: Option<NonZeroUsize>,
    /// Keep the default index of these documents here: built if missing, reused otherwise, and never changed
    #[arg(long, value_name = "PATH")]
    index: Option<PathBuf>,
    /// The encoders for `encoders`, separated by commas [default: all]
    #[arg(long, value_delimiter = ',', default_values_t = Encoding::all(), hide_default_value = true)]
    pub encoders: Vec<Encoding>,
    /// The presets for `recall`, separated by commas
    #[arg(long, value_delimiter = ',', default_value = "compact,balanced,precise")]
    pub presets: Vec<Preset>,
    /// How long a part of `server` keeps up its load
    #[arg(long, value_name = "N", default_value = "60")]
    seconds: NonZeroU64,
    /// The program that `server` measures [default: a release build of this workspace's]
    #[arg(long, value_name = "PATH")]
    pub mvsearch: Option<PathBuf>,
}

pub struct Bench {
    pub args: Args,
    pub data: Data,
    default_index: OnceCell<Built>,
}

impl Bench {
    pub fn new(args: Args) -> Result<Self> {
        let data = match &args.data {
            Some(folder) => Data::open(folder)?,
            None => Data::generate(Shape {
                documents: args.documents.map_or(20_000, usize::from),
                queries: args.queries.map_or(Shape::USUAL.queries, usize::from),
                ..Shape::USUAL
            }),
        };
        let mut bench = Self { args, data, default_index: OnceCell::new() };
        bench.data = bench.prefix(usize::MAX, 200);
        Ok(bench)
    }

    pub fn duration(&self) -> Duration {
        Duration::from_secs(self.args.seconds.get())
    }

    /// The data, cut to this size unless the command line gives another.
    pub fn prefix(&self, documents: usize, queries: usize) -> Data {
        self.cut(&self.data, documents, queries)
    }

    pub fn cut(&self, data: &Data, documents: usize, queries: usize) -> Data {
        data.prefix(self.args.documents.map_or(documents, usize::from), self.args.queries.map_or(queries, usize::from))
    }

    /// The index of all the data at default settings.
    pub fn default_index(&self) -> Result<&Built> {
        if let Some(built) = self.default_index.get() {
            return Ok(built);
        }
        let options = IndexOptions::new(self.data.dim);
        let built = match &self.args.index {
            Some(path) if path.exists() => Built::open(path)?,
            Some(path) => Built::at(path, options, |index| self.data.add_to(index))?,
            None => Built::new(&self.data, options)?,
        };
        let (found, wanted) = (built.index.len()?, self.data.documents);
        ensure!(found == wanted, "the index at --index has {found} documents, but the data has {wanted}");
        Ok(self.default_index.get_or_init(|| built))
    }

    /// Runs `work` on a default index that this process built, and whose cost is therefore known.
    pub fn with_fresh_index<T>(&self, work: impl FnOnce(&Built) -> Result<T>) -> Result<T> {
        match self.default_index()? {
            built if built.cost.seconds.is_some() => work(built),
            _ => work(&Built::new(&self.data, IndexOptions::new(self.data.dim))?),
        }
    }
}
