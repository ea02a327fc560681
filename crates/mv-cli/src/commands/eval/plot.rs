//! Recall against latency, as an SVG.

use anyhow::Result;
use mv_index::metrics::Point;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::report::Report;
use crate::terminal::effort;

const SIZE: (u32, u32) = (800, 520);
const FONT: &str = "sans-serif";
const LINE: RGBColor = RGBColor(31, 102, 172);
const DEFAULT: RGBColor = RGBColor(202, 62, 30);
const GRID: RGBColor = RGBColor(228, 228, 228);
const REMARK: RGBColor = RGBColor(90, 90, 90);
/// The time axis goes this far past the slowest point, to leave room for its label.
const LABEL_ROOM: f64 = 1.2;
/// The recall axis spans at least this much.
const LEAST_SPAN: f64 = 0.02;
/// Where a label starts from its point, and about the room that it takes, in pixels.
const LABEL_OFFSET: (i32, i32) = (8, 8);
const LABEL_SIZE: (i32, i32) = (60, 15);

/// Median latency and recall.
fn place(point: &Point) -> (f64, f64) {
    (point.latency.p50, f64::from(point.recall.recall))
}

/// The points that no other beats in both time and recall, from left to right.
fn frontier(points: &[Point]) -> Vec<(f64, f64)> {
    let mut places: Vec<(f64, f64)> = points.iter().map(place).collect();
    places.sort_by(|a, b| a.0.total_cmp(&b.0));
    places.dedup_by(|slower, kept| slower.1 < kept.1);
    places
}

fn label(point: &Point) -> String {
    if point.is_default { "default".to_owned() } else { effort(point.recall.ef) }
}

pub fn svg(report: &Report) -> Result<String> {
    let mut svg = String::new();
    draw(&SVGBackend::with_string(&mut svg, SIZE).into_drawing_area(), report)?;
    Ok(svg)
}

fn draw(page: &DrawingArea<SVGBackend, Shift>, report: &Report) -> Result<()> {
    let (points, chosen) = (&report.points, report.chosen()?.recall);
    let slowest = points.iter().map(|point| place(point).0).fold(f64::MIN_POSITIVE, f64::max);
    let span = points.iter().map(|point| 1.0 - place(point).1).fold(LEAST_SPAN, f64::max);

    page.fill(&WHITE)?;
    let remark = (FONT, 15).into_font().color(&REMARK);
    let area = page.margin(12, 0, 0, 0).titled(&format!("Recall@{} against search time", chosen.k), (FONT, 22))?;
    let area = area.titled(&report.size(), remark.clone())?;
    let mut area = area.titled(&format!("{} queries, against {}", chosen.queries, chosen.reference), remark)?;
    if let Some(default) = points.iter().find(|point| point.is_default) {
        let (time, recall) = place(default);
        let figures = format!("By default, {}: recall {recall:.3} in {time:.3} ms", effort(default.recall.ef));
        area = area.titled(&figures, (FONT, 17).into_font().color(&DEFAULT))?;
    }
    let mut chart = ChartBuilder::on(&area)
        .margin(18)
        .x_label_area_size(46)
        .y_label_area_size(62)
        .build_cartesian_2d(0.0..slowest * LABEL_ROOM, (1.0 - 1.15 * span).max(0.0)..1.0 + span / 40.0)?;
    let encoding = report.encoding.map(|time| format!(" (encoding a query takes {:.1} ms more)", time.p50));
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .bold_line_style(GRID)
        .label_style((FONT, 15))
        .x_label_formatter(&|ms| format!("{}", *ms as f32))
        .x_desc(format!("median time of one search, ms{}", encoding.unwrap_or_default()))
        .y_desc(format!("recall@{}", chosen.k))
        .draw()?;
    chart.draw_series(LineSeries::new(frontier(points), LINE.stroke_width(2)))?;

    // A label that would cover an earlier one is left out, so the default's goes first.
    let mut ordered: Vec<&Point> = points.iter().collect();
    ordered.sort_by_key(|point| (!point.is_default, !point.is_chosen));
    let mut labelled: Vec<(i32, i32)> = Vec::new();
    for point in ordered {
        let (colour, radius) = if point.is_default { (DEFAULT, 6) } else { (LINE, 4) };
        let (x, y) = chart.backend_coord(&place(point));
        page.draw(&Circle::new((x, y), radius, colour.filled()))?;
        if labelled.iter().all(|other| (other.0 - x).abs() > LABEL_SIZE.0 || (other.1 - y).abs() > LABEL_SIZE.1) {
            let corner = (x + LABEL_OFFSET.0, y + LABEL_OFFSET.1);
            page.draw(&Text::new(label(point), corner, (FONT, 16).into_font().color(&colour)))?;
            labelled.push((x, y));
        }
    }
    Ok(page.present()?)
}
