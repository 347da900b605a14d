//! Predicted against measured speed-ups, one point for each program and layout.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

use crate::layouts::Proof;

const SEEN: RGBColor = RGBColor(0x00, 0x67, 0xa5);
const UNSEEN: RGBColor = RGBColor(0xe6, 0x9f, 0x00);
const GRID: RGBColor = RGBColor(0xe4, 0xe7, 0xec);
const TICKS: [f64; 11] = [0.125, 0.18, 0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0];
/// The half-width of the band around the diagonal.
const BAND: f64 = 1.08;

pub fn draw(proofs: &[Proof], path: &Path) -> Result<()> {
    let points = |unseen: bool| {
        let pairs = proofs.iter().filter(move |proof| proof.unseen == unseen).flat_map(|proof| &proof.pairs);
        pairs.map(|pair| (pair.measured.value, pair.predicted.value))
    };
    let values = || points(false).chain(points(true)).flat_map(|(measured, predicted)| [measured, predicted]);
    let (low, high) = (values().fold(1.0, f64::min) / 1.1, values().fold(1.0, f64::max) * 1.1);
    let axis = || {
        (low..high).log_scale().with_key_points(TICKS.into_iter().filter(|tick| (low..high).contains(tick)).collect())
    };

    let canvas = SVGBackend::new(path, (680, 640)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&canvas)
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(64)
        .build_cartesian_2d(axis(), axis())?;
    let label = |speedup: &f64| format!("{speedup}×");
    (chart.configure_mesh().bold_line_style(GRID).max_light_lines(0).label_style(("sans-serif", 17)))
        .x_desc("Measured speed-up over lazy")
        .y_desc("Predicted from a recording of lazy")
        .x_label_formatter(&label)
        .y_label_formatter(&label)
        .draw()?;
    let band =
        [(low, low), (low, low * BAND), (high / BAND, high), (high, high), (high, high / BAND), (low * BAND, low)];
    let shade = BLACK.mix(0.08).filled();
    let key = move |(x, y)| Rectangle::new([(x - 6, y - 6), (x + 6, y + 6)], shade);
    chart.draw_series([Polygon::new(band, shade)])?.label("Within 8%").legend(key);
    chart.draw_series(LineSeries::new([(low, low), (high, high)], BLACK.mix(0.5)))?;
    let dot = |at| Circle::new(at, 4, SEEN.mix(0.7).filled());
    let dot_key = |at| Circle::new(at, 4, SEEN.filled());
    chart.draw_series(points(false).map(dot))?.label("Programs seen in development").legend(dot_key);
    let mark = |at| TriangleMarker::new(at, 6, UNSEEN.mix(0.85).filled());
    let mark_key = |at| TriangleMarker::new(at, 6, UNSEEN.filled());
    chart.draw_series(points(true).map(mark))?.label("Unseen programs").legend(mark_key);
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::UpperLeft).background_style(WHITE).label_font(("sans-serif", 17)).draw()?;
    Ok(canvas.present()?)
}
