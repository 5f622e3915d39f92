//! Line coverage over time as an SVG, with one panel for each app.

use std::collections::BTreeSet;

use super::plan::{Kind, Plan};
use super::results::Results;

const COLOURS: [&str; 6] = [
    "#0072b2", "#56b4e9", "#009e73", "#d55e00", "#cc79a7", "#e69f00",
];
const COLUMNS: usize = 3;
const PANEL: (usize, usize) = (300, 200);
const LEGEND: usize = 30;
/// The corner of a panel's axes, and their lengths.
const ORIGIN: (f64, f64) = (40.0, 170.0);
const AXES: (f64, f64) = (240.0, 140.0);
const SECONDS: f64 = 300.0;

pub fn draw(plan: &Plan, results: &Results) -> String {
    let width = COLUMNS * PANEL.0;
    let height = LEGEND + plan.app.len().div_ceil(COLUMNS) * PANEL.1;
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
"#
    );
    let shown = plan.entrant.iter().filter(|it| it.kind != Kind::Without);
    let mut shown: Vec<_> = shown.map(|it| &it.name).zip(COLOURS).collect();
    shown.retain(|(name, _)| results.0.iter().any(|run| run.entrant == **name));
    for (index, (name, colour)) in shown.iter().enumerate() {
        let x = 40 + index * 140;
        svg += &format!("<text x='{x}' y='20' fill='{colour}'>━ {name}</text>\n");
    }
    for (index, app) in plan.app.iter().enumerate() {
        let (x, y) = (
            index % COLUMNS * PANEL.0,
            LEGEND + index / COLUMNS * PANEL.1,
        );
        svg += &format!("<g transform='translate({x} {y})'>\n{}", axes(&app.name));
        for (name, colour) in &shown {
            let runs = results.of(&app.name, name);
            let marks: BTreeSet<_> = runs.flat_map(|run| &run.curve).map(|p| p[0]).collect();
            let points = marks.into_iter().filter_map(|mark| {
                let share = results.mean(&app.name, name, |run| Some(run.at(mark)?[0]))?;
                let (x, y) = place(mark.into(), share);
                Some(format!("{x:.0},{y:.1} "))
            });
            let points: String = points.collect();
            svg += &format!(
                "<polyline points='{points}' fill='none' stroke='{colour}' stroke-width='2'/>\n"
            );
        }
        svg += "</g>\n";
    }
    svg + "</svg>\n"
}

fn place(seconds: f64, share: f64) -> (f64, f64) {
    let x = ORIGIN.0 + seconds / SECONDS * AXES.0;
    (x, ORIGIN.1 - share / 100.0 * AXES.1)
}

fn axes(title: &str) -> String {
    let mut svg = format!("<text x='40' y='20' font-weight='bold'>{title}</text>\n");
    for share in [0.0, 25.0, 50.0, 75.0, 100.0] {
        let (x, y) = place(0.0, share);
        svg += &format!("<path d='M{x} {y}h{}' stroke='#ddd'/>", AXES.0);
        svg += &format!("<text x='36' y='{y}' dy='4' text-anchor='end'>{share}%</text>\n");
    }
    for minutes in 1..=5 {
        let (x, y) = place(f64::from(minutes) * 60.0, 0.0);
        svg += &format!("<text x='{x}' y='{y}' dy='16' text-anchor='middle'>{minutes} min</text>");
    }
    svg + "\n"
}
