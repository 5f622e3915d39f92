//! Compares one reply under the agent with the same call's replies without it.

use std::collections::{BTreeMap, BTreeSet};

use tapfuzz_traffic::{Place, Response, Step, Value};

use crate::harness::session::body_value;

/// The status and each part of the body, by its place.
type Parts = BTreeMap<String, String>;

#[derive(Default)]
pub struct Comparison {
    pub same: usize,
    /// What differs among the replies without the agent.
    pub set_aside: Vec<String>,
    pub changed: Vec<String>,
}

pub fn compare(bare: &[&Response], watched: &Response) -> Comparison {
    let replies = [bare, &[watched]].concat();
    let mut bodies: Vec<_> = replies.iter().map(|reply| body_value(reply)).collect();
    let mut comparison = Comparison::default();
    while let Some(place) = shuffled_array(&bodies[..bare.len()]) {
        for body in &mut bodies {
            if let Some(Value::Array(items)) = body.get_mut(&place) {
                items.sort_by_cached_key(fingerprint);
            }
        }
        let order = format!("the order of {}", name(&place));
        comparison.set_aside.push(order);
    }

    let runs = replies.iter().zip(&bodies);
    let runs: Vec<_> = runs.map(|(it, body)| parts(it.status, body)).collect();
    for place in runs.iter().flat_map(Parts::keys).collect::<BTreeSet<_>>() {
        let at = |run: usize| runs[run].get(place).map_or("absent", String::as_str);
        let (without, with) = (at(0), at(bare.len()));
        if (1..bare.len()).any(|run| at(run) != without) {
            comparison.set_aside.push(place.clone());
        } else if with == without {
            comparison.same += 1;
        } else {
            let change = format!("{place} is {with} with the agent, and {without} without");
            comparison.changed.push(change);
        }
    }
    comparison
}

/// The first array that has the same items in all bodies, but not in the same order. A Java
/// `HashSet` gives such arrays.
fn shuffled_array(bodies: &[Value]) -> Option<Place> {
    let mut found = None;
    bodies[0].walk(&mut |place, first| {
        if found.is_some() || !matches!(first, Value::Array(_)) {
            return;
        }
        let order = |value: &Value| match value {
            Value::Array(items) => items.iter().map(fingerprint).collect(),
            _ => Vec::new(),
        };
        let others = || bodies[1..].iter().map(|body| body.get(place));
        if others().all(|other| other.map(fingerprint) == Some(fingerprint(first)))
            && others().flatten().any(|other| order(other) != order(first))
        {
            found = Some(place.clone());
        }
    });
    found
}

/// Equal for values that differ only in the order of their arrays' items.
fn fingerprint(value: &Value) -> String {
    let parts: Vec<String> = match value {
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(fingerprint).collect();
            items.sort();
            items
        }
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| format!("{name:?}:{}", fingerprint(value)))
            .collect(),
        leaf => return format!("{leaf:?}"),
    };
    format!("({})", parts.join(","))
}

fn name(place: &Place) -> String {
    match place.0.first() {
        Some(Step::Key(_)) => format!("body.{place}"),
        _ => format!("body{place}"),
    }
}

fn parts(status: u16, body: &Value) -> Parts {
    let mut parts = vec![("status".to_owned(), status.to_string())];
    body.walk(&mut |place, value| match value {
        Value::Array(items) => parts.push((name(place), format!("{} items", items.len()))),
        Value::Object(_) => parts.push((name(place), "an object".to_owned())),
        // A page with one changing line is still compared on the others.
        Value::String(text) if place.0.is_empty() => {
            let lines = text.split_inclusive('\n').zip(1..);
            parts.extend(lines.map(|(line, at)| (format!("line {at}"), format!("{line:?}"))));
        }
        leaf => parts.push((name(place), format!("{leaf:?}"))),
    });
    parts.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::session::tests::json_reply;

    /// What is set aside, and the places that changed.
    fn outcome(bare: [&str; 2], status: u16, watched: &str) -> (Vec<String>, Vec<String>) {
        let [first, second] = bare.map(|json| json_reply(200, json));
        let comparison = compare(&[&first, &second], &json_reply(status, watched));
        let changed = comparison.changed.iter();
        let places = changed.filter_map(|it| it.split(' ').next().map(String::from));
        (comparison.set_aside, places.collect())
    }

    #[test]
    fn only_what_varies_without_the_agent_is_set_aside() {
        let bare = [r#"{"at":1,"n":"a","sum":3}"#, r#"{"at":2,"n":"a","sum":3}"#];
        let (set_aside, changed) = outcome(bare, 500, r#"{"at":3,"n":"a","sum":4,"new":null}"#);
        assert_eq!(set_aside, ["body.at"]);
        assert_eq!(changed, ["body.new", "body.sum", "status"]);
    }

    #[test]
    fn an_order_is_set_aside_only_where_it_varies_and_the_items_still_count() {
        let (set_aside, changed) = outcome(["[1,2,3]", "[1,3,2]"], 200, "[4,2,1]");
        assert_eq!(set_aside, ["the order of body"]);
        assert_eq!(changed, ["body[2]"]);
        let (_, changed) = outcome(["[1,2]", "[1,2]"], 200, "[2,1]");
        assert_eq!(changed, ["body[0]", "body[1]"]);
    }
}
