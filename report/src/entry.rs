//! A finding as it may be shown, and its files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tapfuzz_infer::Call;
use tapfuzz_search::execution::Scope;
use tapfuzz_search::{Fault, Finding, Standing};

use crate::credentials::holds_credential;
use crate::saved::SavedFinding;
use crate::{Baseline, Credentials, VERSION, headline, script};

pub struct Entry {
    /// With its credentials hidden.
    pub finding: Finding,
    pub file: PathBuf,
    pub is_known: bool,
    /// It makes the run fail.
    pub is_failure: bool,
    /// The curl command for its failing call, and the file that makes all its calls.
    pub(crate) command: Option<String>,
    pub(crate) script: Option<PathBuf>,
}

/// What it takes to write calls down.
pub(crate) struct Scribe {
    pub target: Scope,
    pub credentials: Credentials,
    /// All that calls have been given on their way.
    pub secrets: Vec<String>,
    /// With its credentials hidden.
    pub login: Vec<Call>,
    /// See [`tapfuzz_search::execution::Runner::signer`].
    pub sign: Box<dyn Fn(&Call) -> Call>,
    pub baseline: Option<Baseline>,
}

impl Entry {
    pub(crate) fn new(finding: Finding, file: PathBuf, baseline: Option<&Baseline>) -> Entry {
        let is_known = baseline.is_some_and(|baseline| baseline.knows(&finding));
        Entry {
            is_failure: baseline.is_none() || !(is_known || finding.standing == Standing::Flaky),
            is_known,
            finding,
            file,
            command: None,
            script: None,
        }
    }

    pub fn is_flaky(&self) -> bool {
        self.finding.standing == Standing::Flaky
    }

    pub(crate) fn remove(&self) -> Result<()> {
        for file in self.script.iter().chain([&self.file]) {
            // The user may have been tidying up.
            if file.exists() {
                fs::remove_file(file)?;
            }
        }
        Ok(())
    }
}

impl Scribe {
    /// Calls whose credentials are hidden, signed, and after the login if they draw on it.
    pub fn with_login(&self, calls: &[Call]) -> Vec<Call> {
        let signed: Vec<_> = calls.iter().map(&self.sign).collect();
        let is_login = |id: &u32| self.login.iter().any(|call| call.id == *id);
        let logs_in = signed
            .iter()
            .any(|call| call.sources().iter().any(is_login));
        let login = self.login.iter().filter(|_| logs_in).map(&self.sign);
        login.chain(signed).collect()
    }

    /// The reply to a call as it was `sent`, fit to be shown.
    pub fn conceal(&self, sent: &Call, reply: &str) -> String {
        let (mut secrets, mut reply) = (self.secrets.clone(), reply.to_owned());
        sent.input.walk(&mut |place, value| {
            secrets.extend(
                value
                    .text()
                    .filter(|_| holds_credential(place))
                    .map(str::to_owned),
            );
        });
        self.credentials
            .conceal(&mut sent.clone(), sent, &secrets, [&mut reply].into_iter());
        reply
    }

    fn hide(&self, finding: &Finding) -> Finding {
        let (mut hidden, credentials) = (finding.clone(), &self.credentials);
        if let Some(call) = finding.test.calls.get(finding.failing()) {
            let message = hidden.exception.as_mut().and_then(|e| e.message.as_mut());
            let evidence = hidden.proof.iter_mut().flat_map(|proof| &mut proof.words);
            let texts = message
                .into_iter()
                .chain(evidence)
                .chain([&mut hidden.detail]);
            credentials.conceal(&mut hidden.sent, call, &self.secrets, texts);
        }
        let earlier = hidden.valid_earlier.iter_mut().map(|(_, call)| call);
        for call in (hidden.test.calls.iter_mut())
            .chain(&mut hidden.valid)
            .chain(earlier)
        {
            *call = credentials.hide(call);
        }
        hidden
    }

    pub fn save(&self, finding: &Finding, directory: &Path) -> Result<Entry> {
        let saved = SavedFinding {
            version: VERSION,
            finding: self.hide(finding),
            login: self.login.clone(),
        };
        let file = directory.join(file_name(finding));
        // A run that is killed must not leave half a finding.
        let draft = file.with_extension("new");
        fs::write(&draft, serde_json::to_string_pretty(&saved)? + "\n")?;
        fs::rename(draft, &file)?;
        let finding = saved.finding;
        let calls = self.with_login(&finding.test.calls);
        let script = script::script(&headline(&finding), &calls, &self.target)
            .map(|text| {
                let file = file.with_extension("sh");
                fs::write(&file, text).map(|()| file)
            })
            .transpose()?;
        let user = 1 + u8::from(finding.fault == Fault::OtherUser);
        Ok(Entry {
            command: script::command(&(self.sign)(&finding.sent), user, &self.target),
            script,
            ..Entry::new(finding, file, self.baseline.as_ref())
        })
    }
}

/// As in `500-post-orders-orderid-1a2b3c4d.json`.
pub(crate) fn file_name(finding: &Finding) -> String {
    let words = finding
        .operation
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.truncate(80);
    format!("{}-{name}-{}.json", finding.fault, finding.id())
}
