//! The fields that are redacted besides credentials.

/// The fields that the user chose, each as the words of its path.
pub struct Chosen(Vec<Vec<String>>);

impl Chosen {
    pub fn new(fields: &[String]) -> Chosen {
        let paths = fields.iter().map(|field| words(field).collect::<Vec<_>>());
        Chosen(paths.filter(|path| !path.is_empty()).collect())
    }

    /// Whether `keys` lead to a chosen field, or to something inside one.
    pub fn covers<'k>(&self, keys: impl IntoIterator<Item = &'k String>) -> bool {
        !self.0.is_empty() && {
            let keys: Vec<_> = keys.into_iter().flat_map(|key| words(key)).collect();
            let covers = |path: &Vec<String>| keys.windows(path.len()).any(|part| part == path);
            self.0.iter().any(covers)
        }
    }
}

/// `user[first_name]` and `user.firstName` are both `user`, `firstname`.
pub fn words(name: &str) -> impl Iterator<Item = String> {
    let word = |key: &str| {
        key.to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    let is_name = |word: &String| word.contains(char::is_alphabetic);
    name.split(['.', '[']).map(word).filter(is_name)
}
