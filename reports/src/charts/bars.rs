//! Bars: shares of a whole, estimates with their intervals, and histograms.

use jitscope_analysis::model::Estimate;
use plotters::prelude::{ChartBuilder, Circle, Color, PathElement, Rectangle};
use plotters::style::text_anchor::HPos;

use super::{FAINT, INK, SERIES, legend, legend_height, mesh, svg};
use crate::text::{fit, printable};
use crate::units;

/// One bar, cut into named shares that add up to at most one.
pub(crate) struct Stack<'a> {
    pub label: &'a str,
    pub parts: Vec<(&'a str, f64)>,
}

pub(crate) fn stacked_shares(stack: &Stack) -> String {
    let names: Vec<_> = stack.parts.iter().map(|(name, share)| format!("{name} {}", units::percent(*share))).collect();
    svg(legend_height(names.len()) + 84, |canvas| {
        let canvas = legend(canvas, &names.iter().map(String::as_str).collect::<Vec<_>>())?;
        let mut chart = ChartBuilder::on(&canvas)
            .margin_left(14)
            .margin_right(24)
            .x_label_area_size(44)
            .build_cartesian_2d(0.0..1.0, 0.0..1.0)?;
        let percent = |share: &f64| units::whole_percent(*share);
        mesh!(chart).disable_y_mesh().x_label_formatter(&percent).x_desc(stack.label).draw()?;
        let mut start = 0.0;
        chart.draw_series(stack.parts.iter().zip(SERIES.iter().cycle()).map(|((_, share), shade)| {
            let mut part = Rectangle::new([(start, 0.1), (start + share, 0.95)], shade.color().filled());
            part.set_margin(0, 0, 0, 1);
            start += share;
            part
        }))?;
        Ok(())
    })
}

/// One row of estimates for each label, with an entry for each of `series`, and a line at `par`.
pub(crate) fn intervals(axis: &str, par: f64, series: &[&str], rows: &[(String, Vec<Option<Estimate>>)]) -> String {
    const LABELS: u32 = 210;
    let ends =
        || rows.iter().flat_map(|(_, row)| row.iter().flatten()).flat_map(|estimate| [estimate.low, estimate.high]);
    let ends = || ends().filter(|end| end.is_finite());
    let (low, high) = (ends().fold(par, f64::min), ends().fold(par, f64::max));
    let margin = ((high - low) * 0.06).max(0.02);
    let row_height = 12 + 11 * series.len() as u32;
    svg(legend_height(series.len()) + 50 + row_height * rows.len() as u32, |canvas| {
        let area = legend(canvas, series)?;
        let height = rows.len().max(1) as f64;
        let mut chart = ChartBuilder::on(&area)
            .margin_left(LABELS)
            .margin_right(24)
            .x_label_area_size(44)
            .build_cartesian_2d(low - margin..high + margin, 0.0..height)?;
        mesh!(chart).disable_y_mesh().x_desc(axis).draw()?;
        chart.draw_series([PathElement::new([(par, 0.0), (par, height)], FAINT.color())])?;
        for (index, (label, row)) in rows.iter().enumerate() {
            let top = height - index as f64;
            let (_, y) = chart.backend_coord(&(par, top - 0.5));
            canvas.draw_text(&fit(&printable(label), 26), &INK.anchored(HPos::Right), (LABELS as i32 - 10, y))?;
            for (place, estimate) in row.iter().enumerate() {
                let Some(Estimate { value, low: from, high: to }) = *estimate else { continue };
                let y = top - (place + 1) as f64 / (series.len() + 1) as f64;
                let pen = SERIES[place].color().stroke_width(2);
                let cap = |x| PathElement::new([(x, y - 0.12), (x, y + 0.12)], pen);
                chart.draw_series([PathElement::new([(from, y), (to, y)], pen), cap(from), cap(to)])?;
                chart.draw_series([Circle::new((value, y), 4, if place == 0 { pen.filled() } else { pen })])?;
            }
        }
        Ok(())
    })
}

/// Histograms side by side. Each has equal bins from 0 to 100% that hold shares of a whole.
pub(crate) fn histograms(panels: &[(&str, &[f64])]) -> String {
    svg(220, |canvas| {
        for (area, (axis, bins)) in canvas.split_evenly((1, panels.len())).iter().zip(panels) {
            let tallest = bins.iter().copied().fold(0.05, f64::max);
            let mut chart = ChartBuilder::on(area)
                .margin(10)
                .margin_right(24)
                .x_label_area_size(44)
                .y_label_area_size(44)
                .build_cartesian_2d(0.0..1.0, 0.0..tallest * 1.05)?;
            let percent = |share: &f64| units::whole_percent(*share);
            mesh!(chart)
                .disable_x_mesh()
                .x_labels(6)
                .y_labels(5)
                .x_label_formatter(&percent)
                .y_label_formatter(&percent)
                .x_desc(*axis)
                .draw()?;
            let edge = |bin: usize| bin as f64 / bins.len() as f64;
            chart.draw_series(bins.iter().enumerate().map(|(bin, &share)| {
                let mut bar = Rectangle::new([(edge(bin), 0.0), (edge(bin + 1), share)], SERIES[0].color().filled());
                bar.set_margin(0, 0, 2, 2);
                bar
            }))?;
        }
        Ok(())
    })
}
