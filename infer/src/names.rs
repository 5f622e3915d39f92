//! What the names of fields and path segments suggest.

/// The words of `orderItem_ID`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in name.chars() {
        if !c.is_alphanumeric() || (c.is_uppercase() && after_lower) {
            words.push(String::new());
        }
        after_lower = c.is_lowercase();
        if let Some(word) = words.last_mut().filter(|_| c.is_alphanumeric()) {
            word.extend(c.to_lowercase());
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// For a name such as `productId`, the noun of the thing that it identifies. The noun is empty
/// for a bare `id`, and there is none for a name that identifies nothing.
pub(crate) fn identified(name: &str) -> Option<String> {
    const IDS: &[&str] = &["id", "ids", "uuid", "guid", "key", "slug", "ref", "sku"];
    let words = words(name);
    let (last, noun) = words.split_last()?;
    IDS.contains(&last.as_str())
        .then(|| singular(&noun.concat()))
}

/// Whether a field with this name could hold what a path calls a resource by.
pub(crate) fn is_label(name: &str) -> bool {
    const LABELS: &[&str] = &["name", "username", "login", "handle", "code"];
    identified(name).is_some() || words(name).last().is_some_and(|w| LABELS.contains(&&**w))
}

/// Whether a path segment such as `sign_in` or `login.php` names a login.
pub(crate) fn means_login(segment: &str) -> bool {
    let word = words(segment).concat();
    ["login", "logon", "signin", "session", "auth"]
        .iter()
        .any(|known| word.contains(known))
}

pub(crate) fn is_plural(word: &str) -> bool {
    word.len() > 3 && word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us")
}

/// `order-items` as `orderitem`.
pub(crate) fn noun(name: &str) -> String {
    singular(&words(name).concat())
}

fn singular(word: &str) -> String {
    if let Some(stem) = word.strip_suffix("ies") {
        format!("{stem}y")
    } else if ["sses", "xes", "ches", "shes"]
        .iter()
        .any(|end| word.ends_with(end))
    {
        word[..word.len() - 2].to_owned()
    } else if is_plural(word) {
        word[..word.len() - 1].to_owned()
    } else {
        word.to_owned()
    }
}

/// Whether two nouns may mean the same thing, as `type` and `pettype` do.
pub(crate) fn alike(a: &str, b: &str) -> bool {
    !a.is_empty() && !b.is_empty() && (a.ends_with(b) || b.ends_with(a))
}
