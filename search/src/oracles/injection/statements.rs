//! Text that becomes more than one token of SQL or JPQL.
//!
//! A marker is three words with punctuation between them. Where it gets through, it is a syntax
//! error in every dialect, so the statement does nothing.

use std::sync::LazyLock;

use regex::Regex;
use sqlparser::dialect::{Dialect, GenericDialect, MsSqlDialect, MySqlDialect, PostgreSqlDialect};
use sqlparser::tokenizer::Tokenizer;
use tapfuzz_jvm_agent::{Sink, Use};

use super::probing::Probe;
use super::{Proof, TAG, find, gist, is_tame};
use crate::Stop;

/// How many characters of a statement are quoted on either side of the marker.
const CONTEXT: usize = 100;

/// A marker as it was sent, or with escapes added. Pieces that the app has split it into and
/// quoted one by one do not match.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let quotes = r#"[\\'"`\[\]]+"#;
    let pattern = format!(r"(?i-u){TAG}[a-z]+(?:{quotes}zq{quotes}| zq |\(zq\))qz");
    Regex::new(&pattern).expect("the pattern is valid")
});

pub(super) fn probe(probe: &mut Probe, old: &str) -> Result<(), Stop> {
    // The field may have to keep its start, or its end, as an e-mail address does.
    let has_form = is_tame(old) && !old.is_empty() && old.parse::<f64>().is_err();
    let carriers = [("", ""), ("", old), (old, "")];
    for (before, after) in &carriers[..if has_form { carriers.len() } else { 1 }] {
        let word = probe.word();
        let seen = probe.send(format!("{before}{word}{after}"))?;
        let mut tails = Vec::new();
        for tail in seen.sinks.iter().flat_map(|sink| tails_for(sink, &word)) {
            if !tails.contains(&tail) {
                tails.push(tail);
            }
        }
        for tail in &tails {
            let word = probe.word();
            if probe.send(format!("{before}{word}{tail}{after}"))?.is_proof {
                break;
            }
        }
        if !tails.is_empty() {
            break;
        }
    }
    Ok(())
}

/// What would lead out of each token that a plain word has landed in.
fn tails_for(sink: &Sink, word: &str) -> Vec<&'static str> {
    if find(&sink.text, word).is_none() {
        return Vec::new();
    }
    let (text, ends) = (sink.text.to_ascii_lowercase(), token_ends(sink));
    let last_byte = |start| Some(text.as_bytes()[ends[0].iter().find(|&&end| end > start)? - 1]);
    let starts = text.match_indices(word).map(|(start, _)| start);
    let tails = starts.flat_map(|start| match last_byte(start) {
        Some(b'\'') if sink.used == Use::MySql => &["'zq'qz", r"\'zq\'qz"][..],
        Some(b'\'') | None => &["'zq'qz"],
        Some(b'"') => &["\"zq\"qz"],
        Some(b'`') => &["`zq`qz"],
        Some(_) if text[..start].ends_with('[') => &["]zq[qz"],
        Some(_) => &[" zq qz", "(zq)qz"],
    });
    tails.copied().collect()
}

pub(super) fn proof(word: &str, sinks: &[&Sink]) -> Option<Proof> {
    sinks.iter().find_map(|sink| {
        let markers = MARKER.find_iter(&sink.text);
        let mut own = markers.filter(|marker| find(marker.as_str(), word) == Some(0));
        let marker = own.find(|marker| {
            let is_inside = |&end: &usize| marker.start() < end && end < marker.end();
            (token_ends(sink).iter()).all(|ends| ends.iter().any(is_inside))
        })?;
        let (kind, language) = match sink.used {
            Use::Jpql => ("jpql", "JPQL"),
            _ => ("sql", "SQL"),
        };
        let statement = excerpt(&sink.text, marker.start(), marker.end());
        Some(Proof {
            kind: kind.into(),
            words: vec![format!(
                "is read as {language}, and not as one value: {statement}"
            )],
            frame: sink.frame.clone(),
            // One helper may run the statements of many callers, each of which has to be mended.
            common: sink
                .frame
                .is_some()
                .then(|| gist(&sink.text[..marker.start()])),
            ..Proof::default()
        })
    })
}

