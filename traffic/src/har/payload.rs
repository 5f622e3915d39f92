//! A body from the many ways in which HAR files hold one.

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use encoding_rs::Encoding;

use super::lenient::{Param, Payload};
use super::side_files::SideFiles;
use crate::body::{essence, parameter};
use crate::body_coding::{TooLarge, codings};
use crate::body_multipart::{BOUNDARY, part_value};
use crate::{Body, Content, Headers, Limits, Value, decompress};

/// As forgiving as a browser's.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub struct Loader<'a> {
    side_files: SideFiles<'a>,
    pub limits: &'a Limits,
    /// Warnings about an entry that is usable all the same.
    pub notes: Vec<String>,
}

impl<'a> Loader<'a> {
    pub fn new(side_files: SideFiles<'a>, limits: &'a Limits) -> Loader<'a> {
        Loader {
            side_files,
            limits,
            notes: Vec::new(),
        }
    }

    /// The body that the HAR field called `field` holds, whose length was recorded as `size`.
    /// Adds `Content-Type` to `headers` where only the payload has it.
    pub fn body(
        &mut self,
        field: &str,
        payload: Payload,
        size: Option<f64>,
        headers: &mut Headers,
    ) -> Result<Body> {
        let mut truncated = payload.truncated.0 == "true";
        let mime_type = payload.mime_type.given().filter(|text| text.contains('/'));
        let text = payload.text.map(|text| text.0).filter(|t| !t.is_empty());
        let encodings = [&payload.encoding, &payload.custom_encoding];
        let is_base64 = encodings.iter().any(|e| e.0.eq_ignore_ascii_case("base64"));

        let bytes = match (text, payload.file.given().or(payload.sha1.given())) {
            (Some(text), _) if is_base64 => {
                let bytes = decode_base64(&text).with_context(|| format!("{field}.text"))?;
                self.decoded(field, bytes, headers)?
            }
            (Some(text), _) => in_charset(text.into_owned(), size, headers),
            (None, Some(name)) => match self.side_files.read(name, self.limits) {
                Ok(bytes) => self.decoded(field, bytes, headers)?,
                Err(error) => {
                    let note = format!("{field}._file: cannot read {name:?}: {error:#}");
                    self.notes.push(note + "; the body is left empty");
                    truncated = true;
                    Vec::new()
                }
            },
            (None, None) => {
                let bytes = rebuild(&payload.params.params(), mime_type, headers);
                let bytes = bytes.with_context(|| format!("{field}.params"))?;
                truncated |= bytes.is_empty() && size.is_some_and(|size| size > 0.0);
                bytes
            }
        };
        if let Some(mime_type) = mime_type
            && !bytes.is_empty()
            && headers.get("content-type").is_none()
        {
            headers.push("Content-Type", mime_type);
        }
        let bytes = bytes.into();
        Ok(Body { bytes, truncated })
    }

    /// HAR asks for decoded bodies, but some exporters store what was on the wire.
    fn decoded(&mut self, field: &str, bytes: Vec<u8>, headers: &Headers) -> Result<Vec<u8>> {
        let Some(coding) = codings(headers).pop() else {
            return Ok(bytes);
        };
        let media_type = headers.media_type().unwrap_or_default();
        let is_text_type = ["text/", "json", "xml", "javascript", "urlencoded"]
            .iter()
            .any(|word| media_type.contains(word));
        let has_magic = bytes.starts_with(b"\x1f\x8b") || bytes.starts_with(b"\x28\xb5\x2f\xfd");
        let looks_compressed = match &*coding {
            "br" | "deflate" => is_text_type && str::from_utf8(&bytes).is_err(),
            _ => has_magic && !media_type.contains("gzip") && !media_type.contains("zstd"),
        };
        if !looks_compressed {
            return Ok(bytes);
        }
        match decompress(headers, &bytes, self.limits) {
            Ok(plain) => Ok(plain),
            Err(error) if error.is::<TooLarge>() => Err(error.context(field.to_owned())),
            Err(error) => {
                if has_magic {
                    let note = format!("{field}: {error:#}; the body is kept as it is");
                    self.notes.push(note);
                }
                Ok(bytes)
            }
        }
    }
}

pub fn decode_base64(text: &str) -> Result<Vec<u8>> {
    let unwrapped = |_| BASE64.decode(text.replace(['\r', '\n'], ""));
    let bytes = BASE64.decode(text).or_else(unwrapped);
    bytes
        .ok()
        .context("not base64, though its encoding says so")
}

/// HAR text is UTF-8 whatever the body's charset was. A size that equals the text's shows that it
/// was never converted.
fn in_charset(text: String, size: Option<f64>, headers: &Headers) -> Vec<u8> {
    let convert = || {
        let size = size.filter(|&size| size > 0.0 && size != text.len() as f64);
        size.filter(|_| !text.is_ascii())?;
        let label = parameter(headers.get("content-type")?, "charset")?;
        let (bytes, _, lossy) = Encoding::for_label(label.as_bytes())?.encode(&text);
        (!lossy).then(|| bytes.into_owned())
    };
    convert().unwrap_or_else(|| text.into_bytes())
}

/// A form or multipart body from its parameters.
fn rebuild(params: &[Param], mime_type: Option<&str>, headers: &mut Headers) -> Result<Vec<u8>> {
    if params.is_empty() {
        return Ok(Vec::new());
    }
    let declared = headers.get("content-type").or(mime_type);
    let mut content_type = declared.unwrap_or_default().to_owned();
    let is_multipart = essence(&content_type).starts_with("multipart/");
    if is_multipart && parameter(&content_type, "boundary").is_none() {
        content_type = format!("{}; boundary={BOUNDARY}", essence(&content_type));
        let fields = &mut headers.0;
        fields.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
        headers.push("Content-Type", &content_type);
    }
    let mut fields = Vec::new();
    for param in params {
        let mut value = Value::Bytes(param_bytes(param)?.into());
        if is_multipart {
            value = part_value(param.file_name.given(), param.content_type.given(), value);
        }
        fields.push((param.name.0.to_string(), value));
    }
    let content = if is_multipart {
        Content::Multipart
    } else {
        Content::Form
    };
    let bytes = content.encode(&Value::Object(fields), Some(&content_type));
    Ok(bytes.into())
}

fn param_bytes(param: &Param) -> Result<Vec<u8>> {
    let text = &*param.value.0;
    // k6 spells a file as a data URL.
    let is_data_url = param.file_name.given().is_some() && text.starts_with("data:");
    match text.split_once(";base64,") {
        Some((_, data)) if is_data_url => decode_base64(data),
        _ if param.encoding.0.eq_ignore_ascii_case("base64") => decode_base64(text),
        _ => Ok(text.into()),
    }
}
