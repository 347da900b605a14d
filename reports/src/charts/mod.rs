//! The charts of the web pages, drawn by plotters as SVG.
//!
//! A chart is drawn in the light palette, and [`dark_style`] maps each of those colours to its dark
//! twin. Series differ in lightness as well as hue (after Okabe and Ito), and never by red against green.

mod bars;
mod heat_map;
mod lines;

use plotters::coord::Shift;
use plotters::prelude::{DrawingArea, DrawingAreaErrorKind, IntoDrawingArea, IntoFont, RGBColor, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color, TextStyle};

pub(crate) use self::bars::{Stack, histograms, intervals, stacked_shares};
pub(crate) use self::heat_map::heat_maps;
pub(crate) use self::lines::{Series, over_time, working_set};

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

const WIDTH: u32 = 920;

/// A colour in the light theme and in the dark one.
#[derive(Clone, Copy)]
struct Shade(u32, u32);

const INK: Shade = Shade(0x1f2430, 0xe3e6ec);
const FAINT: Shade = Shade(0x667085, 0x9aa3b2);
const GRID: Shade = Shade(0xe4e7ec, 0x2f3542);
const SERIES: [Shade; 7] = [
    Shade(0x0067a5, 0x4aa8e8),
    Shade(0xe69f00, 0xf5c04a),
    Shade(0x8fcdf2, 0x23618c),
    Shade(0x7a3e00, 0xb9702a),
    Shade(0xcc79a7, 0xf0b6d6),
    Shade(0x3b2f7f, 0x8e7fe0),
    Shade(0xb4bac5, 0x5d6675),
];
/// From code that never ran to the hottest. Each step is further from the page's lightness.
const HEAT: [Shade; 6] = [
    Shade(0xdde3ea, 0x333a47),
    Shade(0xfbd98a, 0x3f5f94),
    Shade(0xf3a63a, 0x8a7f96),
    Shade(0xcf6712, 0xd99a4e),
    Shade(0x8a3410, 0xfbc94f),
    Shade(0x35120a, 0xfff6c9),
];

impl Shade {
    fn color(self) -> RGBColor {
        let [_, red, green, blue] = self.0.to_be_bytes();
        RGBColor(red, green, blue)
    }

    fn font(self) -> TextStyle<'static> {
        ("sans-serif", 16).into_font().color(&self.color())
    }

    /// Text whose point is at its vertical middle.
    fn anchored(self, side: HPos) -> TextStyle<'static> {
        self.font().pos(Pos::new(side, VPos::Center))
    }
}

/// The CSS rules that turn every chart dark.
pub(crate) fn dark_style() -> String {
    let shades = [INK, FAINT, GRID].into_iter().chain(SERIES).chain(HEAT);
    let rule = |Shade(light, dark), paint| format!("svg [{paint}=\"#{light:06X}\"] {{ {paint}: #{dark:06x} }}\n");
    shades.flat_map(|shade| [rule(shade, "fill"), rule(shade, "stroke")]).collect()
}

fn svg(height: u32, draw: impl FnOnce(&Canvas) -> Drawn) -> String {
    let mut svg = String::new();
    {
        let canvas = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        draw(&canvas).and_then(|()| canvas.present()).expect("drawing into a string cannot fail");
    }
    svg
}

const LEGEND_ROW: u32 = 22;
const LEGEND_COLUMNS: usize = 4;

fn legend_height(entries: usize) -> u32 {
    entries.div_ceil(LEGEND_COLUMNS) as u32 * LEGEND_ROW + 6
}

/// Draws a key of `SERIES` colours at the top, and returns the canvas below it.
fn legend<'a>(canvas: &Canvas<'a>, names: &[&str]) -> Result<Canvas<'a>, DrawingAreaErrorKind<std::io::Error>> {
    for (index, (name, shade)) in names.iter().zip(SERIES.iter().cycle()).enumerate() {
        let x = 10 + (index % LEGEND_COLUMNS) as i32 * (WIDTH as i32 - 20) / LEGEND_COLUMNS as i32;
        let y = 12 + (index / LEGEND_COLUMNS) as i32 * LEGEND_ROW as i32;
        swatch(canvas, (x, y), *shade, name)?;
    }
    Ok(canvas.margin(legend_height(names.len()), 0, 0, 0))
}

fn swatch(canvas: &Canvas, (x, y): (i32, i32), shade: Shade, label: &str) -> Drawn {
    canvas.draw(&plotters::element::Rectangle::new([(x, y - 7), (x + 13, y + 6)], shade.color().filled()))?;
    canvas.draw_text(label, &INK.anchored(HPos::Left), (x + 19, y))
}

/// Gives a chart's mesh the page's colours and fonts.
macro_rules! mesh {
    ($chart:expr) => {
        $chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(super::GRID.color())
            .axis_style(super::FAINT.color())
            .label_style(super::FAINT.font())
            .axis_desc_style(super::FAINT.font())
    };
}
use mesh;
