//! Ranges for scalar quantization.

use super::rounding::{Rounder, extremes, top_level};

/// The scale and shift of levels that run from `low` to `high`.
pub(super) fn spanning(low: f32, high: f32, bits: u8) -> (f32, f32) {
    ((high - low) / top_level(bits), low.midpoint(high))
}

pub(super) fn own_range(values: &[f32], bits: u8) -> (f32, f32) {
    let (low, high) = extremes(values);
    spanning(low, high, bits)
}

/// The range with the least squared error on `values`, among their extremes and multiples of their deviation.
pub(super) fn calibrate(values: &[f32], bits: u8) -> (f32, f32) {
    let mean_of =
        |term: &dyn Fn(f64) -> f64| values.iter().map(|x| term(f64::from(*x))).sum::<f64>() / values.len() as f64;
    let mean = mean_of(&|x| x);
    let deviation = mean_of(&|x| (x - mean).powi(2)).sqrt();
    let (low, high) = extremes(values);
    let clipped = (4..=32).map(|quarters| {
        let reach = deviation * f64::from(quarters) / 4.0;
        (low.max((mean - reach) as f32), high.min((mean + reach) as f32))
    });
    let mut rounder = Rounder { bits, levels: &mut vec![0; values.len()], centred: vec![0.0; values.len()] };
    let errors = clipped.chain([(low, high)]).map(|(low, high)| {
        let (scale, shift) = rounder.round_over(values, spanning(low, high, bits));
        let gaps = values.iter().zip(&rounder.centred).map(|(x, level)| f64::from(x - level * scale - shift).powi(2));
        (gaps.sum::<f64>(), (low, high))
    });
    errors.min_by(|a, b| a.0.total_cmp(&b.0)).map_or((low, high), |(_, range)| range)
}
