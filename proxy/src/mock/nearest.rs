//! The recorded entry that is most like a request that matches none.

use tapfuzz_infer::looks_like_value;
use tapfuzz_traffic::{Content, Limits, Step};

use super::call::Call;
use super::entry::Entry;
use super::field::Field;
use super::library::Library;

/// Edit distances are slow, so only this many of the entries that tie on cheaper tests get one.
const SHORTLIST: usize = 256;
/// Only the start of a long text is compared.
const COMPARED_CHARACTERS: usize = 128;

pub struct Nearest<'a> {
    pub index: usize,
    pub entry: &'a Entry,
    /// It differs in the values of parameters alone, so its reply has the right shape.
    pub is_same_operation: bool,
}

pub fn find<'a>(library: &'a Library, call: &Call, scope: &[usize]) -> Option<Nearest<'a>> {
    let entries = &library.entries;
    let suits =
        |&index: &usize| entries[index].suits(call) && is_same_protocol(&entries[index].call, call);
    let mut shortlist: Vec<_> = library.same_route(call, scope).filter(suits).collect();
    if shortlist.is_empty() {
        let is_sibling = |&index: &usize| {
            let entry = &entries[index];
            scope.contains(&entry.origin)
                && has_same_template(entry, call, &library.matching.limits)
        };
        shortlist = (0..entries.len())
            .filter(is_sibling)
            .filter(suits)
            .collect();
    }
    let is_same_operation = !shortlist.is_empty();
    if shortlist.is_empty() {
        shortlist = fewest((0..entries.len()).collect(), |index| {
            let entry = &entries[index];
            unshared_segments(&entry.call.path, &call.path)
                + usize::from(entry.call.method != call.method)
                + usize::from(entry.call.name != call.name)
                + usize::from(!scope.contains(&entry.origin))
        });
    } else {
        shortlist = fewest(shortlist, |index| {
            let entry = &entries[index];
            unshared_segments(&entry.call.path, &call.path)
                + 2 * differences(library, entry, call).len()
        });
    }
    shortlist.truncate(SHORTLIST);
    let scored = shortlist
        .into_iter()
        .map(|index| (distance(library, &entries[index], call), index));
    let (_, index) = scored.min_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(Nearest {
        index,
        entry: &entries[index],
        is_same_operation,
    })
}

/// The exact fields in which `call` differs from `entry`: as recorded, and as sent.
pub fn differences<'a>(
    library: &Library,
    entry: &'a Entry,
    call: &'a Call,
) -> Vec<(Option<&'a Field>, Option<&'a Field>)> {
    let operation = library.operation(entry);
    let mut recorded = entry
        .call
        .fields
        .iter()
        .filter(|f| operation.is_exact(f))
        .peekable();
    let mut found = Vec::new();
    for sent in call.fields.iter().filter(|f| operation.is_exact(f)) {
        while let Some(unsent) = recorded.next_if(|field| field.place < sent.place) {
            found.push((Some(unsent), None));
        }
        let twin = recorded.next_if(|field| field.place == sent.place);
        if twin.is_none_or(|twin| twin.meaning() != sent.meaning()) {
            found.push((twin, Some(sent)));
        }
    }
    found.extend(recorded.map(|unsent| (Some(unsent), None)));
    found
}

fn fewest(items: Vec<usize>, cost: impl Fn(usize) -> usize) -> Vec<usize> {
    let costs: Vec<_> = items.iter().map(|&item| cost(item)).collect();
    let least = costs.iter().copied().min();
    let kept = items
        .into_iter()
        .zip(costs)
        .filter(|&(_, cost)| Some(cost) == least);
    kept.map(|(item, _)| item).collect()
}

fn unshared_segments(a: &str, b: &str) -> usize {
    let only_in = |a: &str, b: &str| {
        a.split('/')
            .take(32)
            .filter(|s| !b.split('/').take(32).any(|t| t == *s))
            .count()
    };
    only_in(a, b) + only_in(b, a)
}

fn distance(library: &Library, entry: &Entry, call: &Call) -> f64 {
    let unlike = |a: &str, b: &str| {
        let start = |text: &str| text.chars().take(COMPARED_CHARACTERS).collect::<String>();
        1.0 - strsim::normalized_levenshtein(&start(a), &start(b))
    };
    let differences = differences(library, entry, call);
    let values = differences.iter().take(8).map(|pair| match pair {
        (Some(recorded), Some(sent)) => unlike(&recorded.text, &sent.text),
        _ => 1.0,
    });
    let route = unlike(&entry.call.path, &call.path) + unlike(&entry.call.name, &call.name);
    100.0 * route + differences.len() as f64 + values.sum::<f64>()
}

/// Whether both, or neither, are WebSocket handshakes, calls that want a reply, and so on.
fn is_same_protocol(a: &Call, b: &Call) -> bool {
    let marks = [
        "header.upgrade",
        "header.soapaction",
        "header.x-amz-target",
        "header.x-http-method-override",
        "body.jsonrpc",
    ];
    let anonymous_documents = ["body.query", "query.query"].into_iter().filter(|_| {
        a.name.is_empty()
            && ["body.document", "query.document"]
                .iter()
                .any(|place| a.field(place).is_some())
    });
    a.batch
        .iter()
        .map(|part| &part.name)
        .eq(b.batch.iter().map(|part| &part.name))
        && marks
            .into_iter()
            .chain(anonymous_documents)
            .all(|place| a.field(place) == b.field(place))
}

/// Whether the paths differ only in segments that stand for a resource.
fn has_same_template(entry: &Entry, call: &Call, limits: &Limits) -> bool {
    let (recorded, sent) = (entry.call.path.split('/'), call.path.split('/'));
    let pairs = || recorded.clone().zip(sent.clone());
    let last = sent.clone().count() - 1;
    entry.call.method == call.method
        && entry.call.name == call.name
        && recorded.clone().count() == last + 1
        && pairs().enumerate().all(|(position, (recorded, sent))| {
            recorded == sent
                || looks_like_value(recorded) && looks_like_value(sent)
                || position > 1 && !sent.is_empty() && is_slug(entry, recorded, limits)
        })
}

/// A plain word names a resource if the reply gives it as one of its own values.
fn is_slug(entry: &Entry, segment: &str, limits: &Limits) -> bool {
    let response = &entry.response;
    if looks_like_value(segment)
        || memchr::memmem::find(&response.body.bytes, segment.as_bytes()).is_none()
    {
        return false;
    }
    let mut is_given = false;
    Content::parse(&response.headers, &response.body, limits)
        .1
        .walk(&mut |place, value| {
            let is_own = matches!(*place.0, [Step::Key(_)] | [Step::Key(_), Step::Key(_)])
                && !matches!(place.name(), "type" | "kind" | "object");
            is_given |= is_own && value.text() == Some(segment);
        });
    is_given
}
