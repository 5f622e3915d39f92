//! Redacting a session while it goes on.

use memchr::memmem;
use tapfuzz_traffic::Exchange;

use super::Redactor;
use super::escapes::{plain, with_spaces};

/// Keeps the exchanges in memory, since a later one can show that an earlier one held a secret.
pub struct Transcript {
    redactor: Redactor,
    exchanges: Vec<Exchange>,
    /// The text of all that [`Transcript::push`] has given out, spelled as secrets are.
    given: Vec<u8>,
}

impl Transcript {
    pub fn new(redactor: Redactor) -> Transcript {
        Transcript {
            redactor,
            exchanges: Vec::new(),
            given: Vec::new(),
        }
    }

    /// Gives the exchange redacted, and whether earlier ones now need redacting again.
    pub fn push(&mut self, exchange: &Exchange) -> (Exchange, bool) {
        let known = self.redactor.secrets.sought().len();
        self.redactor.learn(exchange);
        let mut news = self.redactor.secrets.sought()[known..].iter();
        let is_stale = news.any(|secret| memmem::find(&self.given, secret).is_some());
        self.exchanges.push(exchange.clone());
        let redacted = self.redact(exchange);
        self.remember(&redacted);
        (redacted, is_stale)
    }

    /// Every exchange so far, redacted with all that is known now.
    pub fn redacted(&self) -> impl Iterator<Item = Exchange> {
        self.exchanges.iter().map(|exchange| self.redact(exchange))
    }

    fn redact(&self, exchange: &Exchange) -> Exchange {
        let mut copy = exchange.clone();
        self.redactor.apply(&mut copy);
        copy
    }

    fn remember(&mut self, exchange: &Exchange) {
        let mut add = |text: &[u8]| {
            let unescaped = plain(text);
            self.given.extend(with_spaces(&unescaped));
            if unescaped != text {
                self.given.extend(with_spaces(text));
            }
        };
        let (request, response) = (&exchange.request, exchange.response.as_ref());
        add(request.url.as_str().as_bytes());
        let sent = [(&request.headers, &request.body)].into_iter();
        for (headers, body) in sent.chain(response.map(|r| (&r.headers, &r.body))) {
            headers.iter().for_each(|(_, value)| add(value.as_bytes()));
            add(&body.bytes);
        }
        for message in &exchange.messages {
            add(&message.body.bytes);
        }
    }
}
