//! Every encoder of `mv-quant` is an estimator of vectors.

use mv_quant::{Encoder, Precision, Query};

use crate::{AbstractEstimator, Codes};

impl AbstractEstimator for Encoder {
    type Object = [f32];
    type Query = Query;

    fn encode(&self, vector: &[f32]) -> Vec<u8> {
        assert_eq!(vector.len(), self.dim(), "the vector's dimension is not the encoder's");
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
}
