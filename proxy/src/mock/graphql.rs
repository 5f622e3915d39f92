//! What a GraphQL document asks for, whatever its layout.

/// A document without white space, commas, comments and the `__typename` that clients add.
pub struct Document<'a>(Vec<&'a str>);

impl<'a> Document<'a> {
    /// Gives nothing for text that is no GraphQL, such as the `query` of a search.
    pub fn parse(text: &'a str) -> Option<Document<'a>> {
        const OPENINGS: [&str; 5] = ["{", "query", "mutation", "subscription", "fragment"];
        let mut tokens = Vec::new();
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let (token, after) = rest.split_at(token_length(rest, first)?);
            if !(first.is_whitespace() || matches!(first, ',' | '#') || token == "__typename") {
                tokens.push(token);
            }
            rest = after;
        }
        let is_graphql = OPENINGS.contains(tokens.first()?) && tokens.last() == Some(&"}");
        is_graphql.then_some(Document(tokens))
    }

    /// The name of the first operation.
    pub fn name(&self) -> Option<&'a str> {
        let mut outside = self.with_depths().filter(|&(_, braces, _)| braces == 0);
        outside.find(|(token, ..)| matches!(*token, "query" | "mutation" | "subscription"))?;
        let (name, ..) = outside.next()?;
        name.starts_with(is_name_character).then_some(name)
    }

    pub fn text(&self) -> String {
        self.0.join(" ")
    }

    /// The root fields and all arguments, which say what is asked about, without the fields that
    /// are selected below them.
    pub fn subject(&self) -> String {
        let mut in_fragment = false;
        let mut subject = Vec::new();
        for (token, braces, parentheses) in self.with_depths() {
            in_fragment |= braces == 0 && token == "fragment";
            let is_root = braces == 1 && !in_fragment && !matches!(token, "{" | "}");
            if parentheses > 0 || is_root {
                subject.push(token);
            }
            in_fragment &= !(braces == 1 && parentheses == 0 && token == "}");
        }
        subject.join(" ")
    }

    /// Each token with the number of braces and of parentheses around it, its own included.
    fn with_depths(&self) -> impl Iterator<Item = (&'a str, i32, i32)> {
        self.0.iter().scan((0, 0), |(braces, parentheses), &token| {
            *braces += i32::from(token == "{");
            *parentheses += i32::from(token == "(");
            let item = (token, *braces, *parentheses);
            *braces -= i32::from(token == "}");
            *parentheses -= i32::from(token == ")");
            Some(item)
        })
    }
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn token_length(text: &str, first: char) -> Option<usize> {
    let until = |end: Option<usize>| Some(end.unwrap_or(text.len()));
    match first {
        '#' => until(text.find(['\n', '\r'])),
        '"' if text.starts_with(r#"""""#) => Some(text[3..].find(r#"""""#)? + 6),
        '"' => {
            let mut escaped = false;
            let end = text[1..].find(|c| {
                let closes = c == '"' && !escaped;
                escaped = c == '\\' && !escaped;
                closes
            });
            Some(end? + 2)
        }
        c if is_name_character(c) => until(text.find(|c| !is_name_character(c))),
        c => Some(c.len_utf8()),
    }
}
