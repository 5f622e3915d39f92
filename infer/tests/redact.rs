//! What redaction hides, and what it keeps.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use tapfuzz_infer::redact::Redactor;
use tapfuzz_lattice::Format;
use tapfuzz_traffic::{Body, Direction, Exchange, Headers, Message, Request, Response, Value};

/// Each side is its header lines, then a blank line and its body.
fn exchange(target: &str, sent: &str, received: &str) -> Exchange {
    let side = |text: &str| {
        let (head, body) = text.split_once("\n\n").unwrap_or((text, ""));
        let mut headers = Headers::default();
        for (name, value) in head.lines().filter_map(|line| line.split_once(": ")) {
            headers.push(name, value);
        }
        (headers, Body::new(body.to_owned()))
    };
    let url = format!("https://shop.test{target}").parse().unwrap();
    let (mut request, mut response) = (Request::new(http::Method::POST, url), Response::default());
    (request.headers, request.body) = side(sent);
    (response.headers, response.body) = side(received);
    Exchange::new(request, Some(response))
}

fn replying(body: &str) -> Exchange {
    exchange("/", "", &format!("\n\n{body}"))
}

fn redact(fields: &[&str], mut exchanges: Vec<Exchange>) -> Vec<Exchange> {
    let fields: Vec<_> = fields.iter().map(|&field| field.to_owned()).collect();
    let mut redactor = Redactor::new(&fields);
    exchanges.iter().for_each(|e| redactor.learn(e));
    exchanges.iter_mut().for_each(|e| redactor.apply(e));
    exchanges
}

fn reply(exchange: &Exchange) -> &str {
    str::from_utf8(&exchange.response.as_ref().unwrap().body.bytes).unwrap()
}

fn field(json: &str, name: &str) -> String {
    let value = Value::from_json(json.as_bytes(), 9).unwrap();
    value.field(name).unwrap().text().unwrap().to_owned()
}

#[test]
fn a_cookie_is_hidden_and_still_matches_the_one_that_was_set() {
    let session = vec![
        exchange("/login", "", "set-COOKIE: s=CANARY; Path=/"),
        exchange("/me", "Cookie: lang=en; s=CANARY", "\n\nhello CANARY."),
    ];
    let session = redact(&[], session);
    assert!(!format!("{session:?}").contains("CANARY"));
    let set = session[0].response.as_ref().unwrap().headers.set_cookies();
    let sent: Vec<_> = session[1].request.headers.cookies().collect();
    assert_eq!(
        sent,
        [("lang", "en")].into_iter().chain(set).collect::<Vec<_>>()
    );
}

