//! Edits for comparisons, patterns, parsing and look-ups of text.
//!
//! These write the app's own constants, so they are free to name a host. The agent that supplied
//! them also refuses the app's connections.

use tapfuzz_infer::Part as Area;
use tapfuzz_jvm_agent::{Need, TextRelation};
use tapfuzz_lattice::Format;
use tapfuzz_regular::Language;
use tapfuzz_traffic::Step;

use super::knob::Part;
use super::{Edit, Spot, views};
use crate::Test;
use crate::model::Field;

/// Digits for where a number may be expected. They are unusual, to be found again in an operand.
const DIGITS: &str = "1093";

const OWN_MEMBERS: usize = 3;

pub(super) fn edits(test: &Test, fields: &[Field], need: &Need) -> Vec<Edit> {
    let mut ranked = Vec::new();
    for (have, mut wants) in rewrites(need) {
        // The app may decode what we send once more.
        let escaped = wants.iter().filter(|want| want.contains(['%', '+']));
        let escaped: Vec<_> = escaped.map(|want| views::percent_encoded(want)).collect();
        wants.extend(escaped);
        for field in fields {
            let Some(text) = field.value.text() else {
                continue;
            };
            for want in &wants {
                let Some((fit, new)) = transplant(text, have, want) else {
                    continue;
                };
                // A member of a table of the app's is part of our text only by chance.
                let is_chance = matches!(need, Need::Member { key, .. } if key != have)
                    && fit != Fit::Whole
                    && (fit != Fit::Inside || have.len() < 3);
                if new == text
                    || is_chance
                    || !(field.free || fit == Fit::Whole || (fit == Fit::Inside && have.len() > 3))
                {
                    continue;
                }
                let changed = Spot::new(field, Part::Text);
                if let Some(test) = field.set_text(test, new.as_str()) {
                    // Other calls may have to go on naming the same thing.
                    let mut renamed = test.clone();
                    renamed.rename(text, &new);
                    let has_other = renamed != test;
                    let spans_calls = renamed.calls.iter().zip(&test.calls).enumerate();
                    let spans_calls = spans_calls
                        .into_iter()
                        .any(|(i, (a, b))| i != field.call && a != b);
                    ranked.push((
                        fit,
                        Edit {
                            test,
                            changed: changed.clone(),
                        },
                    ));
                    // So may the other items of an array.
                    let has_twins = matches!(field.place.0.last(), Some(Step::Index(_)))
                        && Area::segment_index(&field.place).is_none()
                        && has_other;
                    if (spans_calls || has_twins) && field.free {
                        ranked.push((
                            fit,
                            Edit {
                                test: renamed,
                                changed,
                            },
                        ));
                    }
                }
            }
        }
    }
    ranked.sort_by_key(|(fit, _)| *fit);
    ranked.into_iter().map(|(_, edit)| edit).collect()
}

/// Each operand that may come from the input, with what it could be instead.
pub(super) fn rewrites(need: &Need) -> Vec<(&str, Vec<String>)> {
    match need {
        Need::Texts {
            subject,
            relation,
            argument,
            outcome: true,
        } => vec![
            (subject, containing(subject, *relation, argument)),
            (argument, vec![subject.clone()]),
        ],
        Need::Texts {
            subject,
            argument,
            outcome: false,
            ..
        } => vec![
            (
                subject,
                vec![format!("q{}q", subject.replace(argument.as_str(), ""))],
            ),
            (argument, vec![format!("q{argument}q")]),
        ],
        Need::Parses { text, example } => {
            // An earlier check may have fixed the length of a number.
            let same_length = "7".repeat(text.chars().count().clamp(1, 9));
            let is_number = example.parse::<f64>().is_ok();
            let wants = [example.clone()]
                .into_iter()
                .chain(is_number.then_some(same_length));
            vec![(text, wants.collect())]
        }
        Need::Matches {
            text,
            pattern,
            outcome,
        } => vec![(text, matching(text, pattern, *outcome))],
        Need::Member { key, members } => {
            // Either the key is ours, or the members are.
            let own = members.iter().take(OWN_MEMBERS);
            let own = own.map(|member| (member.as_str(), vec![key.clone()]));
            [(key.as_str(), members.clone())]
                .into_iter()
                .chain(own)
                .collect()
        }
        Need::Numbers { .. } | Need::Fits { .. } | Need::Input { .. } => Vec::new(),
    }
}

