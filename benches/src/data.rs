//! Documents and queries, from a folder or generated. Documents are streamed, and their ids are their positions.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mv_index::{Document, Generator, Index, Progress};
use mv_input::{Batch, Source};

/// Each document's metadata puts it in one of this many buckets, for filters.
pub const BUCKETS: usize = 1000;

/// Neighbouring documents, which are often alike, fall in distant buckets.
pub fn bucket(position: usize) -> usize {
    position * 617 % BUCKETS
}

/// What to generate.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub documents: usize,
    pub queries: usize,
    /// Per document.
    pub vectors: usize,
    pub dim: usize,
    pub intrinsic_dim: usize,
    /// The length of a vector that is added to every unit vector.
    pub offset: f32,
}

impl Shape {
    pub const USUAL: Self =
        Self { documents: 4000, queries: 200, vectors: 32, dim: 128, intrinsic_dim: 48, offset: 0.0 };

    fn generator(&self) -> Generator {
        Generator::new(self.dim, self.intrinsic_dim, 0)
    }

    fn moved(&self, mut vectors: Vec<f32>) -> Vec<f32> {
        let step = self.offset / (self.dim as f32).sqrt();
        vectors.iter_mut().for_each(|x| *x += step);
        vectors
    }
}

#[derive(Clone, Debug)]
pub enum Origin {
    Folder(PathBuf),
    Generated(Shape),
}

#[derive(Clone)]
pub struct Data {
    pub origin: Origin,
    pub dim: usize,
    pub documents: usize,
    pub queries: Vec<Vec<f32>>,
}

type Stream<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

fn documents_source(folder: &Path) -> Source {
    Source { vectors: folder.join("vectors.npy"), doclens: Some(folder.join("doclens.npy")), ..Source::default() }
}

/// Each document's vectors.
fn read(source: &Source) -> Result<Stream<Vec<f32>>> {
    let split = |batch: Result<Batch>| match batch {
        Ok(Batch { vectors, doclens, dim, .. }) => {
            let mut rest = &vectors[..];
            doclens.iter().map(|rows| Ok(rest.split_off(..rows * dim).context("a batch is short")?.to_vec())).collect()
        }
        Err(error) => vec![Err(error)],
    };
    Ok(Box::new(source.open()?.flat_map(split)))
}

/// The entries along an array's first axis.
pub fn read_array(path: PathBuf) -> Result<Vec<Vec<f32>>> {
    read(&Source { vectors: path, ..Source::default() })?.collect()
}

impl Data {
    pub fn open(folder: &Path) -> Result<Self> {
        let summary = documents_source(folder).open()?.summary();
        let (documents, dim) = summary.documents.zip(summary.dim).context("vectors.npy has no shape")?;
        let queries = read_array(folder.join("queries.npy"))?;
        ensure!(documents > 0 && !queries.is_empty(), "there are {documents} documents and {} queries", queries.len());
        Ok(Self { origin: Origin::Folder(folder.canonicalize()?), dim, documents, queries })
    }

    pub fn generate(shape: Shape) -> Self {
        let generator = shape.generator();
        let queries = (0..shape.queries).map(|number| shape.moved(generator.query(number, 16))).collect();
        Self { origin: Origin::Generated(shape), dim: shape.dim, documents: shape.documents, queries }
    }

    pub fn prefix(&self, documents: usize, queries: usize) -> Self {
        let queries = self.queries.iter().take(queries).cloned().collect();
        Self { origin: self.origin.clone(), dim: self.dim, documents: documents.min(self.documents), queries }
    }

    pub fn query_slices(&self) -> Vec<&[f32]> {
        self.queries.iter().map(Vec::as_slice).collect()
    }

    pub fn stream(&self) -> Result<Stream<Document>> {
        let vectors = match self.origin {
            Origin::Folder(ref folder) => read(&documents_source(folder))?,
            Origin::Generated(shape) => {
                let generator = shape.generator();
                Box::new((0..).map(move |number| Ok(shape.moved(generator.document(number, shape.vectors).vectors))))
            }
        };
        Ok(Box::new(vectors.take(self.documents).enumerate().map(|(position, vectors)| {
            let metadata = serde_json::json!({ "bucket": bucket(position) });
            Ok(Document::new(position.to_string(), vectors?).with_metadata(metadata))
        })))
    }

    pub fn load(&self) -> Result<Vec<Document>> {
        self.stream()?.collect()
    }

    /// Adds all the documents in one transaction.
    pub fn add_to(&self, index: &Index) -> Result<()> {
        self.add_buckets_to(index, BUCKETS)
    }

    /// The same for those in so many of the first buckets.
    pub fn add_buckets_to(&self, index: &Index, buckets: usize) -> Result<()> {
        let mut writer = index.writer(Progress::default())?;
        for (position, document) in self.stream()?.enumerate() {
            let Document { id, vectors, metadata } = document?;
            if bucket(position) < buckets {
                writer.add(&id, &vectors, metadata.as_ref())?;
            }
        }
        Ok(writer.commit()?)
    }
}

impl fmt::Display for Data {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if matches!(self.origin, Origin::Generated(_)) { "generated " } else { "" };
        write!(out, "{} {kind}documents of dimension {}, {} queries", self.documents, self.dim, self.queries.len())
    }
}

pub fn vectors_of(documents: &[Document]) -> Vec<&[f32]> {
    documents.iter().map(|document| &document.vectors[..]).collect()
}
