//! Failures that only our way of making rows brings about, and that say nothing of the app.

use tapfuzz_infer::{Call, Part};

use super::row::Row;
use crate::identity::is_password;
use crate::{Fault, Step};

/// How databases and mappers say that a key is taken.
const CLASHES: [&str; 5] = [
    "duplicate key",
    "duplicate entry",
    "primary key violation",
    "unique constraint",
    "same identifier",
];

/// Whether `step`, which came of the last of `calls`, fails on such rows.
pub(crate) fn excuse(calls: &[Call], step: &Step) -> bool {
    if !Fault::of(step).is_some_and(Fault::has_exception) {
        return false;
    }
    let rows = Vec::from_iter(calls.iter().flat_map(|call| Row::all(&call.input)));
    let message = step.thrown.as_ref().and_then(|t| t.message.as_deref());
    let message = message.unwrap_or_default().to_lowercase();
    // The app counts its ids on from where it was, and may come to one of ours. A clash that is its
    // own fault shows when a write is repeated.
    let clashes = rows.iter().any(|row| row.key.is_none())
        && CLASHES.iter().any(|words| message.contains(words));

    // No made-up text is a password's hash, and libraries throw on it.
    let has_password = |row: &Row| row.cells.fields().iter().any(|(name, _)| is_password(name));
    let mut logs_in = false;
    step.sent.input.walk(&mut |place, value| {
        logs_in |= Part::of(place) != Some(Part::Rows)
            && (is_password(place.name()) || value.text().is_some_and(|t| t.starts_with("Basic ")));
    });
    clashes || (logs_in && rows.iter().any(has_password))
}

#[cfg(test)]
mod tests {
    use tapfuzz_jvm_agent::Thrown;
    use tapfuzz_traffic::Value;

    use super::*;
    use crate::Outcome;

    fn is_excused(body: &str, rows: &str, message: &str) -> bool {
        let input = format!(r#"{{"body":{body},"rows":[{rows}]}}"#);
        let call = Call {
            input: Value::from_json(input.as_bytes(), 8).unwrap(),
            ..Call::default()
        };
        let mut step = Step::new(call.clone(), Outcome::Dropped);
        step.thrown = Some(Thrown {
            class: "Failure".into(),
            message: Some(message.into()),
            frame: Some("App.handle".into()),
        });
        excuse(&[call], &step)
    }

    #[test]
    fn a_clash_with_our_key_and_a_login_on_our_hash_are_excused_and_nothing_else() {
        let user = r#"{"table":"users","set":{"id":2,"PASSWORD_HASH":"x"}}"#;
        let (login, clash) = (
            r#"{"password":"p"}"#,
            "Duplicate entry '2' for key 'PRIMARY'",
        );
        assert!(is_excused("{}", user, clash) && is_excused(login, user, "Invalid salt"));
        assert!(!is_excused(login, "", clash) && !is_excused("{}", user, "/ by zero"));
    }
}
