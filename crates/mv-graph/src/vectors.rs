//! Every encoder of `mv-quant` is an estimator of vectors.

use mv_quant::{Encoder, EncoderOptions, Encoding, Metric, Precision, Query};

use crate::{AbstractEstimator, BuildOptions, Cause, Codes, Error, Hnsw, Mode};

impl Hnsw<Encoder> {
    /// An empty graph of vectors, with the default options.
    ///
    /// An encoding that learns from a sample is an error here: give [`Hnsw::new`] an encoder from [`Encoder::fit`].
    pub fn for_vectors(dim: usize, metric: Metric, encoding: Encoding) -> Result<Self, Error> {
        let fitted = Encoder::fit(encoding, dim, &[], &EncoderOptions { metric, ..EncoderOptions::default() });
        let encoder = fitted.map_err(|error| Error::Estimator(error.into()))?;
        Self::try_new(encoder, Mode::Asymmetric, BuildOptions::default())
    }
}

impl AbstractEstimator for Encoder {
    type Object = [f32];
    type Query = Query;

    fn encode(&self, vector: &[f32]) -> Vec<u8> {
        Encoder::encode(self, vector)
    }

    fn prepare(&self, vector: &[f32]) -> Query {
        Encoder::prepare(self, vector)
    }

    fn prepare_code(&self, code: &[u8]) -> Query {
        Encoder::prepare_code(self, code, Precision::Fast)
    }

    fn compare(&self, query: &Query, code: &[u8]) -> f32 {
        self.similarity(query, code)
    }

    #[inline]
    fn compare_many(&self, query: &Query, codes: &Codes, nodes: &[u32], out: &mut [f32]) {
        nodes.iter().for_each(|node| mv_kernels::prefetch(codes.get(*node)));
        self.similarities(query, |at| codes.get(nodes[at]), out);
    }

    fn check_object(&self, vector: &[f32]) -> Result<(), Cause> {
        Ok(self.check_vector(vector)?)
    }

    fn check_code(&self, code: &[u8]) -> Result<(), Cause> {
        Ok(Encoder::check_code(self, code)?)
    }
}
