//! Recall against latency, as an SVG.

use anyhow::Result;
use mv_index::Recall;
use plotters::prelude::*;

use crate::terminal::effort;

/// Each point is a recall and its mean latency in milliseconds. The first is the setting that was asked for.
pub fn svg(points: &[(Recall, f64)]) -> Result<String> {
    let place = |(recall, latency): &(Recall, f64)| (latency.max(1e-4), f64::from(recall.recall));
    let mut curve: Vec<_> = points.iter().collect();
    curve.sort_by_key(|(recall, _)| recall.ef.unwrap_or(usize::MAX));
    let (fastest, slowest, lowest) = points
        .iter()
        .map(place)
        .fold((f64::MAX, 0.0, 0.99), |(left, right, low), (x, y)| (x.min(left), x.max(right), y.min(low)));
    let (asked, margin) = (&points[0].0, (1.0 - lowest) / 8.0);

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (760, 480)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(format!("{} queries, against {}", asked.queries, asked.reference), ("sans-serif", 16))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(60)
        .build_cartesian_2d((fastest / 1.3..slowest * 1.6).log_scale(), lowest - margin..1.0 + margin / 4.0)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .x_label_formatter(&|ms| format!("{}", *ms as f32))
        .x_desc("mean latency, ms")
        .y_desc(format!("recall@{}", asked.k))
        .draw()?;
    chart.draw_series(LineSeries::new(curve.into_iter().map(place), BLUE.stroke_width(2)))?;
    chart.draw_series(points.iter().enumerate().map(|(at, point)| {
        EmptyElement::at(place(point))
            + Circle::new((0, 0), 4, if at == 0 { RED } else { BLUE }.filled())
            + Text::new(effort(point.0.ef), (6, 8), ("sans-serif", 13))
    }))?;
    area.present()?;
    drop((chart, area));
    Ok(svg)
}
