//! A stack trace in the reply to a call that failed.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Proof, reads};
use crate::Step;

/// How much of a reply is searched.
const SEARCHED: usize = 256 << 10;

/// One frame as each runtime prints it. In JSON or HTML its quotes may be escaped.
const FRAMES: [&str; 8] = [
    r"[\w$]+\.[\w$<>&;]+\([\w$]+\.(?:java|kt|scala|groovy|clj):\d+\)",
    r#""fileName" ?: ?"[\w$]+\.(?:java|kt|scala|groovy)",\s*"lineNumber" ?: ?\d+"#,
    r#"File (?:\\?"|&quot;|&#34;)[^"\n]{1,200}?\.py(?:\\?"|&quot;|&#34;), line \d+"#,
    r"at (?:[\w.$<>&;\[\] ]{1,120} \()?(?:file:|node:|/|[A-Z]:\\)[^\s()]{1,200}?:\d+:\d+",
    r"\.(?:cs|vb|fs):line \d+",
    r"[\w-]+\.go:\d+ \+0x[0-9a-f]+",
    r"[\w-]+\.php\(\d+\): ",
    r"[\w-]+\.rb:\d+:in ",
];

pub(super) fn proof(step: &Step) -> Option<Proof> {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!("(?-u){}", FRAMES.join("|"))).expect("the pattern is valid")
    });
    // An app may well store and serve other programs' traces.
    let reply = step.reply().filter(|_| !step.succeeded())?;
    let bytes = &reply.body.bytes[..reply.body.bytes.len().min(SEARCHED)];
    let mut frames = FRAME.find_iter(bytes).map(|frame| frame.as_bytes());
    let first = String::from_utf8_lossy(frames.next()?);
    // A message may name one place. Python's shortest trace has no more, but says what it is.
    let is_announced = || memchr::memmem::find(bytes, b"Traceback (most recent").is_some();
    if (frames.next().is_none() && !is_announced()) || step.sent.input.to_json().contains(&*first) {
        return None;
    }
    // Replies of one form come from one error handler.
    let body = reads::body(step).unwrap_or_default();
    let holds_trace = |text: String| FRAME.is_match(text.as_bytes());
    let mut fields = body.fields().iter();
    let field = fields.find(|(_, value)| holds_trace(value.to_json()));
    let form = field.map_or("the body".into(), |(name, _)| format!("body.{name}"));
    Some(Proof {
        words: vec![format!(
            "the {} has a stack trace in {form}: {first}",
            reply.status
        )],
        common: Some(form),
        ..Proof::default()
    })
}

#[cfg(test)]
mod tests {
    use tapfuzz_infer::Call;
    use tapfuzz_traffic::{Body, Response};

    use super::*;
    use crate::Outcome;

    fn leaks(status: u16, body: &str) -> bool {
        let reply = Response {
            status,
            version: Default::default(),
            headers: Default::default(),
            body: Body::new(body.to_owned()),
        };
        proof(&Step::new(Call::default(), Outcome::Reply(reply))).is_some()
    }

    #[test]
    fn the_traces_of_common_runtimes_are_seen_in_failures_only() {
        for frame in [
            r"\n\tat org.shop.Cart.<init>(Cart.java:42)",
            r#"{"methodName":"run","fileName":"Cart.kt","lineNumber":7},"#,
            r#"  File \"/srv/app/views.py\", line 9, in show\n"#,
            "<br> &nbsp;at Layer.handle [as handle_request] (/srv/node_modules/layer.js:95:5)",
            r"   at Shop.Cart.Total() in C:\\src\\Cart.cs:line 12",
            "main.total()\n\t/srv/cart.go:17 +0x1d\n",
            "#0 /var/www/cart.php(3): total()\n",
            "app/models/cart.rb:4:in `total'",
        ] {
            assert!(leaks(400, &frame.repeat(2)), "{frame}");
            assert!(
                !leaks(200, &frame.repeat(2)) && !leaks(500, frame),
                "{frame}"
            );
        }
        let message =
            "java.lang.NumberFormatException at [Source: x; line: 1, column: 2] at 10:15:30";
        assert!(!leaks(500, &message.repeat(2)));
    }
}
