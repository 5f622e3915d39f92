//! The results as Markdown tables. A figure is the mean of an entrant's seeds.

use std::collections::BTreeSet;

use super::plan::{Entrant, Kind, Plan};
use super::results::{Outcome, Results, mean};

type Figure<'a> = &'a dyn Fn(&Outcome) -> Option<f64>;

pub fn tables(plan: &Plan, results: &Results) -> String {
    let has_run = |entrant: &&Entrant| results.0.iter().any(|run| run.entrant == entrant.name);
    let entrants = plan.entrant.iter().filter(has_run);
    let (ablated, rivals): (Vec<_>, Vec<_>) = entrants.partition(|it| it.kind == Kind::Without);
    let table = |title, entrants: &[&Entrant], decimals, figure: Figure| {
        table(plan, results, title, entrants, decimals, figure)
    };
    let failing = |run: &Outcome| Some(run.failing.len() as f64);
    [
        table("Lines after 1 min, %", &rivals, 1, &|r| Some(r.at(60)?[0])),
        table("Lines after 5 min, %", &rivals, 1, &|r| Some(r.at(300)?[0])),
        table("Branches after 5 min, %", &rivals, 1, &|r| {
            Some(r.at(300)?[1])
        }),
        table("Operations with a 500", &rivals, 1, &failing),
        table("Calls a second", &rivals, 0, &|r| {
            r.calls_a_second.map(f64::from)
        }),
        table("Lines after 1 min, %", &ablated, 1, &|r| Some(r.at(60)?[0])),
        table("Branches after 1 min, %", &ablated, 1, &|r| {
            Some(r.at(60)?[1])
        }),
        table("Operations with a 500", &ablated, 1, &failing),
        margins(plan, results),
        missed(plan, results),
    ]
    .concat()
}

fn table(
    plan: &Plan,
    results: &Results,
    title: &str,
    entrants: &[&Entrant],
    decimals: usize,
    figure: Figure,
) -> String {
    let rows = entrants.iter().map(|Entrant { name, .. }| {
        row(plan, name, decimals, &|app| results.mean(app, name, figure))
    });
    head(plan, title) + &rows.collect::<String>() + "\n"
}

fn head(plan: &Plan, title: &str) -> String {
    let names: String = plan
        .app
        .iter()
        .map(|it| format!(" {} |", it.name))
        .collect();
    let rule = "--:|".repeat(plan.app.len() + 1);
    format!("| {title} |{names} Mean |\n|---|{rule}\n")
}

fn row(plan: &Plan, name: &str, decimals: usize, of_app: &dyn Fn(&str) -> Option<f64>) -> String {
    let mut cells = Vec::from_iter(plan.app.iter().map(|app| of_app(&app.name)));
    let whole: Option<Vec<_>> = cells.iter().copied().collect();
    cells.push(whole.and_then(|figures| mean(figures.into_iter())));
    let cell = |figure: Option<f64>| figure.map(|x| format!(" {x:.decimals$}"));
    let cells = cells
        .into_iter()
        .map(|x| cell(x).unwrap_or_default() + " |");
    format!("| {name} |{}\n", cells.collect::<String>())
}

/// Our runs from the schema beside the best peer of each app.
fn margins(plan: &Plan, results: &Results) -> String {
    let best = |app: &str, is_wanted: fn(Kind) -> bool, figure: Figure| {
        let entrants = plan.entrant.iter().filter(|it| is_wanted(it.kind));
        let figures = entrants.filter_map(|it| results.mean(app, &it.name, figure));
        figures.max_by(f64::total_cmp)
    };
    let ours = |app: &str, figure: Figure| best(app, |kind| kind == Kind::Schema, figure);
    let lead = |app: &str, seconds, index: usize| {
        let theirs = best(app, Kind::is_peer, &|run| Some(run.at(300)?[index]))?;
        Some(ours(app, &|run| Some(run.at(seconds)?[index]))? - theirs)
    };
    let speed = |app: &str| {
        let rate: Figure = &|run| run.calls_a_second.map(f64::from);
        Some(ours(app, rate)? / best(app, |kind| kind == Kind::WhiteBoxPeer, rate)?)
    };
    [
        head(plan, "tapfuzz beside the best peer's 5 min"),
        row(plan, "Lines after 1 min, points", 1, &|app| {
            lead(app, 60, 0)
        }),
        row(plan, "Branches after 5 min, points", 1, &|app| {
            lead(app, 300, 1)
        }),
        row(plan, "Times the white-box peer's calls", 1, &speed),
        "\n".into(),
    ]
    .concat()
}

/// The operations in which a peer found a 500 and a run of ours did not.
fn missed(plan: &Plan, results: &Results) -> String {
    let mut text = String::new();
    for app in &plan.app {
        let runs = |is_wanted: fn(Kind) -> bool| {
            let entrants = plan.entrant.iter().filter(move |it| is_wanted(it.kind));
            entrants.flat_map(|entrant| results.of(&app.name, &entrant.name))
        };
        let theirs: BTreeSet<_> = runs(Kind::is_peer).flat_map(|run| &run.failing).collect();
        for operation in theirs {
            let ours = runs(|kind| kind == Kind::Schema);
            let misses = ours.filter(|run| !run.failing.contains(operation));
            let seeds: Vec<_> = misses.map(|run| run.seed).collect();
            if !seeds.is_empty() {
                text += &format!("- {}: `{operation}` is missed on {seeds:?}\n", app.name);
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_are_averaged_and_what_a_peer_alone_found_is_listed() {
        let plan = "
            app = [{ name = 'a', jdk = '', arguments = '', package = '', session = '' }]
            entrant = [
                { name = 'us', kind = 'schema', seconds = 60, seeds = [] },
                { name = 'them', kind = 'black-box-peer', seconds = 60, seeds = [] },
            ]";
        let run = |entrant: &str, seed, lines, failing: &[&str]| Outcome {
            app: "a".into(),
            entrant: entrant.into(),
            seed,
            lines: 200,
            branches: 10,
            curve: vec![[60, lines, 1], [300, lines + 10, 1]],
            calls_a_second: None,
            failing: failing.iter().map(|name| name.to_string()).collect(),
        };
        let results = Results(vec![
            run("us", 1, 100, &["GET /x"]),
            run("us", 2, 150, &[]),
            run("them", 1, 20, &["GET /x"]),
        ]);
        let text = tables(&toml::from_str(plan).unwrap(), &results);
        assert!(text.contains("| us | 62.5 | 62.5 |\n| them | 10.0 | 10.0 |"));
        assert!(text.contains("| Lines after 1 min, points | 47.5 | 47.5 |"));
        assert!(text.ends_with("- a: `GET /x` is missed on [2]\n"), "{text}");
    }
}
