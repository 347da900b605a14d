//! Lines: the working-set curve, and rates over time.

use plotters::prelude::{ChartBuilder, Circle, Color, LineSeries, PathElement};
use plotters::style::text_anchor::HPos;

use super::{FAINT, INK, SERIES, legend, legend_height, mesh, svg};
use crate::units;

pub(crate) struct Series<'a> {
    pub name: &'a str,
    pub points: Vec<(f64, f64)>,
}

/// The share of instructions that the hottest so many bytes hold, with each cache's size marked.
pub(crate) fn working_set(curves: &[Series], marks: &[(&str, u64)]) -> String {
    // The axis is in powers of four, so that its ticks fall on round numbers of bytes.
    let place = |bytes: f64| bytes.max(64.0).log(4.0);
    let sizes = curves.iter().flat_map(|curve| &curve.points).map(|&(bytes, _)| bytes);
    let largest = sizes.chain(marks.iter().map(|&(_, bytes)| bytes as f64)).fold(65536.0, f64::max);
    svg(legend_height(curves.len()) + 280, |canvas| {
        let area = legend(canvas, &curves.iter().map(|curve| curve.name).collect::<Vec<_>>())?;
        let axis = place(64.0)..place(largest).ceil() + 0.01;
        let ticks = (axis.end - axis.start) as usize + 2;
        let mut chart = ChartBuilder::on(&area)
            .margin_top(22)
            .margin_right(36)
            .x_label_area_size(44)
            .y_label_area_size(66)
            .build_cartesian_2d(axis, 0.0..1.0)?;
        mesh!(chart)
            .x_labels(ticks)
            .y_labels(6)
            .x_label_formatter(&|power| units::bytes(4f64.powf(*power).round() as u64))
            .y_label_formatter(&|share| units::whole_percent(*share))
            .x_desc("hottest code")
            .y_desc("instructions")
            .draw()?;
        for &(name, bytes) in marks {
            let x = place(bytes as f64);
            chart.draw_series([PathElement::new([(x, 0.0), (x, 1.0)], FAINT.color())])?;
            let (x, y) = chart.backend_coord(&(x, 1.0));
            canvas.draw_text(name, &INK.anchored(HPos::Center), (x, y - 11))?;
        }
        for (curve, shade) in curves.iter().zip(SERIES) {
            let points = curve.points.iter().map(|&(bytes, share)| (place(bytes), share));
            chart.draw_series(LineSeries::new(points, shade.color().stroke_width(2)))?;
        }
        Ok(())
    })
}

pub(crate) fn over_time(x_axis: &str, y_axis: &str, series: &[Series]) -> String {
    let points = || series.iter().flat_map(|series| &series.points);
    let end = points().map(|point| point.0).fold(1e-3, f64::max);
    let top = points().map(|point| point.1).fold(1e-3, f64::max);
    svg(legend_height(series.len()) + 250, |canvas| {
        let area = legend(canvas, &series.iter().map(|series| series.name).collect::<Vec<_>>())?;
        let mut chart = ChartBuilder::on(&area)
            .margin_top(8)
            .margin_right(36)
            .x_label_area_size(44)
            .y_label_area_size(66)
            .build_cartesian_2d(0.0..end * 1.02, 0.0..top * 1.05)?;
        mesh!(chart).y_labels(6).x_desc(x_axis).y_desc(y_axis).draw()?;
        for (series, shade) in series.iter().zip(SERIES) {
            chart.draw_series(LineSeries::new(series.points.iter().copied(), shade.color().stroke_width(2)))?;
            chart.draw_series(series.points.iter().map(|&point| Circle::new(point, 3, shade.color().filled())))?;
        }
        Ok(())
    })
}
