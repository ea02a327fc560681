//! Prints each encoder's size, its mean error and its mean error bound, on generated vectors.

use mv_quant::{Encoder, EncoderOptions, Encoding, Metric};

fn main() -> Result<(), mv_quant::Error> {
    let (dim, count) = (128, 2000);
    let vectors: Vec<f32> = (0..dim * count).map(|i| (i as f32).powf(1.3).sin()).collect();
    let options = EncoderOptions { metric: Metric::Cosine, ..EncoderOptions::default() };
    println!("{:16} {:>5} {:>8} {:>8}", "encoder", "bytes", "error", "bound");
    for encoding in Encoding::all() {
        let encoder = Encoder::fit(encoding, dim, &vectors, &options)?;
        let (codes, query) = (encoder.encode(&vectors), encoder.prepare(&vectors[..dim]));
        let (mut error, mut bound) = (0.0, 0.0);
        for (vector, code) in vectors.chunks(dim).zip(codes.chunks(encoder.code_len())) {
            error += (encoder.similarity(&query, code) - Metric::Cosine.similarity(&vectors[..dim], vector)).abs();
            bound += encoder.error_bound(&query, code);
        }
        let (name, bytes) = (encoding.to_string(), encoder.code_len());
        println!("{name:16} {bytes:5} {:8.5} {:8.5}", error / count as f32, bound / count as f32);
    }
    Ok(())
}
