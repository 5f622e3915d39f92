//! The parts of a HAR entry that we use, as exporters really write them: any field may be missing
//! or null, and scalars come in any type.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Entry<'a> {
    pub started_date_time: Scalar<'a>,
    pub time: Scalar<'a>,
    pub request: Option<Request<'a>>,
    pub response: Option<Response<'a>>,
    #[serde(rename = "_error")]
    pub error: Scalar<'a>,
    #[serde(rename = "_webSocketMessages")]
    pub messages: Option<Vec<Message<'a>>>,
    #[serde(rename = "_webSocketClose")]
    pub close: Option<Close>,
    #[serde(rename = "_served")]
    pub served: bool,
}

/// Only tapfuzz writes this.
#[derive(Deserialize)]
pub struct Close {
    pub code: u16,
    #[serde(default)]
    pub reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Request<'a> {
    pub method: Scalar<'a>,
    pub url: Scalar<'a>,
    pub http_version: Scalar<'a>,
    pub headers: Option<Vec<Pair<'a>>>,
    pub cookies: Spare<'a>,
    pub query_string: Spare<'a>,
    pub post_data: Option<Payload<'a>>,
    pub body_size: Scalar<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Response<'a> {
    pub status: Scalar<'a>,
    pub http_version: Scalar<'a>,
    pub headers: Option<Vec<Pair<'a>>>,
    pub cookies: Spare<'a>,
    pub content: Option<Payload<'a>>,
    #[serde(rename = "redirectURL")]
    pub redirect_url: Scalar<'a>,
    #[serde(rename = "_error")]
    pub error: Scalar<'a>,
    #[serde(rename = "_failureText")]
    pub failure_text: Scalar<'a>,
}

/// A request's `postData` or a response's `content`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Payload<'a> {
    pub mime_type: Scalar<'a>,
    pub text: Option<Text<'a>>,
    pub encoding: Scalar<'a>,
    /// `encoding` where HAR 1.2 has no such field.
    #[serde(rename = "_encoding")]
    pub custom_encoding: Scalar<'a>,
    pub size: Scalar<'a>,
    pub params: Spare<'a>,
    /// Playwright's name for a file that holds the body.
    #[serde(rename = "_file")]
    pub file: Scalar<'a>,
    /// The same in a Playwright trace.
    #[serde(rename = "_sha1")]
    pub sha1: Scalar<'a>,
    #[serde(rename = "_truncated")]
    pub truncated: Scalar<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with a name and a value")]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Pair<'a> {
    pub name: Scalar<'a>,
    pub value: Scalar<'a>,
}

/// A cookie, a query parameter or a posted parameter.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Param<'a> {
    pub name: Scalar<'a>,
    pub value: Scalar<'a>,
    pub path: Scalar<'a>,
    pub file_name: Scalar<'a>,
    pub content_type: Scalar<'a>,
    pub encoding: Scalar<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    #[serde(rename = "type")]
    pub direction: Scalar<'a>,
    pub time: Scalar<'a>,
    pub opcode: Scalar<'a>,
    pub data: Option<Text<'a>>,
    #[serde(rename = "_truncated")]
    pub truncated: Scalar<'a>,
}

/// A list that repeats what the URL, a header or the body says. It is parsed only when that is
/// missing.
#[derive(Default, Deserialize)]
pub struct Spare<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Spare<'a> {
    pub fn params(&self) -> Vec<Param<'a>> {
        let parsed = self.0.and_then(|raw| serde_json::from_str(raw.get()).ok());
        parsed.unwrap_or_default()
    }
}

/// The text of a string, number or boolean. Anything else is empty.
#[derive(Default)]
pub struct Scalar<'a>(pub Cow<'a, str>);

impl Scalar<'_> {
    pub fn given(&self) -> Option<&str> {
        Some(&*self.0).filter(|text| !text.is_empty())
    }

    pub fn number(&self) -> Option<f64> {
        self.0.trim().parse().ok()
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Scalar<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(AnyText).map(Scalar)
    }
}

/// A string in which half a surrogate pair, which browsers do write, becomes U+FFFD.
pub struct Text<'a>(pub Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_bytes(LossyText).map(Text)
    }
}

struct LossyText;

impl<'de> Visitor<'de> for LossyText {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E: de::Error>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed))
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(LossyText
            .visit_borrowed_bytes::<E>(bytes)?
            .into_owned()
            .into())
    }
}

struct AnyText;

macro_rules! visit_as_text {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<E: de::Error>(self, value: $kind) -> Result<Self::Value, E> {
            Ok(value.to_string().into())
        }
    )*};
}

impl<'de> Visitor<'de> for AnyText {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    visit_as_text!(visit_str: &str, visit_bool: bool, visit_u64: u64, visit_i64: i64, visit_f64: f64);

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(text.into())
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(Cow::default())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| Cow::default())
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_map(fields).map(|_| Cow::default())
    }
}
