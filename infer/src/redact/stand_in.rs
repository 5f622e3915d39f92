//! Making up a value with the format of another.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use regex::Regex;
use tapfuzz_lattice::Format;
use tapfuzz_traffic::{Limits, Value, is_credential_name};

use super::chosen::Chosen;
use super::scan::{Kind, looks_random};

const DIGITS: &str = "0123456789";
const HEX: &str = "0123456789abcdef";
const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const ALPHANUMERIC: &str = "abcdefghijklmnopqrstuvwxyz0123456789";

/// Formats in which a random value could be somebody's real one.
const RESERVED: &[&str] = &["email", "url", "loose-url", "ip-address", "phone"];
/// The claims that a client may act on, and that name nobody.
const KEPT_CLAIMS: &[&str] = &["iss", "aud", "azp", "typ", "scope", "scp", "role", "roles"];
const YEAR_2000: &str = "946684800";
const YEAR_2100: &str = "4102444800";

/// What tells the kind of an API key, as in `sk_test_`.
static KEY_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = "^((?:[a-z]{2,4}|whsec)_(?:live_|test_)?)[A-Za-z0-9]{16,}$";
    Regex::new(pattern).expect("a valid pattern")
});

/// A value of the same format as `text`, picked by `seed` alone. It needs no escape in JSON or HTML.
pub fn stand_in(text: &str, kind: Kind, seed: (&str, u32), chosen: &Chosen) -> String {
    let mut dice = Dice::new(seed);
    let format = Format::of(text);
    let marker = format.marker((dice.roll() % 100_000) as u32);
    if RESERVED.iter().any(|name| format.is(name)) {
        return marker;
    }
    let has = |class: fn(char) -> bool| text.contains(class);
    let is_token = looks_random(text.as_bytes()) && has(char::is_lowercase);
    let made = if let Some(jwt) = jwt(text, &mut dice, chosen) {
        jwt
    } else if format.is("uuid") {
        let mut uuid = token(text, &mut dice);
        uuid.replace_range(14..15, "4");
        uuid.replace_range(19..20, "8");
        uuid
    } else if !has(char::is_alphabetic) || (kind == Kind::Chosen && !is_token) {
        same_shape(text, &mut dice)
    } else {
        token(text, &mut dice)
    };
    let is_free = format.is_wordlike() || format.is_opaque() || format.is("json");
    let is_fit = (is_free && !format.is("hex")) || Format::of(&made).is(format.name());
    if is_fit { made } else { marker }
}

/// A digit for each digit and a letter for each letter.
fn same_shape(text: &str, dice: &mut Dice) -> String {
    let mut is_first_digit = true;
    let swap = |c: char| match c {
        // A long number that starts with 1 fits whatever integer type the real one fitted.
        '0'..='9' if std::mem::take(&mut is_first_digit) => match text.len() {
            5.. => '1',
            _ => dice.pick(&DIGITS[1..]),
        },
        '0'..='9' => dice.pick(DIGITS),
        _ if c.is_uppercase() => dice.pick(LOWER).to_ascii_uppercase(),
        _ if c.is_alphanumeric() => dice.pick(LOWER),
        _ => punctuation(c),
    };
    text.chars().map(swap).collect()
}

/// Follows the alphabet and the length of a random text, which the next such text will share, and
/// not the place of each digit or capital, which it will not.
fn token(text: &str, dice: &mut Dice) -> String {
    let prefix = KEY_PREFIX.captures(text).and_then(|groups| groups.get(1));
    let (prefix, rest) = text.split_at(prefix.map_or(0, |prefix| prefix.end()));
    let has_upper = rest.contains(char::is_uppercase);
    let is_mixed = has_upper && rest.contains(char::is_lowercase);
    let is_hex = !is_mixed && rest.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let (label, alphabet) = match is_hex {
        true => ("fa4e", HEX),
        false if is_mixed => ("Fake0", ALPHANUMERIC),
        false => ("fake0", ALPHANUMERIC),
    };
    let mut label = label.chars().take(rest.len() / 2);
    let swap = |c: char| {
        let is_base64_digit = is_mixed && rest.len() >= 16 && "+/_-".contains(c);
        if !c.is_alphanumeric() && !is_base64_digit {
            return punctuation(c);
        }
        let c = label.next().unwrap_or_else(|| dice.pick(alphabet));
        let is_capital = has_upper && !is_mixed;
        if is_capital {
            c.to_ascii_uppercase()
        } else {
            c
        }
    };
    prefix.chars().chain(rest.chars().map(swap)).collect()
}

fn punctuation(c: char) -> char {
    let is_safe = (c.is_ascii_punctuation() || c == ' ') && !"\"'\\<>&%;".contains(c);
    if is_safe { c } else { '-' }
}

/// A token with the same header and claims, which a client can decode and will find unexpired.
fn jwt(text: &str, dice: &mut Dice, chosen: &Chosen) -> Option<String> {
    let [header, payload, signature] = text.split('.').collect::<Vec<_>>()[..] else {
        return None;
    };
    let parse = |part| {
        let json = URL_SAFE_NO_PAD.decode(part).ok()?;
        Value::from_json(&json, Limits::default().nesting).ok()
    };
    parse(header)?.field("alg")?;
    let mut claims = parse(payload)?;
    claims.for_each_leaf_mut(&mut |name, value| {
        let Some(text) = value.text().filter(|_| !matches!(value, Value::Bool(_))) else {
            return;
        };
        let is_id = || ["integer", "uuid"].iter().any(|id| Format::of(text).is(id));
        let is_secret = is_credential_name(name) || chosen.covers(&[name.to_owned()]);
        *value = value.with_text(match name {
            "exp" => YEAR_2100.to_owned(),
            "iat" | "nbf" | "auth_time" => YEAR_2000.to_owned(),
            _ if !is_secret && KEPT_CLAIMS.contains(&name) => return,
            // Clients put the user's id into paths.
            _ if !is_secret && name != "jti" && name != "nonce" && is_id() => return,
            _ if text.contains('@') => Format::of(text).marker(0),
            _ if text.contains(char::is_alphabetic) => token(text, dice),
            _ => same_shape(text, dice),
        });
    });
    let payload = URL_SAFE_NO_PAD.encode(claims.to_json());
    let length = (signature.len() * 3 / 4).max(12);
    let signature: Vec<_> = (0..length).map(|_| dice.roll() as u8).collect();
    Some(format!(
        "{header}.{payload}.{}",
        URL_SAFE_NO_PAD.encode(signature)
    ))
}

/// SplitMix64. It is spelled out because stand-ins must not change with a library's version.
struct Dice(u64);

impl Dice {
    fn new((name, count): (&str, u32)) -> Dice {
        let mix = |state: u64, byte: u8| Dice(state ^ u64::from(byte)).roll();
        Dice(name.bytes().chain(count.to_le_bytes()).fold(0, mix))
    }

    fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    fn pick(&mut self, alphabet: &str) -> char {
        alphabet.as_bytes()[(self.roll() % alphabet.len() as u64) as usize].into()
    }
}
