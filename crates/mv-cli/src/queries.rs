//! Queries, from vectors or from text.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mv_index::metrics::Latency;
use mv_index::passages::{self, Marks, Per};
use mv_index::{Index, Keywords, SearchOptions};
use mv_input::{Layout, Options, Qrels, Repeats, Role, Source, read_ids, read_texts};

use crate::model::{ModelChoice, Precision};
use crate::progress::Bar;
use crate::reading::{Quotes, advised, tell_notes};
use crate::results::{Passage, Row};
use crate::{documents, terminal, text};

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("asked").required(true))]
pub struct QueryFiles {
    /// The queries' vectors, in any format that `add --vectors` reads
    #[arg(long, value_name = "FILE", group = "asked")]
    queries: Option<PathBuf>,
    /// The queries as text: .jsonl, .json, .parquet, .tsv, .csv, or .txt with one on each line
    #[arg(long, value_name = "FILE", group = "asked")]
    text_queries: Option<PathBuf>,
    /// How many vectors each query has
    #[arg(long, value_name = "FILE", requires = "queries")]
    query_doclens: Option<PathBuf>,
    /// Which array, column or field holds the queries' vectors
    #[arg(long, visible_alias = "query-key", value_name = "NAME", requires = "queries")]
    query_vector_field: Option<String>,
    /// Which column or field holds the queries' text
    #[arg(long, value_name = "NAME", requires = "text_queries")]
    query_text_field: Option<String>,
    /// Which column or field holds the queries' ids
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    query_id_field: Vec<String>,
    /// What quotes in a table of queries do, where the file leaves it open
    #[arg(long, value_enum, requires = "text_queries")]
    query_quotes: Option<Quotes>,
    /// One id for each query [default: the file's own, or 0, 1, ...]
    #[arg(long, value_name = "FILE")]
    query_ids: Option<PathBuf>,
    /// Use only the first N queries
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// The model for text queries, if the index remembers none or its files now lie elsewhere
    #[arg(long, value_name = "NAME_OR_FOLDER", conflicts_with = "queries")]
    model: Option<PathBuf>,
    /// The numbers that the model computes with [default: the quickest that keep its vectors]
    #[arg(long, value_enum, conflicts_with = "queries")]
    precision: Option<Precision>,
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
    pub fn are_given(&self) -> bool {
        self.queries.is_some() || self.text_queries.is_some()
    }

    /// A question from the command line, in place of the files.
    pub fn ask(&self, index: &Index, question: &str) -> Result<Queries> {
        if Path::new(question).is_file() {
            terminal::tell(format_args!(
                "note: {question:?} is taken as a question; a file needs --queries or --text-queries"
            ));
        }
        self.encode(index, vec![("0".to_owned(), question.to_owned())], None)
    }

    /// With `qrels`, only the queries that have labels.
    pub fn load(&self, index: &Index, qrels: Option<&Qrels>) -> Result<Queries> {
        let options = Options {
            role: Role::Queries,
            id_fields: self.query_id_field.clone(),
            text_field: self.query_text_field.clone(),
            vector_field: self.query_vector_field.clone(),
            quotes: self.query_quotes.map(Into::into),
            repeats: Repeats::Allow,
            ..Options::default()
        };
        let advised = |error| advised(error, Role::Queries);
        let path = self.queries.as_ref().or(self.text_queries.as_ref()).context("give --queries or --text-queries")?;
        if self.queries.is_none() {
            let texts = self.read_texts(path, &options, index).map_err(advised)?;
            return self.encode(index, require_any(texts, path)?, qrels);
        }
        let queries = self.read_vectors(path, &options, index).map_err(advised)?;
        tell_notes(&options);
        let (ids, vectors) = self.select(require_any(queries, path)?, qrels)?;
        Ok(Queries { ids, encoded: Encoded::Vectors(vectors) })
    }

    fn encode(&self, index: &Index, mut texts: Vec<(String, String)>, qrels: Option<&Qrels>) -> Result<Queries> {
        if let Some(path) = &self.query_ids {
            let ids = read_ids(path)?;
            ensure!(ids.len() == texts.len(), "{}: {} ids, but {} queries", path.display(), ids.len(), texts.len());
            texts.iter_mut().zip(ids).for_each(|((own, _), id)| *own = id);
        }
        let (ids, texts) = self.select(texts, qrels)?;
        let model = ModelChoice { name: self.model.as_deref(), precision: self.precision };
        let questions = text::Questions::encode(index, model, &texts, &Bar::new())?;
        Ok(Queries { ids, encoded: Encoded::Text(questions) })
    }

