//! From the patterns of `java.util.regex` to those of `regex-automata`.

/// Java's names for classes of characters that Rust lacks, or takes to reach beyond ASCII.
const NAMED: [(&str, &str); 20] = [
    ("Lower", "[:lower:]"),
    ("Upper", "[:upper:]"),
    ("ASCII", "[:ascii:]"),
    ("Alpha", "[:alpha:]"),
    ("Digit", "[:digit:]"),
    ("Alnum", "[:alnum:]"),
    ("Punct", "[:punct:]"),
    ("Graph", "[:graph:]"),
    ("Print", "[:print:]"),
    ("Blank", "[:blank:]"),
    ("Cntrl", "[:cntrl:]"),
    ("XDigit", "[:xdigit:]"),
    ("Space", "[:space:]"),
    ("Alphabetic", r"\p{L}"),
    ("javaLowerCase", r"\p{Ll}"),
    ("javaUpperCase", r"\p{Lu}"),
    ("javaLetter", r"\p{L}"),
    ("javaDigit", r"\p{Nd}"),
    ("javaLetterOrDigit", r"\p{L}\p{Nd}"),
    ("javaWhitespace", "[:space:]"),
];
const ANYTHING: &str = "(?s:.*)";
const DEEPEST: usize = 100;

/// Patterns that a text has to match, all of them and each as a whole. A look-ahead at the start
/// becomes one of its own. Other look-arounds are dropped, and a back-reference matches anything.
pub fn conditions(java: &str) -> Vec<String> {
    let mut reader = Reader {
        rest: java,
        ahead: Vec::new(),
        has_consumed: false,
    };
    let main = reader.sequence(0);
    reader.ahead.push(main);
    reader.ahead
}

struct Reader<'a> {
    rest: &'a str,
    ahead: Vec<String>,
    /// Something that takes characters has been read, so a look-ahead is no longer at the start.
    has_consumed: bool,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, text: &str) -> bool {
        let rest = self.rest.strip_prefix(text);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// What stands before `end`, which is passed too.
    fn until(&mut self, end: &str) -> &'a str {
        let (taken, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    /// Up to the end of the group, which is left for the caller.
    fn sequence(&mut self, depth: usize) -> String {
        let mut out = String::new();
        while !(depth > 0 && self.rest.starts_with(')'))
            && let Some(c) = self.next()
        {
            match c {
                '(' if depth < DEEPEST => out += &self.group(depth + 1),
                '[' => out += &self.class(),
                '\\' => out += &self.escape(),
                '*' | '+' | '?' | '{' => {
                    out.push(c);
                    if c == '{' {
                        out = out + self.until("}") + "}";
                    }
                    // To be possessive or reluctant only chooses among the ways to match.
                    let _ = self.eat("+") || self.eat("?");
                }
                _ => out.push(c),
            }
            self.has_consumed |= !matches!(c, '(' | '^');
        }
        out
    }

    fn group(&mut self, depth: usize) -> String {
        let was_at_start = !self.has_consumed;
        let look = ["?=", "?!", "?<=", "?<!"].into_iter().find(|l| self.eat(l));
        let mut flags = String::new();
        if look.is_none() && self.eat("?<") {
            self.until(">");
        } else if look.is_none() && !self.eat("?>") && self.eat("?") {
            let end = self.rest.find([':', ')']).unwrap_or(self.rest.len());
            flags.extend(self.rest[..end].chars().filter(|c| "imsx-".contains(*c)));
            flags.truncate(flags.trim_end_matches('-').len());
            self.rest = &self.rest[end..];
            if self.eat(")") {
                return if flags.is_empty() {
                    flags
                } else {
                    format!("(?{flags})")
                };
            }
            self.eat(":");
        }
        let inner = self.sequence(depth);
        let end = if self.eat(")") { ")" } else { "" };
        if look.is_none() {
            return format!("(?{flags}:{inner}{end}");
        }
        self.has_consumed = !was_at_start;
        if look == Some("?=") && was_at_start {
            let rest = if inner.ends_with('$') { "" } else { ANYTHING };
            self.ahead.push(format!("(?:{inner}){rest}"));
        }
        "(?:)".into()
    }

    fn class(&mut self) -> String {
        let mut out = String::from(if self.eat("^") { "[^" } else { "[" });
        let (mut depth, mut is_first) = (1, true);
        while depth > 0
            && let Some(c) = self.next()
        {
            // Java takes a dash as itself wherever it cannot make a range.
            let is_dash = c == '-'
                && (out.ends_with([']', '[', '-'])
                    || [r"\w", r"\d", r"\s", r"\p", "]", "["]
                        .iter()
                        .any(|next| self.rest.starts_with(next)));
            match c {
                '\\' => out += &self.escape(),
                ']' if is_first => out += &literal(c),
                '[' | ']' => {
                    depth += if c == '[' { 1 } else { -1 };
                    out.push(c);
                }
                '~' | ':' | ' ' | '#' => out += &literal(c),
                _ if is_dash => out += &literal(c),
                _ => out.push(c),
            }
            is_first = false;
        }
        out
    }

    /// What it gives can stand both inside and outside a class.
    fn escape(&mut self) -> String {
        let Some(c) = self.next() else {
            return r"\".into();
        };
        let not = if c.is_uppercase() { "^" } else { "" };
        match c {
            'd' | 'D' => format!("[{not}0-9]"),
            'w' | 'W' => format!("[{not}[:word:]]"),
            's' | 'S' => format!("[{not}[:space:]]"),
            'h' | 'H' => format!("[{not}[:blank:]]"),
            'v' | 'V' => format!(r"[{not}\n-\r]"),
            'p' | 'P' => format!("[{not}{}]", self.property()),
            'R' => r"(?:\r\n|[\n-\r])".into(),
            'X' => ".".into(),
            'Q' => self.until(r"\E").chars().map(literal).collect(),
            'A' | 'b' | 'B' | 'G' | 'z' | 'Z' => "(?:)".into(),
            'e' => literal('\x1b'),
            'c' => (self.next()).map_or_else(String::new, |c| literal((c as u8 ^ 64).into())),
            '0' => {
                let digits = self.rest.bytes().take(3).take_while(u8::is_ascii_digit);
                let (digits, rest) = self.rest.split_at(digits.count());
                self.rest = rest;
                literal(u8::from_str_radix(digits, 8).unwrap_or(0).into())
            }
            'k' | '1'..='9' => {
                if c == 'k' {
                    self.until(">");
                }
                ANYTHING.into()
            }
            _ if c.is_ascii_alphabetic() => format!(r"\{c}"),
            _ => literal(c),
        }
    }

    fn property(&mut self) -> String {
        if !self.eat("{") {
            return format!(r"\p{}", self.next().unwrap_or_default());
        }
        let name = self.until("}");
        let name = (name.strip_prefix("Is").or(name.strip_prefix("In"))).unwrap_or(name);
        match NAMED.iter().find(|(java, _)| *java == name) {
            Some((_, class)) => (*class).into(),
            None => format!(r"\p{{{name}}}"),
        }
    }
}

fn literal(c: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(c))
}
