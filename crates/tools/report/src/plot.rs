use std::fmt;

use crate::Unit;
use crate::axis::Axis;
use crate::escape::Escaped;

const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 260.0;
const LEFT: f64 = 70.0;
const RIGHT: f64 = WIDTH - 28.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = HEIGHT - 26.0;
/// The page's style sheet has this many line styles.
const LINE_STYLES: usize = 6;

/// Lines, by default over time, shown as an HTML figure with inline SVG. Both axes start at zero.
#[derive(Debug, Clone)]
pub struct Plot {
    title: String,
    unit: Unit,
    /// Without this, the horizontal axis takes seconds.
    across: Option<Unit>,
    lines: Vec<Line>,
}

#[derive(Debug, Clone)]
struct Line {
    name: String,
    points: Vec<(f64, f64)>,
}

impl Plot {
    pub fn new(title: impl Into<String>, unit: Unit) -> Self {
        Self { title: title.into(), unit, across: None, lines: Vec::new() }
    }

    /// Makes a plot whose axes have the same unit.
    pub fn square(title: impl Into<String>, unit: Unit) -> Self {
        Self { across: Some(unit), ..Self::new(title, unit) }
    }

    /// Adds a line through `(x, value)` points. A value of NaN leaves a gap.
    #[must_use]
    pub fn line(
        mut self,
        name: impl ToString,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let scale = if self.across.is_some() { 1.0 } else { 1000.0 };
        let points = points.into_iter().map(|(x, value)| (x * scale, value));
        self.lines.push(Line { name: name.to_string(), points: points.collect() });
        self
    }

    fn axes(&self) -> (Axis, Axis) {
        let points =
            self.lines.iter().flat_map(|line| &line.points).filter(|point| is_drawn(point));
        let (latest, highest) = points.fold((0.0, 0.0), |(latest, highest), (time, value)| {
            (time.max(latest), value.max(highest))
        });
        (
            Axis::up_to(latest, self.across.unwrap_or(Unit::Milliseconds)),
            Axis::up_to(highest, self.unit).ending_on_a_tick(),
        )
    }
}

fn is_drawn((time, value): &(f64, f64)) -> bool {
    time.is_finite() && value.is_finite()
}

fn x(along: f64) -> f64 {
    LEFT + along * (RIGHT - LEFT)
}

fn y(along: f64) -> f64 {
    BOTTOM - along * (BOTTOM - TOP)
}

impl fmt::Display for Plot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (title, (times, values)) = (Escaped(&self.title), self.axes());
        writeln!(f, "<figure><figcaption>{title}</figcaption>")?;
        writeln!(f, r#"<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}">"#)?;
        for (along, label) in values.ticks() {
            let (x, y) = (LEFT - 8.0, y(along));
            write!(f, r#"<path class="grid" d="M{LEFT} {y:.1}H{RIGHT}"/>"#)?;
            writeln!(f, r#"<text x="{x}" y="{y:.1}" dy="4" text-anchor="end">{label}</text>"#)?;
        }
        for (along, label) in times.ticks() {
            let x = x(along);
            write!(f, r#"<path class="grid" d="M{x:.1} {BOTTOM}v5"/>"#)?;
            writeln!(
                f,
                r#"<text x="{x:.1}" y="{BOTTOM}" dy="19" text-anchor="middle">{label}</text>"#
            )?;
        }
        for (index, line) in self.lines.iter().enumerate() {
            let place =
                |&(time, value): &(f64, f64)| (x(times.along(time)), y(values.along(value)));
            let (style, stretches) =
                (index % LINE_STYLES, line.points.split(|point| !is_drawn(point)));
            write!(f, r#"<path class="line style-{style}" d=""#)?;
            for stretch in stretches.clone() {
                for (step, (x, y)) in stretch.iter().map(place).enumerate() {
                    write!(f, "{}{x:.1} {y:.1}", if step == 0 { 'M' } else { 'L' })?;
                }
            }
            writeln!(f, r#""><title>{}</title></path>"#, Escaped(&line.name))?;
            // A point on its own makes no line.
            for (x, y) in stretches.filter(|stretch| stretch.len() == 1).flatten().map(place) {
                writeln!(f, r#"<circle class="style-{style}" cx="{x:.1}" cy="{y:.1}" r="2.5"/>"#)?;
            }
        }
        write!(f, r#"</svg><ul class="legend">"#)?;
        for (index, line) in self.lines.iter().enumerate() {
            write!(f, r#"<li class="style-{}">{}</li>"#, index % LINE_STYLES, Escaped(&line.name))?;
        }
        writeln!(f, "</ul></figure>")
    }
}
