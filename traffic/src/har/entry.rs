//! From one HAR entry to an exchange.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use http::{Method, Version};
use jiff::Timestamp;
use url::{ParseError, Url};

use super::lenient::{self, Entry, Pair, Scalar};
use super::payload::{Loader, decode_base64};
use crate::{Body, Close, Direction, Exchange, Headers, Message, Request, Response};

pub fn to_exchange(entry: Entry, loader: &mut Loader) -> Result<Exchange> {
    let request = request(entry.request.context("request: missing")?, loader)?;
    let mut exchange = Exchange::new(request, None);
    exchange.started = entry.started_date_time.0.parse().unwrap_or_default();
    let elapsed = |millis| Duration::try_from_secs_f64(millis / 1000.0).ok();
    exchange.elapsed = entry.time.number().and_then(elapsed).unwrap_or_default();
    exchange.error = entry.error.given().map(str::to_owned);
    if let Some(recorded) = entry.response {
        let error = recorded.error.given().or(recorded.failure_text.given());
        exchange.error = error.map(str::to_owned).or(exchange.error);
        exchange.response = response(recorded, &exchange.request.method, loader)?;
    }
    for (index, recorded) in entry.messages.into_iter().flatten().enumerate() {
        let message = message(recorded).with_context(|| format!("_webSocketMessages[{index}]"))?;
        exchange.messages.extend(message);
    }
    exchange.close = entry
        .close
        .map(|lenient::Close { code, reason }| Close { code, reason });
    exchange.served = entry.served;
    Ok(exchange)
}

/// Gives nothing for control frames and for Chrome's notes of errors.
fn message(recorded: lenient::Message) -> Result<Option<Message>> {
    let direction = match &*recorded.direction.0 {
        "send" => Direction::Send,
        "receive" => Direction::Receive,
        _ => return Ok(None),
    };
    let data = recorded.data.map(|text| text.0).unwrap_or_default();
    let (binary, bytes) = match &*recorded.opcode.0 {
        "" | "1" => (false, data.into_owned().into_bytes()),
        "2" => (true, decode_base64(&data)?),
        _ => return Ok(None),
    };
    let micros = (recorded.time.number().unwrap_or_default() * 1e6).round();
    Ok(Some(Message {
        direction,
        time: Timestamp::from_microsecond(micros as i64).unwrap_or_default(),
        binary,
        body: Body {
            bytes: bytes.into(),
            truncated: recorded.truncated.0 == "true",
        },
    }))
}

fn request(recorded: lenient::Request, loader: &mut Loader) -> Result<Request> {
    let method = recorded.method.given().context("request.method: missing")?;
    let method = Method::from_bytes(method.trim().to_ascii_uppercase().as_bytes());
    let method = method.ok().context("request.method: not an HTTP method")?;
    ensure!(
        method != Method::CONNECT,
        "request.method: CONNECT only opens a tunnel"
    );
    let fields = recorded.headers.unwrap_or_default();
    let mut url = url(&recorded.url, &fields).context("request.url")?;
    if url.query().is_none() {
        for param in recorded.query_string.params() {
            url.query_pairs_mut()
                .append_pair(&param.name.0, &param.value.0);
        }
    }
    let mut headers = headers(fields);
    if headers.get("cookie").is_none() {
        let cookies = recorded.cookies.params().into_iter();
        let pairs: Vec<_> = cookies
            .map(|c| format!("{}={}", c.name.0, c.value.0))
            .collect();
        if !pairs.is_empty() {
            headers.push("Cookie", pairs.join("; "));
        }
    }
    let size = recorded.body_size.number();
    let body = recorded
        .post_data
        .map(|payload| loader.body("request.postData", payload, size, &mut headers));
    let body = body.transpose()?.unwrap_or_else(|| {
        // Browsers leave out the contents of an uploaded file.
        let length = headers
            .get("content-length")
            .and_then(|text| text.parse().ok());
        let truncated = !method.is_safe() && (size > Some(0.0) || length > Some(0_u64));
        Body {
            truncated,
            ..Body::default()
        }
    });
    Ok(Request {
        method,
        url,
        version: version(&recorded.http_version),
        body,
        headers,
    })
}