/// Texts for which matching gives `outcome`. A value of a known format goes first if it matches,
/// since it may have to pass as one later.
fn matching(text: &str, pattern: &str, outcome: bool) -> Vec<String> {
    let Some(language) = Language::new(pattern) else {
        return Vec::new();
    };
    let gives = |text: &String| (language.distance(text) == Some(0)) == outcome;
    if !outcome {
        let spoilt = [format!("{text}~"), "q".into(), "7".into(), "~".into()];
        return spoilt.into_iter().filter(gives).take(2).collect();
    }
    let formats = ["email", "url", "date", "date-time", "uuid", "ipv4"];
    let known = formats.into_iter().filter_map(Format::named);
    let mut wants: Vec<_> = known
        .map(|format| format.marker(1093))
        .filter(gives)
        .collect();
    // A pattern that takes several formats asks for none of them.
    if wants.len() > 1 {
        wants.clear();
    }
    wants.extend(
        [text, "", DIGITS]
            .iter()
            .filter_map(|start| language.repair(start)),
    );
    wants.dedup();
    wants
}

/// Ways for `subject` to stand in `relation` to `argument`. Some keep all that it had, some keep
/// its length, and some add digits, since an earlier or a later check may ask for any of these.
fn containing(subject: &str, relation: TextRelation, argument: &str) -> Vec<String> {
    let spare = subject
        .chars()
        .count()
        .saturating_sub(argument.chars().count());
    let head: String = subject.chars().take(spare).collect();
    let tail: String = subject.chars().skip(argument.chars().count()).collect();
    match relation {
        TextRelation::Equals => vec![argument.to_owned()],
        TextRelation::StartsWith => vec![
            format!("{argument}{DIGITS}"),
            format!("{argument}{subject}"),
            format!("{argument}{}", "7".repeat(spare)),
            format!("{argument}{tail}"),
        ],
        TextRelation::EndsWith => {
            // A domain or an extension takes the place of the one that is there.
            let mark = argument.chars().next().filter(|c| !c.is_alphanumeric());
            let stem = mark
                .and_then(|mark| subject.rfind(mark))
                .map(|end| &subject[..end]);
            let stems = stem.into_iter().chain([subject, &head, DIGITS]);
            stems.map(|stem| format!("{stem}{argument}")).collect()
        }
        TextRelation::Contains => {
            let (start, end) = subject.split_at(subject.floor_char_boundary(subject.len() / 2));
            vec![
                format!("{subject}{argument}{subject}"),
                format!("{start}{argument}{end}"),
                format!("{subject}{argument}{DIGITS}"),
                format!("{head}{argument}"),
            ]
        }
    }
}

/// How an operand relates to a field's text. An earlier one is less likely to be chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// It is the text, perhaps trimmed or in another letter case.
    Whole,
    /// The app cut it out of the text.
    Inside,
    /// The app built it round the text.
    Around,
    /// It is empty, as what follows a prefix is when the text is the prefix alone.
    Missing,
}

/// The text that would turn the operand `have` into `want`, if `have` came from `text`.
fn transplant(text: &str, have: &str, want: &str) -> Option<(Fit, String)> {
    // Folding ASCII alone keeps every position valid in the original.
    let (folded, operand) = (text.to_ascii_lowercase(), have.to_ascii_lowercase());
    if folded.trim() == operand.trim() || text.to_lowercase() == have.to_lowercase() {
        Some((Fit::Whole, want.to_owned()))
    } else if have.is_empty() {
        Some((Fit::Missing, format!("{text}{want}")))
    } else if let Some(start) = folded.rfind(&operand) {
        Some((
            Fit::Inside,
            format!("{}{want}{}", &text[..start], &text[start + have.len()..]),
        ))
    } else {
        let mut starts = operand.match_indices(&folded).filter(|_| !text.is_empty());
        let middle = starts.find_map(|(start, _)| {
            want.strip_prefix(&have[..start])?
                .strip_suffix(&have[start + text.len()..])
        });
        Some((Fit::Around, middle?.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operand_is_traced_through_folding_slicing_and_concatenation() {
        for (text, have, want, expected) in [
            (" Red", "RED", "BLUE", Some("BLUE")),
            ("ord-12x", "12X", "99", Some("ord-99")),
            ("é7", "key:é7:end", "key:42:end", Some("42")),
            ("ord-", "", "99", Some("ord-99")),
            ("red", "green", "blue", None),
        ] {
            let new = transplant(text, have, want).map(|(_, new)| new);
            assert_eq!(new.as_deref(), expected, "{text}");
        }
    }
}
