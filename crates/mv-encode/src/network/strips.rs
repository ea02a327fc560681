//! Parts of row-major matrices.

use mv_kernels::Scores;

/// Some columns of each row, for one thread to write.
pub(super) type Strip<'a> = Vec<&'a mut [f32]>;

/// Divides rows of `width` into strips of `columns`. The last may be narrower.
pub(super) fn strips(matrix: &mut [f32], width: usize, columns: usize) -> Vec<Strip<'_>> {
    let rows = matrix.len() / width;
    let mut strips: Vec<Strip> = (0..width.div_ceil(columns)).map(|_| Vec::with_capacity(rows)).collect();
    for row in matrix.chunks_exact_mut(width) {
        strips.iter_mut().zip(row.chunks_mut(columns)).for_each(|(strip, part)| strip.push(part));
    }
    strips
}

#[inline(always)]
pub(super) fn add_to(sum: &mut [f32], values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// Writes a block of a product from `column` on, as far as the row goes.
#[inline(always)]
pub(super) fn put(row: &mut [f32], column: usize, values: Scores) {
    let rest = row.get_mut(column..).unwrap_or_default();
    match rest.first_chunk_mut() {
        Some(whole) => *whole = values,
        None => rest.copy_from_slice(&values[..rest.len()]),
    }
}

/// Like [`put`], but adds to what is there.
#[inline(always)]
pub(super) fn add(row: &mut [f32], column: usize, mut values: Scores) {
    let rest = row.get_mut(column..).unwrap_or_default();
    match rest.first_chunk_mut() {
        Some(whole) => {
            add_to(&mut values, whole as &Scores);
            *whole = values;
        }
        None => add_to(rest, &values),
    }
}