/// An http or https URL without a fragment. A relative one takes its host from the headers.
fn url(text: &Scalar, fields: &[Pair]) -> Result<Url> {
    let text = text.given().context("missing")?;
    let header = |name| {
        let field = fields
            .iter()
            .find(|f| f.name.0.eq_ignore_ascii_case(name))?;
        field.value.given()
    };
    let mut url = match Url::parse(text) {
        Err(ParseError::RelativeUrlWithoutBase) => {
            let host = header(":authority").or(header("host"));
            let host = host.context("relative, and no Host header names the host")?;
            let secure = format!("https://{host}/");
            let is_secure = header(":scheme") == Some("https")
                || header("referer").is_some_and(|page| page.starts_with(&secure));
            let base = if is_secure {
                secure
            } else {
                format!("http://{host}/")
            };
            Url::parse(&base)?.join(text)?
        }
        other => other?,
    };
    match url.scheme() {
        "http" | "https" => {}
        "ws" | "wss" => url = url.as_str().replacen("ws", "http", 1).parse()?,
        other => bail!("the scheme {other:.20} is not HTTP"),
    }
    url.set_fragment(None);
    Ok(url)
}

/// Gives nothing for a request that failed, which exporters mark with a status of 0 or -1.
fn response(
    recorded: lenient::Response,
    method: &Method,
    loader: &mut Loader,
) -> Result<Option<Response>> {
    let status = match recorded.status.given().map(str::parse::<i16>) {
        None | Some(Ok(..=0)) => return Ok(None),
        Some(Ok(status @ 100..=999)) => status.unsigned_abs(),
        Some(_) => bail!("response.status: not an HTTP status"),
    };
    let mut headers = headers(recorded.headers.unwrap_or_default());
    if headers.get("set-cookie").is_none() {
        for cookie in recorded.cookies.params() {
            let path = cookie.path.given().map(|path| format!("; Path={path}"));
            let (name, value) = (&cookie.name.0, &cookie.value.0);
            headers.push(
                "Set-Cookie",
                format!("{name}={value}{}", path.unwrap_or_default()),
            );
        }
    }
    if let Some(target) = recorded.redirect_url.given()
        && (300..400).contains(&status)
        && headers.get("location").is_none()
    {
        headers.push("Location", target);
    }
    let content = recorded.content.unwrap_or_default();
    let has_body = method != Method::HEAD && !matches!(status, 100..200 | 204 | 304);
    let size = content.size.number().filter(|_| has_body);
    let body = loader.body("response.content", content, size, &mut headers)?;
    Ok(Some(Response {
        status,
        version: version(&recorded.http_version),
        headers,
        body,
    }))
}

fn headers(fields: Vec<Pair>) -> Headers {
    let mut headers = Vec::with_capacity(fields.len());
    for Pair { name, value } in fields {
        if name.0.is_empty() || name.0.starts_with(':') {
            continue;
        }
        if value.0.contains('\n') {
            // Browsers join the values of a repeated header with line breaks.
            headers.extend(
                value
                    .0
                    .lines()
                    .map(|line| (name.0.to_string(), line.into())),
            );
        } else {
            headers.push((name.0.into_owned(), value.0.into_owned()));
        }
    }
    Headers(headers)
}

fn version(text: &Scalar) -> Version {
    let number = text
        .0
        .trim_start_matches(['H', 'h', 'T', 't', 'P', 'p', '/']);
    match number.as_bytes() {
        b"1.0" => Version::HTTP_10,
        [b'2', ..] => Version::HTTP_2,
        [b'3', ..] => Version::HTTP_3,
        _ => Version::HTTP_11,
    }
}