#[test]
fn a_credential_is_found_under_any_syntax_and_replaced_before_and_after() {
    let multipart = "Content-Type: multipart/form-data; boundary=b\n\n--b\r\n\
                     Content-Disposition: form-data; name=\"password\"\r\n\r\nCANARY\r\n--b--";
    let basic = format!("Authorization: Basic {}", STANDARD.encode("buyer:CANARY"));
    let sent = [
        "Authorization: Bearer CANARY",
        "Authorization: Custom CANARY",
        "Proxy-Authorization: CANARY",
        r#"Authorization: OAuth realm="r", oauth_token="CANARY""#,
        &basic,
        "X-Api-Key: CANARY",
        r#"Cookie: auth={"token":"CANARY"}"#,
        "Cookie: a=1; b=\"CANARY\"",
        "Referer: https://a.test/cb#access_token=CANARY&x=1",
        "Location: /go?next=%2Fx%3Ftoken%3DCANARY",
        "Location: https://buyer:CANARY@a.test/",
        "Location: /cart;jsessionid=CANARY?x=1",
        "Content-Type: application/x-www-form-urlencoded\n\na=1&user%5Bpassword%5D=CANARY",
        "Content-Type: application/x-www-form-urlencoded\n\nd=%7B%22pin%22%3A%22CANARY%22%7D",
        "Content-Type: application/x-www-form-urlencoded\n\n{\"secret\": \"CANARY\"}",
        multipart,
        "\n\n{\"a\": [{\"accessToken\": [\"CANARY\"]}]}",
        "\n\n{\"token\": {\"value\": \"CANARY\"}}",
        "\n\n[{\"name\": \"X-Auth-Token\", \"value\": \"CANARY\"}]",
        "\n\n{\"type\": \"password\", \"value\": \"CANARY\"}",
        "\n\n{\"value\": [\"CANARY\"], \"name\": \"password\"}",
        "\n\n{\"token\": {\"type\": \"a\", \"value\": \"CANARY\"}}",
        "\n\n{\"name\": \"pin\", \"value\": {\"type\": \"a\", \"value\": \"CANARY\"}}",
        "\n\n{\"inner\": \"{\\\"password\\\":\\\"CANARY\\\"}\"}",
        "\n\n{\"query\": \"mutation { login(password: \\\"CANARY\\\") { id } }\"}",
        "\n\n{\"password\": \"CANARY\", \"cut\": [1, \"sho",
        "\n\nevent: x\ndata: {\"token\":\"CANARY\"}\n\n",
        "\n\n42[\"auth\",{\"token\":\"CANARY\"}]",
        "\n\nCONNECT\npasscode:CANARY\n\n\0",
        "\n\n<s:Login><w:Password Type=\"text\">CANARY</w:Password></s:Login>",
        "Content-Type: text/html\n\n<input value='CANARY' type=hidden name=\"_csrf\">",
    ];
    let mut places: Vec<_> = sent.iter().map(|sent| exchange("/", sent, "")).collect();
    places.push(exchange("/?page=1&api_key=CANARY", "", ""));
    places.push(exchange("/", "", ""));
    places.last_mut().unwrap().messages.push(Message {
        direction: Direction::Send,
        time: jiff::Timestamp::UNIX_EPOCH,
        binary: false,
        body: Body::new(r#"{"type":"hello","token":"CANARY"}"#),
    });
    for place in places {
        let elsewhere = exchange("/r/CANARY?q=CANARY", "X-Note: CANARY", "\n\nit is CANARY!");
        let session = redact(&[], vec![elsewhere.clone(), place.clone(), elsewhere]);
        let text = format!("{session:?}");
        assert!(
            !text.contains("CANARY") && !text.contains(&basic[21..]),
            "{text}"
        );
        let stand_in = session[0].request.headers.get("x-note").unwrap();
        assert_eq!(session[0], session[2]);
        assert_eq!(reply(&session[0]), format!("it is {stand_in}!"));
        let body = String::from_utf8_lossy(&place.request.body.bytes).replace("CANARY", stand_in);
        assert_eq!(session[1].request.body.bytes, body);
    }
}

#[test]
fn a_random_value_is_a_secret_where_its_surroundings_hint_at_one() {
    const RANDOM: &str = "Zq7Lm3Vb8Kd2WpX9c4Rt";
    let is_kept = |sent: &str| {
        let session = redact(
            &[],
            vec![exchange(
                "/",
                &sent.replace('@', RANDOM).replace('¤', "@"),
                "",
            )],
        );
        format!("{session:?}").contains(RANDOM)
    };
    for secret in [
        "\n\n{\"session\": \"@\"}",
        "\n\n{\"apiKeys\": [\"live_@\"]}",
        "\n\n{\"SecretString\": \"@\"}",
        "\n\n{\"grant_type\": \"authorization_code\", \"code\": \"@\"}",
        "\n\n{\"pem\": \"-----BEGIN PRIVATE KEY-----\\nAAAA\\n@==\\n-----END PRIVATE KEY-----\"}",
        "X-Access: @",
        "Sec-WebSocket-Protocol: v1.chat, bearer.@",
        "Location: /users/reset-password/@?a=1",
        "Location: https://@¤git.test/a.git",
    ] {
        assert!(!is_kept(secret), "{secret}");
    }
    for plain in [
        "\n\n{\"id\": \"@\", \"publicKey\": \"@\", \"nextPageToken\": \"@\", \"keyId\": \"@\"}",
        "\n\n{\"key\": \"photos/@.png\", \"tokens\": [\"0x@\"], \"trackingCode\": \"@\"}",
        "Idempotency-Key: @",
        "Location: /orders/@",
    ] {
        assert!(is_kept(plain), "{plain}");
    }
}

#[test]
fn a_secret_is_found_however_it_is_escaped_and_its_stand_in_is_escaped_alike() {
    let spellings = [
        r#"{"token":"k9+Zp/q\u00e9 &Lm77=="}"#,
        r#"{"token":"k9\u002BZp\/qé \u0026Lm77\u003d\u003d"}"#,
        "k9%2BZp%2fq%C3%A9%20%26Lm77%3D%3D",
        "k9%252BZp%252Fq%25C3%25A9%2520%2526Lm77%253D%253D",
        "k9&#43;Zp&#x2F;qé &amp;Lm77==",
        &STANDARD.encode("k9+Zp/qé &Lm77=="),
    ];
    let session = redact(&[], spellings.map(replying).into());
    let stand_in = field(reply(&session[0]), "token");
    let decode = |text: &str| {
        percent_encoding::percent_decode_str(text)
            .decode_utf8()
            .unwrap()
            .into_owned()
    };
    assert!(!stand_in.contains("Lm77") && stand_in.ends_with("=="));
    assert_eq!(field(reply(&session[1]), "token"), stand_in);
    assert!(reply(&session[2]).ends_with("%3D%3D"));
    assert_eq!(decode(reply(&session[2])), stand_in);
    assert_eq!(decode(&decode(reply(&session[3]))), stand_in);
    assert_eq!(reply(&session[4]), stand_in);
    assert!(
        STANDARD
            .decode(reply(&session[5]))
            .unwrap()
            .starts_with(stand_in.as_bytes())
    );
}

#[test]
fn stand_ins_keep_the_format_and_differ_from_each_other() {
    let names =
        "number integer uuid date date-time time email url ipv4 ipv6 phone jwt hex sha256 ulid";
    for format in names.split(' ').map(|name| Format::named(name).unwrap()) {
        let values = [format.marker(700_001), format.marker(700_002)];
        let bodies = values
            .iter()
            .map(|v| Value::from_pairs([("secret", v)]).to_json());
        let session = redact(&[], bodies.map(|body| replying(&body)).collect());
        let [first, second] = [0, 1].map(|index| field(reply(&session[index]), "secret"));
        assert_eq!(Format::of(&first), Format::of(&values[0]), "{first}");
        assert!(first != values[0] && second != values[1], "{format}");
        assert_eq!(first == second, values[0] == values[1], "{format}");
    }
}

#[test]
fn a_jwt_can_be_decoded_and_names_nobody() {
    let claims = r#"{"sub":"7","email":"buyer@shop.test","role":"admin","exp":1700000000}"#;
    let parts = [
        r#"{"alg":"HS256"}"#,
        claims,
        "a signature of thirty-two bytes!",
    ];
    let parts = parts.map(|part| URL_SAFE_NO_PAD.encode(part));
    let session = redact(&[], vec![replying(&format!("see {}.", parts.join(".")))]);
    let made: Vec<_> = reply(&session[0])[4..].split('.').collect();
    assert_eq!((made[0], made[2].len()), (&*parts[0], parts[2].len()));
    assert_ne!(made[2], parts[2]);
    let claims = String::from_utf8(URL_SAFE_NO_PAD.decode(made[1]).unwrap()).unwrap();
    let kept = ["sub", "role", "exp"].map(|name| field(&claims, name));
    assert_eq!(kept, ["7", "admin", "4102444800"]);
    assert!(field(&claims, "email").ends_with("@example.test"));
}

#[test]
fn chosen_fields_go_by_name_or_path_and_keep_their_type() {
    let body = r#"{"name":"Lamp", "customer":{"name":"Buyer One","card_no":4242424242424242},
                   "address":{"lines":["1 Test Road"]}, "total":1.10, "id":9007199254740993}"#;
    let search = exchange("/?q=Buyer+One", "X-Card-No: 12", "");
    let fields = ["customer.name", "cardNo", "address", "x-card-no"];
    let session = redact(&fields, vec![replying(body), search]);
    let text = reply(&session[0]);
    assert!(
        ["Buyer", "4242", "Road"]
            .iter()
            .all(|part| !text.contains(part)),
        "{text}"
    );
    assert!(text.starts_with(r#"{"name":"Lamp", "#) && text.len() == body.len());
    assert!(text.ends_with(r#""total":1.10, "id":9007199254740993}"#));
    let value = Value::from_json(text.as_bytes(), 9).unwrap();
    let customer = value.field("customer").unwrap();
    assert!(matches!(customer.field("card_no"), Some(Value::Number(_))));
    let (_, query) = session[1].request.url.query_pairs().next().unwrap();
    assert_eq!(customer.field("name").unwrap().text(), Some(&*query));
    assert_ne!(session[1].request.headers.get("x-card-no"), Some("12"));
}

#[test]
fn a_chosen_path_is_followed_through_xml_and_into_a_field() {
    for sent in [
        "\n\n<a><name>Lamp</name><c:customer><br/><name>CANARY</name></c:customer></a>",
        "\n\n<address kind='x'><street>CANARY</street></address><name>Lamp</name>",
        "Content-Type: application/x-www-form-urlencoded\n\nname=Lamp&customer={\"name\":\"CANARY\"}",
        "\n\n{\"pay\": {\"name\": \"Lamp\", \"value\": \"CANARY\"}}",
    ] {
        let fields = ["customer.name", "address", "pay.value"];
        let text = format!("{:?}", redact(&fields, vec![exchange("/", sent, "")]));
        assert!(text.contains("Lamp") && !text.contains("CANARY"), "{text}");
    }
}

#[test]
fn the_words_of_a_cookie_stay_in_bodies_and_in_the_names_of_hosts() {
    let cookies = r#"Cookie: consent={"necessary":true,"categories":["a"]}; tenant=shop.test"#;
    let body = r#"{"necessary":true,"categories":"https://shop.test/categories"}"#;
    let session = redact(&[], vec![exchange("/", cookies, &format!("\n\n{body}"))]);
    assert_eq!(reply(&session[0]), body);
    let sent = session[0].request.headers.get("cookie").unwrap();
    assert!(
        !sent.contains("necessary") && !sent.contains("shop"),
        "{sent}"
    );
}

#[test]
fn a_redacted_recording_stays_as_it_is() {
    let sent = "Cookie: n=1; s=Zq7Lm3\n\n{\"pin\":4711}";
    let once = redact(&[], vec![exchange("/", sent, "")]);
    assert_eq!(redact(&[], once.clone()), once);
}

#[test]
fn a_weak_secret_does_not_wreck_the_rest() {
    let login =
        "Cookie: n=1; mode=dark\n\n{\"user\":\"admin\",\"password\":\"password\",\"pin\":4711}";
    let other = r#"{"password":null,"n":1,"mode":"dark","ref":"A4711","echo":"4711"}"#;
    let session = redact(
        &[],
        vec![exchange("/password/1", login, ""), replying(other)],
    );
    let sent = str::from_utf8(&session[0].request.body.bytes).unwrap();
    assert_ne!(field(sent, "password"), "password");
    assert_eq!(session[0].request.url.path(), "/password/1");
    let echo = format!(r#""echo":"{}""#, field(sent, "pin"));
    assert_ne!(field(sent, "pin"), "4711");
    assert_eq!(reply(&session[1]), other.replace(r#""echo":"4711""#, &echo));
}

#[test]
fn labels_in_scripts_stay_and_keys_in_them_go() {
    let script = r#"var t={password:"Your password",apiKey:"Zx81kQp0Vb72mNc5"};token=e.token"#;
    let received = format!("Content-Type: text/javascript\n\n{script}");
    let session = redact(&[], vec![exchange("/app.js", "", &received)]);
    let text = reply(&session[0]);
    assert!(text.contains("Your password") && text.ends_with("token=e.token"));
    assert!(!text.contains("Zx81kQp0Vb72mNc5"));
}

#[test]
fn a_second_recording_of_a_session_comes_out_the_same() {
    let session = |token: &str, id: &str, second: i64| {
        let received = format!(
            "Date: Fri, 25 Dec 2026 10:00:{second} GMT\nX-Request-Id: {id}\nX-Runtime: 0.{second}\n\
             Set-Cookie: s={token}; Expires=Sat, 26-Dec-2026 10:00:{second} GMT\n\
             Set-Cookie: old=; Expires=Thu, 24 Dec 2026 10:00:{second} GMT\n\n\
             {{\"token\":\"{token}\",\"trace\":\"{id}\"}}"
        );
        let mut login = exchange("/login", "", &received);
        login.started = format!("2026-12-25T10:00:{second}Z").parse().unwrap();
        redact(&[], vec![login])
    };
    let first = session(
        "aB3_x9-Qr7Lm2Zp0Kd5W",
        "0b9f1c52-7d1e-4a6b-9c3d-2e8f4a5b6c7d",
        11,
    );
    let second = session(
        "77hYtGf4ReD3wSq2Az1x",
        "f3a4b5c6-1111-4222-8333-a444b555c666",
        42,
    );
    assert_eq!(first, second);
    assert_eq!(redact(&[], first.clone())[0].request, first[0].request);
    let cookies: Vec<_> = first[0]
        .response
        .as_ref()
        .unwrap()
        .headers
        .all("set-cookie")
        .collect();
    assert!(cookies[0].contains("2100") && cookies[1].contains("1970"));
}

#[test]
fn the_length_header_follows_the_body() {
    let session = redact(
        &["email"],
        vec![exchange(
            "/",
            "",
            "Content-Length: 21\n\n{\"email\":\"a@b.test\"}",
        )],
    );
    let response = session[0].response.as_ref().unwrap();
    let length = response.body.bytes.len().to_string();
    assert_eq!(response.headers.get("content-length"), Some(&*length));
    assert_ne!(length, "21");
}

#[test]
fn a_body_that_cannot_be_decoded_is_dropped() {
    let mut upload = exchange("/", "Content-Encoding: lz4", "");
    upload.request.body = Body::new(&b"\x04\x22\x4d\x18\xff"[..]);
    let body = redact(&[], vec![upload]).remove(0).request.body;
    assert!(body.bytes.is_empty() && body.truncated);
}

#[test]
fn no_prefix_of_an_odd_text_is_a_problem() {
    let odd = "{\"token\":\"\\ud83d\\ude00\\ud83d%e9%2&#x110000;é\",\"a\":[[{\"pin\":-1e9}]]} ]} \
               <input name=pwd value=\"> <pin><![CDATA[x]]></pin> ?sid=%ff%00 eyJhbGciOi.. \
               Basic = password: '\\";
    for (end, _) in odd.char_indices() {
        for start in [0, end / 2]
            .into_iter()
            .filter(|&start| odd.is_char_boundary(start))
        {
            let text = &odd[start..end];
            let head = format!("Cookie: {text}\nAuthorization: {text}\nX-Token: {text}\n\n{text}");
            let session = redact(&["a"], vec![exchange(&format!("/?{text}"), &head, &head)]);
            assert_eq!(session[0].request.url.host_str(), Some("shop.test"));
        }
    }
}
