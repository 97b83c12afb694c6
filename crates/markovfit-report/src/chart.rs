//! Line charts.

use plotters::prelude::*;

use crate::markup::{rounded, shortened};

const SIZE: (u32, u32) = (350, 250);
const COLOURS: [RGBColor; 2] = [RGBColor(31, 101, 176), RGBColor(222, 110, 20)];
const GRID: RGBColor = RGBColor(232, 236, 240);
const FONT: &str = "sans-serif";

#[derive(Default)]
pub(crate) struct Chart<'a> {
    pub title: &'a str,
    /// The names of the horizontal and the vertical axis.
    pub axes: [&'a str; 2],
    /// Whether the horizontal axis is logarithmic.
    pub is_logarithmic: bool,
    /// One or two, with their names.
    pub lines: Vec<(&'a str, Vec<(f64, f64)>)>,
    /// A point to mark.
    pub mark: Option<(f64, f64)>,
}

/// The range of the values, with a margin.
fn span(values: impl Iterator<Item = f64>) -> std::ops::Range<f64> {
    let (low, high) =
        values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let (low, high) = if low > high { (0.0, 1.0) } else { (low, high) };
    let margin =
        (0.03 * (high - low)).max(1e-9 * high.abs()).max(if low == high { 0.5 } else { 1e-200 });
    low - margin..high + margin
}

impl Chart<'_> {
    pub fn to_svg(&self) -> String {
        let mut svg = String::new();
        self.draw(&SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())
            .expect("a string takes any picture");
        svg
    }

    fn draw(
        &self,
        area: &DrawingArea<SVGBackend, plotters::coord::Shift>,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let placed = |points: &[(f64, f64)]| {
            let all =
                points.iter().map(|&(x, y)| (if self.is_logarithmic { x.log10() } else { x }, y));
            Vec::from_iter(all.filter(|(x, y)| x.abs() < 1e300 && y.abs() < 1e300))
        };
        let lines = Vec::from_iter(self.lines.iter().map(|line| placed(&line.1)));
        let (across, up) = (
            span(lines.iter().flatten().map(|point| point.0)),
            span(lines.iter().flatten().map(|point| point.1)),
        );
        let digits = |range: &std::ops::Range<f64>| {
            (2.5 + (range.start.abs().max(range.end.abs()) / (range.end - range.start))
                .log10()
                .max(0.5)) as usize
        };
        let (x_digits, y_digits, is_rising) = (
            digits(&across),
            digits(&up),
            lines[0].first().map(|p| p.1) <= lines[0].last().map(|p| p.1),
        );
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(area)
            .caption(shortened(self.title, 40), (FONT, 17))
            .margin(8)
            .margin_right(18)
            .x_label_area_size(36)
            .y_label_area_size(if up.start.abs().max(up.end.abs()) < 1e2 && y_digits <= 3 {
                46
            } else {
                72
            })
            .build_cartesian_2d(across, up)?;
        let x_text = |&x: &f64| {
            if self.is_logarithmic { rounded(10f64.powf(x), 2) } else { rounded(x, x_digits) }
        };
        chart
            .configure_mesh()
            .x_labels(6)
            .y_labels(6)
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style((FONT, 14))
            .x_label_formatter(&x_text)
            .y_label_formatter(&|&y| rounded(y, y_digits))
            .x_desc(shortened(self.axes[0], 40))
            .y_desc(self.axes[1])
            .draw()?;
        for ((points, (name, _)), colour) in lines.into_iter().zip(&self.lines).zip(COLOURS) {
            let style = colour.stroke_width(2);
            let key = move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style);
            chart.draw_series(LineSeries::new(points, style))?.label(*name).legend(key);
        }
        let marks = placed(self.mark.as_slice());
        chart.draw_series(
            marks.into_iter().map(|point| Circle::new(point, 5, COLOURS[1].filled())),
        )?;
        if self.lines.len() > 1 {
            let corner = if is_rising {
                SeriesLabelPosition::LowerRight
            } else {
                SeriesLabelPosition::UpperRight
            };
            chart
                .configure_series_labels()
                .position(corner)
                .label_font((FONT, 14))
                .background_style(WHITE.mix(0.8))
                .draw()?;
        }
        Ok(area.present()?)
    }
}
