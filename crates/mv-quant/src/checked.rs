//! The everyday calls, for input that may be wrong: each gives an error where its twin would panic.

use crate::error::check_rows;
use crate::{Encoder, Error, MultiQuery, Precision, Query};

impl Encoder {
    /// Checks that `vector` is finite, and of this encoder's dimension.
    pub fn check_vector(&self, vector: &[f32]) -> Result<(), Error> {
        self.check_dim(vector)?;
        check_rows(vector, self.dim)
    }

    /// Checks that `code` is as long as this encoder's codes.
    pub fn check_code(&self, code: &[u8]) -> Result<(), Error> {
        match code.len() == self.code_len() {
            true => Ok(()),
            false => Err(Error::CodeLength { expected: self.code_len(), found: code.len() }),
        }
    }

    fn check_codes(&self, codes: &[u8]) -> Result<(), Error> {
        if codes.len().is_multiple_of(self.code_len()) { Ok(()) } else { self.check_code(codes) }
    }

    /// [`Encoder::encode`], unless the vectors are not whole and finite.
    pub fn try_encode(&self, vectors: &[f32]) -> Result<Vec<u8>, Error> {
        check_rows(vectors, self.dim)?;
        Ok(self.encode(vectors))
    }

    /// [`Encoder::prepare`], unless [`Encoder::check_vector`] fails.
    pub fn try_prepare(&self, query: &[f32]) -> Result<Query, Error> {
        self.check_vector(query)?;
        Ok(self.prepare(query))
    }

    /// [`Encoder::prepare_many`], unless the vectors are not whole and finite.
    pub fn try_prepare_many(&self, vectors: &[f32], precision: Precision) -> Result<MultiQuery, Error> {
        check_rows(vectors, self.dim)?;
        Ok(self.prepare_many(vectors, precision))
    }

    /// [`Encoder::similarity`], unless the query is another encoder's or the code has another length.
    pub fn try_similarity(&self, query: &Query, code: &[u8]) -> Result<f32, Error> {
        self.check_stamp(query.stamp)?;
        self.check_code(code)?;
        Ok(self.similarity(query, code))
    }

    /// [`Encoder::error_bound`], unless the query is another encoder's or the code has another length.
    pub fn try_error_bound(&self, query: &Query, code: &[u8]) -> Result<f32, Error> {
        self.check_stamp(query.stamp)?;
        self.check_code(code)?;
        Ok(self.error_bound(query, code))
    }

    /// [`Encoder::maxsim`], unless the query is another encoder's or the codes are not whole.
    pub fn try_maxsim(&self, query: &MultiQuery, codes: &[u8]) -> Result<f32, Error> {
        self.check_stamp(query.stamp)?;
        self.check_codes(codes)?;
        Ok(self.maxsim(query, codes))
    }
}
