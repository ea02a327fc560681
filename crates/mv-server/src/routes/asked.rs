//! From a request's query to vectors.

use mv_index::Index;
use mv_index::text::{Marks, Question, TextHit, TextIndex};

use crate::call::Call;
use crate::problem::Result;
use crate::wire::Query;

/// A query that is ready to be searched for.
pub enum Asked {
    Vectors(Vec<f32>),
    Question(TextIndex, Question),
}

impl Asked {
    pub fn new(call: &Call, index: &Index, query: Query, model: Option<&str>) -> Result<Self> {
        match query {
            Query::Vectors(vectors) => Ok(Self::Vectors(vectors.into_query(index.dim())?)),
            Query::Text(text) => {
                let texts = call.state.models.text_index(index, model, &call.progress)?;
                let question = texts.encode_queries(&[text], &call.progress)?.remove(0);
                Ok(Self::Question(texts, question))
            }
        }
    }

    pub fn vectors(&self) -> &[f32] {
        match self {
            Self::Vectors(vectors) => vectors,
            Self::Question(_, question) => &question.vectors,
        }
    }

    pub fn warning(&self) -> Option<String> {
        let Self::Question(texts, question) = self else { return None };
        question.truncated.then(|| format!("the question was cut at the model's {} tokens", texts.model().max_tokens()))
    }

    pub fn marks(&self, hit: &TextHit) -> Result<Marks> {
        match self {
            Self::Vectors(_) => Ok(Marks::plain(hit)),
            Self::Question(texts, question) => Ok(texts.marks(question, hit)?),
        }
    }
}