    /// The ids and the queries that count. A benchmark's file holds those of all its splits.
    fn select<T>(&self, mut queries: Vec<(String, T)>, qrels: Option<&Qrels>) -> Result<(Vec<String>, Vec<T>)> {
        if let Some(Qrels { grades, .. }) = qrels {
            let all = queries.len();
            queries.retain(|(id, _)| grades.contains_key(id));
            let example = grades.keys().next().map_or("", String::as_str);
            ensure!(
                !queries.is_empty(),
                "no query has labels, which are for ids such as {example:?}; give --query-ids"
            );
            if queries.len() < all {
                terminal::tell(format_args!("note: measuring the {} of {all} queries that have labels", queries.len()));
            }
        }
        Ok(queries.into_iter().take(self.limit.unwrap_or(usize::MAX)).unzip())
    }

    fn read_texts(&self, path: &Path, options: &Options, index: &Index) -> Result<Vec<(String, String)>> {
        if text::is_files(path) {
            return text::read_files(path, Some(index));
        }
        let mut texts = Vec::new();
        for text in read_texts(path, options)? {
            let text = text?;
            texts.push((text.id.unwrap_or_else(|| texts.len().to_string()), text.text));
        }
        Ok(texts)
    }

    fn read_vectors(&self, path: &Path, options: &Options, index: &Index) -> Result<Vec<(String, Vec<f32>)>> {
        let source = Source {
            vectors: path.to_owned(),
            doclens: self.query_doclens.clone(),
            ids: self.query_ids.clone(),
            options: options.clone(),
            ..Source::default()
        };
        let (info, mut queries, mut has_ids) = (index.info()?, Vec::new(), false);
        let hinted = |error: anyhow::Error| match read_texts(path, options).map(|mut texts| texts.next()) {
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

fn require_any<T>(queries: Vec<T>, path: &Path) -> Result<Vec<T>> {
    ensure!(!queries.is_empty(), "{}: there are no queries in it", path.display());
    Ok(queries)
}

impl Queries {
    /// For a search by keywords alone.
    pub fn without_vectors() -> Self {
        Self { ids: vec!["0".to_owned()], encoded: Encoded::Vectors(vec![Vec::new()]) }
    }

    /// None if they are vectors.
    pub fn texts(&self) -> Option<Vec<&str>> {
        match &self.encoded {
            Encoded::Vectors(_) => None,
            Encoded::Text(questions) => Some(questions.texts()),
        }
    }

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
    pub fn search(
        &self,
        index: &Index,
        keywords: Option<&[Keywords]>,
        options: &SearchOptions,
        per_text: bool,
    ) -> Result<Vec<Vec<Row>>> {
        let per = if per_text { Per::Text } else { Per::Passage };
        let found = match keywords {
            Some(keywords) => passages::search_with_keywords(index, &self.vectors(), keywords, options, per)?,
            None => passages::search(index, &self.vectors(), options, per)?,
        };
        Ok(found.into_iter().map(|hits| hits.into_iter().map(Row::from).collect()).collect())
    }

    /// How long one query takes to encode, if they are text.
    pub fn encoding_latency(&self) -> Result<Option<Latency>> {
        match &self.encoded {
            Encoded::Vectors(_) => Ok(None),
            Encoded::Text(questions) => questions.latency().map(Some),
        }
    }

    /// Finds the words of the passages in [`Queries::search`]'s results that text queries and keywords matched.
    pub fn mark(&self, keywords: Option<&[Keywords]>, results: &mut [Vec<Row>]) -> Result<()> {
        for (at, rows) in results.iter_mut().enumerate() {
            for row in rows {
                let Some(Passage { hit, .. }) = row.passage.take() else { continue };
                let marks = match &self.encoded {
                    Encoded::Vectors(_) => Marks::plain(&hit),
                    Encoded::Text(questions) => questions.marks(at, &hit)?,
                };
                row.passage = Some(Passage::new(marks.with_keywords(&hit, keywords.map(|each| each[at].text)), hit));
            }
        }
        Ok(())
    }
}
