//! How many principal components hold most of a sample's variance. Only eigenvalues are needed, so there is no call
//! for a linear algebra library.

/// The fewest components that hold `share` of the variance of the rows of `vectors`.
pub(super) fn components(mut vectors: Vec<f32>, dim: usize, share: f64) -> usize {
    let rows = vectors.len() / dim;
    let mut mean = vec![0.0; dim];
    vectors.iter().zip((0..dim).cycle()).for_each(|(x, at)| mean[at] += f64::from(*x));
    vectors.iter_mut().zip(mean.iter().cycle()).for_each(|(x, sum)| *x -= (sum / rows as f64) as f32);
    let largest = vectors.iter().fold(0.0f32, |largest, x| largest.max(x.abs()));
    if largest == 0.0 {
        return 0;
    }
    vectors.iter_mut().for_each(|x| *x /= largest);

    // The rows' Gram matrix and the columns' have the same eigenvalues, so take the smaller.
    if rows > dim {
        vectors = (0..dim).flat_map(|column| vectors[column..].iter().step_by(dim).copied()).collect();
    }
    let lines = || vectors.chunks_exact(rows.max(dim));
    let gram = lines().map(|a| lines().map(|b| f64::from(mv_kernels::active().dot(a, b))).collect()).collect();
    let values = falling_eigenvalues(gram);
    let wanted = share * values.iter().sum::<f64>();
    (0..values.len()).take_while(|count| values[..*count].iter().sum::<f64>() < wanted).count()
}

/// Of a positive semidefinite matrix, by bisection on the count of negative pivots (Sylvester's law of inertia).
fn falling_eigenvalues(matrix: Vec<Vec<f64>>) -> Vec<f64> {
    let bands = tridiagonal(matrix);
    let trace: f64 = bands.iter().map(|(diagonal, _)| diagonal).sum();
    let count_below = |x: f64| {
        let (mut count, mut carried) = (0, 0.0);
        for (diagonal, next_squared) in &bands {
            let pivot = Some(diagonal - x - carried).filter(|pivot| *pivot != 0.0).unwrap_or(f64::EPSILON * trace);
            count += usize::from(pivot < 0.0);
            carried = next_squared / pivot;
        }
        count
    };
    let nth_smallest = |nth: usize| {
        let halve = |(low, high): (f64, f64), _| match low.midpoint(high) {
            middle if count_below(middle) > nth => (low, middle),
            middle => (middle, high),
        };
        (0..32).fold((0.0, trace), halve).1
    };
    (0..bands.len()).rev().map(nth_smallest).collect()
}

/// Householder's reduction: each diagonal entry, with the square of the entry beside it.
fn tridiagonal(mut matrix: Vec<Vec<f64>>) -> Vec<(f64, f64)> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut bands = Vec::new();
    while let Some(mut v) = matrix.pop() {
        let diagonal = v.pop().unwrap_or_default();
        matrix.iter_mut().for_each(|row| row.truncate(v.len()));
        let squared = dot(&v, &v);
        bands.push((diagonal, squared));
        let Some(last) = v.last_mut().filter(|_| squared > 1e-100) else { continue };
        *last += squared.sqrt().copysign(*last);
        let scale = 2.0 / dot(&v, &v);
        let mut w: Vec<f64> = matrix.iter().map(|row| scale * dot(row, &v)).collect();
        let along = scale * dot(&v, &w) / 2.0;
        w.iter_mut().zip(&v).for_each(|(w, v)| *w -= along * v);
        for (row, (v_row, w_row)) in matrix.iter_mut().zip(v.iter().zip(&w)) {
            row.iter_mut().zip(v.iter().zip(&w)).for_each(|(x, (v, w))| *x -= v_row * w + w_row * v);
        }
    }
    bands
}

#[test]
fn eigenvalues_match_a_closed_form() {
    // The matrix min(i, j) has the eigenvalues 1 / (4 sin^2((2k - 1) pi / (4n + 2))).
    let values = falling_eigenvalues((1..=9).map(|i| (1..=9).map(|j| f64::from(i.min(j))).collect()).collect());
    for (value, k) in values.iter().zip(1..) {
        let expected = 0.25 / (f64::from(2 * k - 1) * std::f64::consts::PI / 38.0).sin().powi(2);
        assert!((value - expected).abs() < 1e-6, "{values:?}");
    }
}
