//! Ids, hashes and encoded bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Definition, format, word};

#[rustfmt::skip]
pub(super) static FORMATS: &[Definition] = &[
    format(
        "uuid", "text",
        "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
        |n| format!("{n:08x}-7a9f-4c22-8f1e-5d3b6e0a91c4"),
    )
    .near(&[
        "00000000-0000-0000-0000-000000000000", "123e4567-e89b-12d3-a456-42661417400g",
        "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF", "123e4567e89b12d3a456426614174000",
        "123e4567--e89b-12d3-a456-426614174000", "1-1-1-1-1",
    ]),
    format("hex", "text", "[0-9a-f]{8,}|[0-9A-F]{8,}", |n| format!("fa57c0de{n:08x}"))
    .near(&["abc", "00000000", "ffffffffffffffffffffffffffffffffff", "0000000g", "0xff"])
    .opaque(),
    format("object-id", "hex", "[0-9a-f]{24}", |n| format!("65a7c0de{n:016x}"))
    .near(&["000000000000000000000000", "ffffffffffffffffffffffff", "fffffffffffffffffffffffg"]),
    format("md5", "hex", "[0-9a-fA-F]{32}", |n| format!("fa57c0de{n:024x}"))
    .near(&["d41d8cd98f00b204e9800998ecf8427e", "d41d8cd98f00b204e9800998ecf8427g"]),
    format("sha1", "hex", "[0-9a-fA-F]{40}", |n| format!("fa57c0de{n:032x}"))
    .near(&[
        "0000000000000000000000000000000000000000", "da39a3ee5e6b4b0d3255bfef95601890afd8070g",
    ]),
    format("sha256", "hex", "[0-9a-fA-F]{64}", |n| format!("fa57c0de{n:056x}"))
    .near(&[
        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b85g",
    ]),
    format("hex-quantity", "text", "0x[0-9a-fA-F]*", |n| format!("{:#x}", 1009 + u64::from(n)))
    .near(&[
        "0x", "0x0", "0xffffffffffffffff", "0x10000000000000000", "0x7fffffffffffffff",
        "0x100000000", "0x10000000000000000000000000000000000000000000000000000000000000000",
        "0x01", "-0x1", "0xg", "ff",
    ]),
    format("hex-20-bytes", "hex-quantity", "0x[0-9a-fA-F]{40}", |n| format!("0xfa57c0de{n:032x}"))
    .near(&[
        "0x0000000000000000000000000000000000000000", "0xfffffffffffffffffffffffffffffffffffffff",
    ]),
    format("hex-32-bytes", "hex-quantity", "0x[0-9a-fA-F]{64}", |n| format!("0xfa57c0de{n:056x}"))
    .near(&[
        "0xffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff",
        "0x000000000000000000000000000000000000000000000000000000000000000",
    ]),
    format("ulid", "text", "[0-7][0-9A-HJKMNP-TV-Z]{25}", |n| format!("01HZQ7A9F4C228F1ZQ{n:08X}"))
    .near(&[
        "80000000000000000000000000", "7ZZZZZZZZZZZZZZZZZZZZZZZZZ", "00000000000000000000000000",
        "01HZQ7A9F4C228F1ZQ0000000U", "01HZQ7A9F4C228F1ZQ0000000",
    ]),
    // The near misses have no algorithm, no signature, no parts, `[]` as header and `null` as claims.
    format(
        "jwt", "text",
        r"eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+\.[A-Za-z0-9_-]*",
        |n| format!("eyJhbGciOiJIUzI1NiJ9.e30.zq{n:010}"),
    )
    .near(&[
        "eyJhbGciOiJub25lIn0.e30.", "eyJhbGciOiJIUzI1NiJ9.e30", "..", "W10.e30.",
        "eyJhbGciOiJIUzI1NiJ9.bnVsbA.",
    ]),
    format(
        "prefixed-id", "text",
        "[a-z]{1,12}_([a-z]{1,8}_)?[A-Za-z0-9]{8,}",
        |n| format!("zq_7F{n:012}"),
    )
    .sign(|text| text.rsplit('_').next().is_some_and(mixes_digits_in))
    .near(&["zq_", "_", "zq__0"])
    .opaque(),
    format(
        "base64", "text",
        "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{4}|[A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)",
        |n| STANDARD.encode(format!("{:-<10}", word(n))),
    )
    .sign(|text| text.ends_with('=') || looks_random(text) || encodes_text(text))
    .near(&["A", "AA==", "/////w==", "====", "AA=A", "e30=", "-_-_"])
    .opaque(),
    format("base64url", "text", "[A-Za-z0-9_-]{16,}={0,2}", |n| format!("Zq7-Xk_Pw{n:010}RvTmy"))
    .sign(looks_random)
    .near(&["AAAAAAAAAAAAAAAAA", "________________", "+/+/", "e30"])
    .opaque(),
];

/// Whether there are more digits than a word such as `base64url` has, or capitals beside them.
fn mixes_digits_in(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let numbers = text.split(char::is_alphabetic).filter(|n| !n.is_empty());
    digits > 3 || numbers.count() > 1 || (digits > 0 && text.contains(char::is_uppercase))
}

/// Whether capitals and small letters are mixed more evenly than in a name, with a digit too.
fn looks_random(text: &str) -> bool {
    let count = |class: fn(&u8) -> bool| text.bytes().filter(class).count();
    let (upper, lower) = (count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
    text.len() >= 16 && upper * 3 > lower && lower * 8 > upper && count(u8::is_ascii_digit) > 0
}

/// Whether the first groups decode to printable ASCII, which hardly any word does.
fn encodes_text(text: &str) -> bool {
    let mut bytes = [0; 24];
    let decoded = STANDARD.decode_slice(&text[..text.len().min(32)], &mut bytes);
    text.len() >= 8
        && text.contains(|c: char| c.is_ascii_uppercase())
        && decoded.is_ok_and(|length| bytes[..length].iter().all(|b| (b' '..=b'~').contains(b)))
}
