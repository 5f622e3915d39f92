//! What the names of fields and path segments suggest.

use tapfuzz_traffic::is_credential_name;

/// The words of `orderItem_ID`, in lower case.
pub fn words(name: &str) -> Vec<String> {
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

/// An XML name without its prefix.
pub(crate) fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or_default()
}

/// For a name such as `productId`, the noun of the thing that it identifies. The noun is empty
/// for a bare `id`, and there is none for a name that identifies nothing.
pub(crate) fn identified(name: &str) -> Option<String> {
    const IDS: &[&str] = &["id", "ids", "uuid", "guid", "key", "slug", "ref", "sku"];
    let words = words(local(name));
    let (last, noun) = words.split_last()?;
    IDS.contains(&last.as_str())
        .then(|| singular(&noun.concat()))
}

/// Whether a field with this name could hold what a path calls a resource by.
pub(crate) fn is_label(name: &str) -> bool {
    const LABELS: &[&str] = &["name", "username", "login", "handle", "code"];
    identified(name).is_some() || words(name).last().is_some_and(|w| LABELS.contains(&&**w))
}

/// Whether a path segment or a method, such as `sign_in` or `login.php`, names a login.
pub(crate) fn means_login(name: &str) -> bool {
    const WORDS: &str = "session sessions auth authenticate authentication authorize token tokens \
                         oauth jwt security";
    let words = words(name);
    let joined = words.concat();
    ["login", "logon", "signin"]
        .iter()
        .any(|word| joined.contains(word))
        || words.iter().any(|word| is_among(word, WORDS))
}

/// Whether a path is one that an identity provider serves.
pub(crate) fn belongs_to_issuer(path: &str) -> bool {
    const WORDS: &str = "oauth2 openid oidc saml sso cas idp authn realms known jwks userinfo \
                         consent approval logout signup register";
    means_login(path) || words(path).iter().any(|word| is_among(word, WORDS))
}

/// Whether a call with this name and HTTP method ends a session or revokes a token.
pub(crate) fn means_logout(name: &str, method: &str) -> bool {
    let words = words(name);
    let joined = words.concat();
    let says = |list| words.iter().any(|word| is_among(word, list));
    let ends = method == "DELETE" || says("delete destroy end invalidate revoke");
    ["logout", "logoff", "signout"]
        .iter()
        .any(|word| joined.contains(word))
        || is_among(&joined, "revoke revocation revokeall")
        || (ends && means_login(name))
}

/// Whether a call or a field with this name is about getting a new token for an old one.
pub(crate) fn means_renewal(name: &str) -> bool {
    words(name)
        .iter()
        .any(|word| is_among(word, "refresh renew"))
}

pub(crate) fn means_creating(name: &str) -> bool {
    const VERBS: &str = "create add new insert register signup make place open submit post invite";
    let words = words(name);
    words.concat() == "signup" || words.iter().any(|word| is_among(word, VERBS))
}

pub(crate) fn is_csrf(name: &str) -> bool {
    let joined = words(name).concat();
    let marks = ["csrf", "xsrf", "authenticity", "requestverification"];
    name == "_token" || marks.iter().any(|mark| joined.contains(mark))
}

/// Whether a field with this name holds what a user signs in with.
pub(crate) fn is_secret(name: &str) -> bool {
    let is_incidental = || {
        let joined = words(name).concat();
        ["captcha", "verifier", "refresh"]
            .iter()
            .any(|word| joined.contains(word))
    };
    is_credential_name(name) && !is_csrf(name) && !is_incidental()
}

pub(crate) fn is_user_name(name: &str) -> bool {
    const NAMES: &str = "user username userid name login email mail account identifier identity \
                         handle clientid usernameoremail emailaddress loginname";
    let words = words(local(name));
    let is_last = |word: &String| is_among(word, "username email login");
    is_among(&words.concat(), NAMES) || words.last().is_some_and(is_last)
}

pub(crate) fn is_session_cookie(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    is_credential_name(name)
        || ["sess", "auth", "sid"]
            .iter()
            .any(|part| lower.contains(part))
}

/// Whether a field with this name only wraps what a message is about.
pub(crate) fn is_wrapper(name: &str) -> bool {
    const WRAPPERS: &str = "data result results content value records params variables input \
                            edges node nodes return Envelope Body";
    is_among(name, WRAPPERS)
}

/// The noun in a name such as `createOrder`, `order.get` or `GetOrderByIdQuery`, or in a plain one.
pub(crate) fn subject(name: &str) -> Option<String> {
    const OTHERS: &str = "get list find fetch read create add new insert update edit set delete \
                          remove cancel query mutation request response";
    let mut words = words(name);
    words.truncate(
        words
            .iter()
            .position(|word| word == "by")
            .unwrap_or(usize::MAX),
    );
    words.retain(|word| !is_among(word, OTHERS));
    (!words.is_empty()).then(|| singular(&words.concat()))
}

/// The noun of a path segment such as `orders` or `orders.json`.
pub(crate) fn collection(segment: &str) -> String {
    noun(segment.split(['.', ':']).next().unwrap_or_default())
}

/// Whether a method such as `eth_getBalance` or `host.get` only reads, to judge by its name.
pub(crate) fn means_reading(method: &str) -> bool {
    const VERBS: &str = "get is has fetch describe estimate tell lookup find";
    /// These may be nouns too, and count only at the start.
    const LEADING: &str = "list read search query show count view stat status info version ping \
                           help exists discover";
    const WRITING: &str = "and or add create new set put update edit delete del remove clear reset \
                           send insert save purge drop destroy cancel";
    let words = words(method.rsplit(['.', '/', ':']).next().unwrap_or_default());
    let at = |index: usize, list| words.get(index).is_some_and(|word| is_among(word, list));
    let is_run_together = matches!(&*words, [word] if word.starts_with("get")
        || (word.starts_with("list") && !word.starts_with("listen")));
    (at(0, VERBS) || at(0, LEADING) || at(1, VERBS) || is_run_together)
        && !words.iter().any(|word| is_among(word, WRITING))
}

/// Whether `word` is in a list with spaces between its words.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Whether the name of a field is itself data, such as an id, a date or an address.
pub(crate) fn is_data(name: &str) -> bool {
    let digits = name.bytes().filter(u8::is_ascii_digit).count();
    let runs = name.split(|c: char| !c.is_ascii_digit());
    let numbers = runs.filter(|run| !run.is_empty()).count();
    let is_address = name.split_once('@').is_some_and(|(user, host)| {
        !user.is_empty() && host.contains('.') && !host.starts_with("odata")
    });
    // Forms spell a place as `lines[0][parts][1]` or `ctl00$Main$ctl01`.
    !name.contains(['[', '$'])
        && ((digits > 0 && digits == name.len())
            || (digits >= 6 && digits * 2 > name.len())
            || (numbers >= 3 && name.len() >= 16 && digits * 5 > name.len())
            || is_address)
}

pub(crate) fn is_plural(word: &str) -> bool {
    word.len() > 3 && word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us")
}

/// `order-items` as `orderitem`.
pub fn noun(name: &str) -> String {
    singular(&words(name).concat())
}

/// `order-items` as `orderItemId`.
pub(crate) fn id_name(collection: &str) -> Option<String> {
    let mut words = words(collection);
    *words.last_mut()? = singular(words.last()?);
    let mut name = words.remove(0);
    for word in words {
        let mut letters = word.chars();
        name.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        name.extend(letters);
    }
    Some(name + "Id")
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