/// The offsets at which a statement's tokens end, for each way in which its database may read it.
/// They stop at a token that is malformed.
fn token_ends(sink: &Sink) -> Vec<Vec<usize>> {
    let dialects: &[&dyn Dialect] = match sink.used {
        Use::MySql => &[&MySqlDialect {}],
        Use::PostgreSql => &[&PostgreSqlDialect {}],
        // Some versions of Hibernate take backslashes as escapes.
        Use::Jpql => &[&GenericDialect, &MySqlDialect {}],
        _ => &[&GenericDialect, &MsSqlDialect {}],
    };
    let mut lines = vec![Vec::new()];
    for (offset, c) in sink.text.char_indices().chain([(sink.text.len(), ' ')]) {
        lines.last_mut().into_iter().for_each(|l| l.push(offset));
        lines.extend((c == '\n').then(Vec::new));
    }
    let ends = |dialect: &&dyn Dialect| {
        let mut tokens = Vec::new();
        let _malformed =
            Tokenizer::new(*dialect, &sink.text).tokenize_with_location_into_buf(&mut tokens);
        let offsets = tokens.iter().filter_map(|token| {
            let line = lines.get((token.span.end.line as usize).checked_sub(1)?)?;
            line.get((token.span.end.column as usize).checked_sub(1)?)
        });
        offsets.copied().collect()
    };
    dialects.iter().map(ends).collect()
}

fn excerpt(text: &str, start: usize, end: usize) -> String {
    let before = text[..start].char_indices().rev().nth(CONTEXT);
    let after = text[end..].char_indices().nth(CONTEXT);
    let kept = &text[before.map_or(0, |(at, _)| at)..after.map_or(text.len(), |(at, _)| end + at)];
    let dots = |cut: Option<_>| cut.map_or("", |_| "…");
    let line = kept.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("{}{line}{}", dots(before), dots(after))
}

#[cfg(test)]
mod tests {
    use super::super::tests::sink;
    use super::*;

    fn proves(used: Use, text: &str) -> bool {
        proof("tfzqaaa", &[&sink(used, &text.replace('W', "tfzqaaa"))]).is_some()
    }

    #[test]
    fn a_marker_that_spans_tokens_is_proof() {
        for (used, text) in [
            (Use::Sql, "select 'é',\n 1 from t where a = 'W'zq'qz'"),
            (Use::Sql, "select 1 from t where a like '%TFZQAAA'ZQ'QZ%'"),
            (Use::Sql, "select 'W''zq''qz' from t order by W''zq''qz"),
            (Use::Sql, r"select 1 from t where a = 'W\'zq\'qz'"),
            (Use::Sql, r#"select "W"zq"qz" from t"#),
            (Use::Sql, "select [W]zq[qz] from t"),
            (Use::MySql, r"select 1 from t where a = 'W\''zq\''qz'"),
            (Use::MySql, "select `W`zq`qz` from t"),
            (Use::PostgreSql, "select 1 from t where a = W(zq)qz"),
            (Use::Jpql, "from T t order by t.W zq qz"),
        ] {
            assert!(proves(used, text), "{text}");
        }
    }

    #[test]
    fn a_marker_inside_one_token_or_in_pieces_is_none() {
        for (used, text) in [
            (Use::Sql, "select 1 from t where a = 'W''zq''qz'"),
            (Use::Sql, "select 1 from t where a = 'tfzqaab'zq'qz'"),
            (Use::Sql, "select 1 from t where a in ('W','zq','qz')"),
            (Use::Sql, "select 1 from t order by W, zq, qz"),
            (Use::Sql, "select /* W'zq'qz */ $$W'zq'qz$$ -- W zq qz"),
            (Use::Sql, r#"select "W""zq""qz", [W zq qz], `W zq qz`"#),
            (Use::Sql, "select q'{W'zq'qz}' from dual"),
            (Use::MySql, r"select 'it\'s', 'W\'zq\'qz', 'W\\\'zq\\\'qz'"),
            (Use::PostgreSql, r"select E'W\'zq\'qz', 'a\', 'W zq qz'"),
            (Use::Jpql, r"from T t where t.a = 'W\'zq\'qz'"),
        ] {
            assert!(!proves(used, text), "{text}");
        }
    }

    #[test]
    fn the_marker_suits_the_token_that_a_plain_word_lands_in() {
        let tails = |used, text| tails_for(&sink(used, text), "tfzqaaa");
        assert_eq!(tails(Use::Sql, "a = '%TFZQAAA%'"), ["'zq'qz"]);
        assert_eq!(tails(Use::MySql, "a = 'tfzqaaa'").len(), 2);
        assert_eq!(tails(Use::Sql, "select [tfzqaaa]"), ["]zq[qz"]);
        assert_eq!(tails(Use::Sql, "order by tfzqaaa"), [" zq qz", "(zq)qz"]);
    }
}
