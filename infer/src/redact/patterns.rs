//! The spellings of a named value, and the forms by which a secret gives itself away.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::escapes::plain;

macro_rules! pattern {
    ($name:ident, $($text:literal),+) => {
        pub static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(concat!("(?-u)", $($text),+)).expect("a valid pattern"));
    };
}

// In each of these, group 1 is a name and group 2 its value.
pattern!(COOKIE, r#"\s*(?:([^=;\s]*)\s*=\s*)?"?([^;]*[^;"\s])?"#);
pattern!(FORM_FIELD, r"([^&=]+)=([^&]*)");
pattern!(
    PARAMETER,
    r#"(?:^|[?&#;\s])([\w.%\[\]-]+)=([^&;#\s"'<>\\]+)"#
);
pattern!(SEGMENT, r"/([a-zA-Z_-]{3,})/([\w-]{16,})");
pattern!(PRIVATE_KEY, r"(PRIVATE KEY)-----([\w+/=\s]{16,})");
pattern!(AUTH_PARAMETER, r#"([\w-]+)="?([^",\s=][^",\s]*)"#);
pattern!(BOUNDARY, r#"(?i)(boundary)="?([^";\s]+)"#);
pattern!(
    DOUBLE_QUOTED,
    r#"([\w-]+)\s*[:=]\s*"((?:[^"\\\r\n]|\\.)*)""#
);
pattern!(
    SINGLE_QUOTED,
    r"([\w-]+)'?\s*[:=]\s*'((?:[^'\\\r\n]|\\.)*)'"
);
pattern!(LINE, r"(?m)^[ \t]*([\w-]+):[ \t]*([^\s\x00][^\r\n\x00]*)");
pattern!(
    ELEMENT,
    r"<(?:\w+:)?([\w.-]+)(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[)?([^<]*?)(?:\]\]>)?\s*</"
);
pattern!(
    ATTRIBUTE,
    r#"(?i)\s(name|value|content)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)"#
);

pattern!(TAG, r"<(/?)(?:\w+:)?([\w.-]+)(?:\s[^<>]*?)?(/?)>");
pattern!(RUN, r"[\w+/-]{4,}");
pattern!(FIELD_TAG, r"(?i)<(?:input|meta)\s[^<>]*>");
pattern!(
    PART,
    r#"(?i)content-disposition:[^\r\n]*?\bname="?([^";\r\n]*)(?s:.)*?\r\n\r\n"#
);
pattern!(
    SCHEME,
    r"^(?i:bearer|basic|token|dpop|apikey|api-key|key|bot|jwt|negotiate|ntlm) +"
);
pattern!(
    TELLTALE,
    r"(eyJ[\w-]{5,}\.[\w-]*(?:\.[\w-]+){1,3})",
    r"|\b((?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat)_\w{16,})",
    r"|\b((?:xox[abpr]|sk|glpat)-[\w-]*[A-Z0-9][\w-]{19,})",
    r"|\b((?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35})",
    r"|\bBearer ([\w.~+/-]{16,}=*)",
    r"|\bhttps?://([\w-]{20,})@",
    r#"|://[^/?#\s:@"]*:([^/?#\s@"]+)@"#
);

/// Each name that `pattern` finds, with the place of its value.
pub fn pairs(pattern: &Regex, text: &[u8]) -> impl Iterator<Item = (String, Range<usize>)> {
    pattern.captures_iter(text).filter_map(|groups| {
        let name = plain(groups.get(1).map_or(b"", |name| name.as_bytes()));
        Some((
            String::from_utf8_lossy(&name).into_owned(),
            groups.get(2)?.range(),
        ))
    })
}
