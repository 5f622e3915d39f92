//! What a finding says and holds of third parties.

use tapfuzz_infer::Part;
use tapfuzz_traffic::{FINDABLE, Value, split_off_secret};

use super::{Served, Standing, adopt, describe, is_blank, is_failure, of, set_all};
use crate::{Finding, Step};

/// The reply that a fault is likeliest to be due to: a failure in the last call, or else the latest
/// that is odd. Shrinking puts right those that do not matter.
pub(crate) fn suspect(steps: &[Step]) -> Option<&Served> {
    let (last, earlier) = steps.split_last()?;
    let own = || last.replies.iter().rev();
    let earlier = earlier.iter().flat_map(|step| &step.replies).rev();
    let failure = own().find(|served| is_failure(&served.reply));
    let mut changed = own().chain(earlier).filter(|served| served.is_changed());
    failure
        .or_else(|| changed.next())
        .or_else(|| own().find(|served| served.is_odd()))
}

impl Finding {
    /// Adds what third parties answered in the `steps` that led to it.
    pub(crate) fn with_replies(self, steps: &[Step], usual_replies: Value) -> Finding {
        let blame = |served: &Served| {
            let usual = match &served.standing {
                Standing::Instead(usual) => Some(usual),
                _ => None,
            };
            let kept = if served.is_kept {
                ", which the app has kept"
            } else {
                ""
            };
            format!("{} {}{kept}", served.name, describe(&served.reply, usual))
        };
        // If the request is not at fault, the app may have stored what was made up for another.
        let is_valid = self.differences().is_some_and(|all| all.is_empty());
        let mut all = steps.iter().flat_map(|step| &step.replies).rev();
        let stored = all.find(|served| is_valid && (served.is_odd() || is_blank(&served.reply)));
        let mut finding = Finding {
            third_party: suspect(steps).or(stored).map(blame),
            usual_replies,
            ..self
        };
        if finding.test.calls.len() == steps.len() {
            adopt(&mut finding.test, steps);
        }
        // A new app has kept nothing, and will ask in the last call if not before.
        if let Some((call, step)) = finding.test.calls.last_mut().zip(steps.last()) {
            let mut entries = of(call).to_vec();
            for served in step.replies.iter().filter(|served| served.is_kept) {
                entries.retain(|(name, _)| *name != served.name);
                entries.insert(0, (served.name.clone(), served.reply.clone()));
            }
            set_all(call, entries);
        }
        finding
    }

    /// The same with a stand-in for each of these credentials that a third party gave. They only
    /// ever go back to the mock server, so a replay does without the real ones.
    pub(crate) fn masked(&self, secrets: &[String]) -> Finding {
        let mut finding = self.clone();
        let calls = finding.test.calls.iter_mut().chain([&mut finding.sent]);
        let replies = calls.filter_map(|call| call.part_mut(Part::Replies));
        for replies in replies.chain([&mut finding.usual_replies]) {
            mask_replies(replies, secrets);
        }
        finding
            .third_party
            .iter_mut()
            .for_each(|text| mask_all(text, secrets));
        finding
    }
}

/// Puts a stand-in for each of these credentials in replies.
pub(crate) fn mask_replies(replies: &mut Value, secrets: &[String]) {
    replies.for_each_leaf_mut(&mut |_, leaf| {
        if let Value::String(text) = leaf {
            mask_all(text, secrets);
        }
    });
}

fn mask_all(text: &mut String, secrets: &[String]) {
    for secret in secrets {
        if text == secret || (secret.len() >= FINDABLE && text.contains(secret)) {
            *text = text.replace(secret, &mask(secret));
        }
        // Half a body, or a shortened description, may break off inside it.
        let mask_end = |piece: &str| {
            split_off_secret(piece, secret)
                .filter(|(before, start)| !before.is_empty() || start.len() >= 2 * FINDABLE)
                .map_or(piece.to_owned(), |(before, start)| {
                    before.to_owned() + &mask(start)
                })
        };
        *text = text.split('…').map(mask_end).collect::<Vec<_>>().join("…");
    }
}

/// Of a JSON Web Token only the signature goes, since the app may read the rest.
fn mask(secret: &str) -> String {
    let is_token = secret.starts_with("eyJ") && secret.matches('.').count() == 2;
    let kept = secret.rfind('.').filter(|_| is_token).unwrap_or_default();
    let plain = |c: char| match c {
        '0'..='9' => '0',
        _ if c.is_alphabetic() => 'a',
        _ => c,
    };
    secret[..kept]
        .chars()
        .chain(secret[kept..].chars().map(plain))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_keeps_the_form_of_a_credential() {
        assert_eq!(mask("sk_Live-42"), "aa_aaaa-00");
        assert_eq!(mask("eyJh.eyJz.S1g"), "eyJh.eyJz.a0a");
        let mut cut = "a = k3y-0123…, b = k3y-012".to_owned();
        mask_all(&mut cut, &["k3y-0123456".into()]);
        assert_eq!(cut, "a = a0a-0000…, b = a0a-000");
    }
}
