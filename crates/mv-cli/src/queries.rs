//! Queries, from vectors or from text.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mv_cli::input::{Layout, Source, read_ids, read_texts};
use mv_index::{Index, SearchOptions};

use crate::progress::Bar;
use crate::results::Row;
use crate::{documents, terminal, text};

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("asked").required(true))]
pub struct QueryFiles {
    /// The queries' vectors, in any format that `add --vectors` reads
    #[arg(long, value_name = "FILE", group = "asked")]
    queries: Option<PathBuf>,
    /// The queries as text: .jsonl, .tsv, .csv, or .txt with one on each line
    #[arg(long, value_name = "FILE", group = "asked")]
    text_queries: Option<PathBuf>,
    /// How many vectors each query has
    #[arg(long, value_name = "FILE", requires = "queries")]
    query_doclens: Option<PathBuf>,
    /// Which array, column or field holds the queries' vectors
    #[arg(long, value_name = "NAME", requires = "queries")]
    query_key: Option<String>,
    /// One id for each query [default: the file's own, or 0, 1, ...]
    #[arg(long, value_name = "FILE")]
    query_ids: Option<PathBuf>,
    /// Use only the first N queries
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// The model for text queries, if the index remembers none or its folder has moved
    #[arg(long, value_name = "NAME_OR_FOLDER", conflicts_with = "queries")]
    model: Option<PathBuf>,
}

pub struct Queries {
    pub ids: Vec<String>,
    encoded: Encoded,
}

enum Encoded {
    Vectors(Vec<Vec<f32>>),
    Text(text::Questions),
}

impl QueryFiles {
    /// Reads the files, unless a `question` takes their place.
    pub fn load(&self, index: &Index, question: Option<&str>) -> Result<Queries> {
        let limit = self.limit.unwrap_or(usize::MAX);
        if let Some(path) = &self.queries {
            let queries = self.read_vectors(path, index)?;
            require_any(&queries, path)?;
            let (ids, vectors) = queries.into_iter().take(limit).unzip();
            return Ok(Queries { ids, encoded: Encoded::Vectors(vectors) });
        }
        if let Some(file) = question.filter(|question| Path::new(question).is_file()) {
            terminal::tell(format_args!(
                "note: {file:?} is taken as a question; a file needs --queries or --text-queries"
            ));
        }
        let (mut ids, mut texts) = (vec!["0".to_owned()], Vec::from_iter(question.map(str::to_owned)));
        if let Some(path) = &self.text_queries {
            (ids, texts) =
                read_texts(path)?.map(|text| text.map(|text| (text.id, text.text))).collect::<Result<_>>()?;
            require_any(&texts, path)?;
        }
        if let Some(path) = &self.query_ids {
            ids = read_ids(path)?;
            ensure!(ids.len() == texts.len(), "{}: {} ids, but {} queries", path.display(), ids.len(), texts.len());
        }
        ids.truncate(limit);
        let questions = text::Questions::encode(index, self.model.as_deref(), &texts[..ids.len()], &Bar::new())?;
        Ok(Queries { ids, encoded: Encoded::Text(questions) })
    }

    fn read_vectors(&self, path: &Path, index: &Index) -> Result<Vec<(String, Vec<f32>)>> {
        let source = Source {
            vectors: path.to_owned(),
            key: self.query_key.clone(),
            doclens: self.query_doclens.clone(),
            ids: self.query_ids.clone(),
            metadata: None,
        };
        let (info, mut queries, mut has_ids) = (index.info()?, Vec::new(), false);
        let hinted = |error: anyhow::Error| match read_texts(path).map(|mut texts| texts.next()) {
            Ok(Some(Ok(_))) => anyhow::anyhow!("{error:#}; for queries that are text, use --text-queries"),
            _ => error,
        };
        let reader = source.open().map_err(hinted)?;
        let layout = reader.summary().layout;
        for batch in reader {
            let batch = batch.map_err(hinted)?;
            has_ids = batch.ids.is_some();
            let split = documents::split(&batch, layout, &info.options, (0, queries.len()));
            let split = split.with_context(|| path.display().to_string())?;
            queries.extend(split.into_iter().map(|(id, vectors)| (id, vectors.to_vec())));
        }
        if layout == Layout::OneRowEach && !has_ids && queries.len() > 1 && info.vectors > info.documents {
            terminal::tell(format_args!(
                "note: the {} rows are one query; --query-doclens divides them",
                queries.len()
            ));
            return Ok(vec![("0".into(), queries.into_iter().flat_map(|(_, vector)| vector).collect())]);
        }
        Ok(queries)
    }
}

fn require_any<T>(queries: &[T], path: &Path) -> Result<()> {
    ensure!(!queries.is_empty(), "{}: there are no queries in it", path.display());
    Ok(())
}

impl Queries {
    pub fn vectors(&self) -> Vec<&[f32]> {
        match &self.encoded {
            Encoded::Vectors(vectors) => vectors.iter().map(Vec::as_slice).collect(),
            Encoded::Text(questions) => questions.vectors(),
        }
    }

    /// Runs and labels go by id, so there two queries cannot share one.
    pub fn require_distinct_ids(&self) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        self.ids.iter().find(|id| !seen.insert(*id)).map_or(Ok(()), |id| bail!("two queries have the id {id:?}"))
    }

    /// Each query's results. With `per_text`, a text that was split appears once.
    pub fn search(&self, index: &Index, options: &SearchOptions, per_text: bool) -> Result<Vec<Vec<Row>>> {
        text::search(index, &self.vectors(), options, per_text)
    }

    /// Finds the matching words of the passages in [`Queries::search`]'s results, if the queries are text.
    pub fn mark(&self, results: &mut [Vec<Row>]) -> Result<()> {
        match &self.encoded {
            Encoded::Vectors(_) => Ok(()),
            Encoded::Text(questions) => questions.mark(results),
        }
    }
}
