//! The results as Markdown tables. A figure is the mean of an entrant's seeds.

use std::collections::BTreeSet;

use super::plan::{Entrant, Kind, Plan};
use super::results::{Outcome, Results, mean};

type Figure<'a> = &'a dyn Fn(&Outcome) -> Option<f64>;

const RATE: Figure = &|run| run.calls_a_second.map(f64::from);

pub fn tables(plan: &Plan, results: &Results) -> String {
    let having_run = |is_wanted: fn(&Entrant) -> bool| {
        let has_run = |it: &&Entrant| results.0.iter().any(|run| run.entrant == it.name);
        Vec::from_iter(
            plan.entrant
                .iter()
                .filter(has_run)
                .filter(|it| is_wanted(it)),
        )
    };
    let rivals = having_run(|it| it.kind != Kind::Without);
    let long = having_run(|it| it.kind != Kind::Without && it.seconds >= 300);
    let short = having_run(|it| it.kind != Kind::Without && it.seconds < 300);
    let ours = having_run(|it| it.kind != Kind::Without && !it.kind.is_peer());
    let ablated = having_run(|it| it.kind == Kind::Without);
    // Rates compare only between runs on one machine, so the seeds that no peer ran are left out.
    let matched = results
        .only(|run| runs(plan, results, &run.app, Kind::is_peer).any(|peer| peer.seed == run.seed));
    let rates = table(plan, &matched, "Calls a second", &long, 0, RATE);
    let table = |title, entrants: &[&Entrant], figure: Figure| {
        table(plan, results, title, entrants, 1, figure)
    };
    let failing = |run: &Outcome| Some(run.failing.len() as f64);
    [
        seeds(plan, results),
        margins(plan, results, &matched),
        table("Lines after 1 min, %", &rivals, &|r| Some(r.at(60)?[0])),
        table("Lines after 5 min, %", &long, &|r| Some(r.at(300)?[0])),
        table("Branches after 5 min, %", &long, &|r| Some(r.at(300)?[1])),
        table("Operations with a 500", &long, &failing),
        rates,
        table("Branches after 1 min, %", &ours, &|r| Some(r.at(60)?[1])),
        table("Operations with a 500", &short, &failing),
        table("Lines after 1 min, %", &ablated, &|r| Some(r.at(60)?[0])),
        table("Branches after 1 min, %", &ablated, &|r| Some(r.at(60)?[1])),
        table("Operations with a 500", &ablated, &failing),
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

fn is_ours(kind: Kind) -> bool {
    kind == Kind::Schema
}

fn runs<'a>(
    plan: &'a Plan,
    results: &'a Results,
    app: &'a str,
    is_wanted: fn(Kind) -> bool,
) -> impl Iterator<Item = &'a Outcome> {
    let entrants = plan.entrant.iter().filter(move |it| is_wanted(it.kind));
    entrants.flat_map(|entrant| results.of(app, &entrant.name))
}

fn best(
    plan: &Plan,
    results: &Results,
    app: &str,
    is_wanted: fn(Kind) -> bool,
    figure: Figure,
) -> Option<f64> {
    let entrants = plan.entrant.iter().filter(|it| is_wanted(it.kind));
    let figures = entrants.filter_map(|it| results.mean(app, &it.name, figure));
    figures.max_by(f64::total_cmp)
}

/// Our points of lines after one minute and of branches after five, above the best peer's after five.
fn lead(plan: &Plan, results: &Results, app: &str) -> [Option<f64>; 2] {
    [(60, 0), (300, 1)].map(|(seconds, index)| {
        let share =
            |of, seconds| best(plan, results, app, of, &|run| Some(run.at(seconds)?[index]));
        Some(share(is_ours, seconds)? - share(Kind::is_peer, 300)?)
    })
}

/// The operations of an app in which any of these entrants got a 500.
fn failing<'a>(
    plan: &'a Plan,
    results: &'a Results,
    app: &'a str,
    is_wanted: fn(Kind) -> bool,
) -> BTreeSet<&'a String> {
    runs(plan, results, app, is_wanted)
        .flat_map(|run| &run.failing)
        .collect()
}

/// Each seed that has run on all apps, against the aims.
fn seeds(plan: &Plan, results: &Results) -> String {
    let mut text = String::from(
        "| Seed | Apps with the lines after 1 min | Branches after 5 min, points | Operations with a 500 | Of those of the peers |\n|--:|--:|--:|--:|--:|\n",
    );
    let apps = || plan.app.iter().map(|app| &*app.name);
    let ours = || apps().flat_map(|app| runs(plan, results, app, is_ours));
    for seed in BTreeSet::from_iter(ours().map(|run| run.seed)) {
        let results =
            &results.only(|run| run.seed == seed || ours().all(|it| it.entrant != run.entrant));
        let leads = |index: usize| apps().filter_map(move |app| lead(plan, results, app)[index]);
        let run = leads(1).count();
        let Some(branches) = mean(leads(1)).filter(|_| run == plan.app.len()) else {
            continue;
        };
        let ahead = leads(0).filter(|&lead| lead >= 0.0).count();
        let [found, theirs] = [is_ours, Kind::is_peer].map(|of| {
            let all = apps().flat_map(|app| {
                failing(plan, results, app, of)
                    .into_iter()
                    .map(move |name| (app, name))
            });
            BTreeSet::from_iter(all)
        });
        let (all, both, theirs) = (found.len(), (&found & &theirs).len(), theirs.len());
        text += &format!(
            "| {seed} | {ahead} of {run} | {branches:.1} | {all} | {both} of {theirs} |\n"
        );
    }
    text + "\n"
}

/// Our runs from the schema beside the best peer of each app.
fn margins(plan: &Plan, results: &Results, matched: &Results) -> String {
    let speed = |app: &str| {
        let rate = |of| best(plan, matched, app, of, RATE);
        Some(rate(is_ours)? / rate(|kind| kind == Kind::WhiteBoxPeer)?)
    };
    let lead = |app: &str| lead(plan, results, app);
    [
        head(plan, "tapfuzz beside the best peer's 5 min"),
        row(plan, "Lines after 1 min, points", 1, &|app| lead(app)[0]),
        row(plan, "Branches after 5 min, points", 1, &|app| lead(app)[1]),
        row(plan, "Times the white-box peer's calls", 1, &speed),
        "\n".into(),
    ]
    .concat()
}

/// The operations in which a peer found a 500 and a run of ours did not.
fn missed(plan: &Plan, results: &Results) -> String {
    let mut text = String::new();
    for app in &plan.app {
        for operation in failing(plan, results, &app.name, Kind::is_peer) {
            let ours = runs(plan, results, &app.name, is_ours);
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
                { name = 'us', kind = 'schema', seconds = 300, seeds = [] },
                { name = 'them', kind = 'white-box-peer', seconds = 300, seeds = [] },
            ]";
        let run = |entrant: &str, seed, lines, failing: &[&str]| Outcome {
            app: "a".into(),
            entrant: entrant.into(),
            seed,
            lines: 200,
            branches: 10,
            curve: vec![[60, lines, 1], [300, lines + 10, 1]],
            calls_a_second: Some(lines),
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
        assert!(
            text.contains("| 1 | 1 of 1 | 0.0 | 1 | 1 of 1 |\n| 2 | 1 of 1 | 0.0 | 0 | 0 of 1 |")
        );
        // No peer ran seed 2.
        assert!(text.contains("| Times the white-box peer's calls | 5.0 | 5.0 |"));
        assert!(text.ends_with("- a: `GET /x` is missed on [2]\n"), "{text}");
    }
}
