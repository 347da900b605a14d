//! Maps of the code's address space, several to one scale so that layouts can be compared by eye.

use jitscope_analysis::findings::{HeatMap, Shading};
use plotters::prelude::{Color, Rectangle};
use plotters::style::text_anchor::HPos;

use super::{FAINT, HEAT, INK, WIDTH, svg, swatch};
use crate::text::printable;
use crate::units;

const CELL: i32 = 7;
const CELLS_IN_ROW: usize = 128;
const MARGIN: i32 = (WIDTH as i32 - CELL * CELLS_IN_ROW as i32) / 2;
const TITLE: i32 = 30;

pub(crate) fn heat_maps(maps: &[(&str, &HeatMap)]) -> String {
    let key: [&str; HeatMap::SHADES] = match maps.first().map(|(_, map)| map.shading) {
        Some(Shading::Fill) => ["empty", "to 20% full", "to 40% full", "to 60% full", "to 80% full", "to 100% full"],
        Some(Shading::HotFill) => ["empty", "cold code only", "to 25% hot", "to 50% hot", "to 75% hot", "to 100% hot"],
        Some(Shading::Heat) | None => ["not run", "last 0.1%", "next 0.9%", "next 9%", "next 40%", "hottest 50%"],
    };
    let height = |map: &HeatMap| TITLE + CELL * map.cells.len().div_ceil(CELLS_IN_ROW) as i32;
    svg(30 + maps.iter().map(|(_, map)| height(map) as u32).sum::<u32>(), |canvas| {
        for (level, (shade, label)) in HEAT.into_iter().zip(key).rev().enumerate() {
            swatch(canvas, (MARGIN + 150 * level as i32, 12), shade, label)?;
        }
        let mut top = 24;
        for (name, map) in maps {
            let extent = format!(
                "{} on {} · a cell is {}",
                units::bytes(map.bytes),
                units::plural(map.pages, "page"),
                units::bytes(map.cell_bytes)
            );
            canvas.draw_text(&printable(name), &INK.anchored(HPos::Left), (MARGIN, top + 18))?;
            canvas.draw_text(&extent, &FAINT.anchored(HPos::Right), (WIDTH as i32 - MARGIN, top + 18))?;
            for (row, cells) in map.cells.chunks(CELLS_IN_ROW).enumerate() {
                let (mut x, y) = (MARGIN, top + TITLE + CELL * row as i32);
                // One rectangle for each run of equal cells keeps the page small.
                for run in cells.chunk_by(|a, b| a == b) {
                    let end = x + CELL * run.len() as i32;
                    let shade = HEAT[usize::from(run[0])];
                    canvas.draw(&Rectangle::new([(x, y), (end, y + CELL - 1)], shade.color().filled()))?;
                    x = end;
                }
            }
            top += height(map);
        }
        Ok(())
    })
}
