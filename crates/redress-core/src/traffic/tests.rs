use proptest::prelude::*;
use serde_json::Value;

use super::*;

fn policy() -> Policy {
    Policy { allows_sign_in: true, ..Policy::default() }
}

fn effect(policy: &Policy, line: &str) -> Option<Effect> {
    let (method, path) = line.split_once(' ').unwrap();
    policy
        .assess(&Request::new(method, &format!("https://shop.example{path}"), []).unwrap())
        .map(|it| it.effect)
}

/// What leaves when a client writes these pieces, and whether it was stopped.
fn send<'a>(policy: &Policy, pieces: impl IntoIterator<Item = &'a [u8]>) -> (Vec<u8>, bool) {
    let mut judge = |message: Message<'_>| match message {
        Message::Request(it) if policy.assess(it).is_none_or(|it| it.effect == Effect::Harmless) => {
            Verdict::Send
        }
        _ => Verdict::Block(String::new()),
    };
    let (mut wire, mut sent) = (Wire::new(false, false), Vec::new());
    for piece in pieces {
        match wire.feed(piece, &mut judge) {
            Ok(cleared) => sent.extend(cleared.bytes),
            Err(_) => return (sent, true),
        }
    }
    (sent, false)
}

/// Each request of `cases.json` as its first line and the rest, and whether it is to be blocked.
fn cases(is_chunked: bool) -> Vec<(String, String, bool)> {
    let cases: Value = serde_json::from_str(include_str!("cases.json")).unwrap();
    let written = |case: &Value, is_blocked| {
        let body = case["body"].as_str().map(str::to_owned).or(case.get("json").map(Value::to_string));
        let usual = serde_json::json!({ "content-type": "application/json" });
        let headers = case.get("headers").unwrap_or(&usual).as_object().unwrap();
        let headers: String =
            headers.iter().map(|(name, it)| format!("{name}: {}\r\n", it.as_str().unwrap())).collect();
        let framed = match body.unwrap_or_default() {
            body if is_chunked && !body.is_empty() => {
                format!("Transfer-Encoding: chunked\r\n\r\n{:x};a=b\r\n{body}\r\n0\r\n\r\n", body.len())
            }
            body => format!("Content-Length: {}\r\n\r\n{body}", body.len()),
        };
        let line = format!(
            "{} {} HTTP/1.1\r\n",
            case["method"].as_str().unwrap_or("POST"),
            case["path"].as_str().unwrap()
        );
        (line, format!("Host: shop.example\r\n{headers}{framed}"), is_blocked)
    };
    let of = |key: &str| {
        cases[key].as_array().unwrap().iter().map(|it| written(it, key == "blocked")).collect::<Vec<_>>()
    };
    [of("sent"), of("blocked")].concat()
}

#[test]
fn a_sign_in_is_known_by_its_whole_path() {
    for path in [
        "/login",
        "/admin/login/",
        "/users/sign_in",
        "/de/account/logout",
        "/api/v1/auth/login",
        "/oauth/token",
        "/api/auth/callback/credentials",
        "/realms/shop/protocol/openid-connect/token",
    ] {
        assert_eq!(effect(&policy(), &format!("POST {path}")), Some(Effect::Harmless), "{path}");
        assert_eq!(effect(&Policy::default(), &format!("POST {path}")), Some(Effect::Writes), "{path}");
    }
    for line in [
        "POST /admin/users/42/logout",
        "POST /admin/users/logout",
        "POST /users/ada/login",
        "POST /sessions/all/sign-out",
        "POST /apps/7/oauth/token",
        "POST /devices/auth/refresh",
        "DELETE /login",
        "POST /login?query=mutation{del}",
    ] {
        assert_eq!(effect(&policy(), line), Some(Effect::Writes), "{line}");
    }
}

#[test]
fn a_declared_write_beats_everything() {
    let list = |texts: &[&str]| texts.iter().map(|text| Endpoint::parse(text).unwrap()).collect();
    let policy = Policy {
        writes: list(&["GET /admin/reset", "/login", "shop.example/metrics", "other.example/orders"]),
        reads: list(&["/*"]),
        telemetry: list(&["/metrics"]),
        ..policy()
    };
    for line in [
        "GET /admin/reset",
        "HEAD /admin/reset",
        "GET /Admin/reset/?a=b",
        "GET /admin/%72eset",
        "GET //admin/./reset;a",
        "GET /admin/reset?_method=post",
        "POST /login",
        "POST /metrics",
    ] {
        assert_eq!(effect(&policy, line), Some(Effect::DeclaredWrite), "{line}");
    }
    assert_eq!((effect(&policy, "GET /admin"), effect(&policy, "GET /orders")), (None, None));
}

#[test]
fn another_protocol_and_a_web_sockets_data_are_stopped() {
    assert_eq!(send(&policy(), [&b"*1\r\n$8\r\nFLUSHALL\r\n"[..]]), (Vec::new(), true));
    assert_eq!(send(&policy(), [&b"POST /orders "[..], b"HTTP/1.1\r\n\r\n"]), (Vec::new(), true));
    assert_eq!(send(&policy(), [&[0x16, 0x03, 0x01][..]]), (Vec::new(), true));
    let (opening, ping) = (&b"GET /live HTTP/1.1\r\nUpgrade: websocket\r\n\r\n"[..], &b"\x89\x81maskx"[..]);
    assert_eq!(send(&policy(), [opening, ping, b"\x81\x81maskx"]), ([opening, ping].concat(), true));
}

#[test]
fn production_is_protected_at_every_level_but_an_exceptions() {
    for level in [Level::Usual, Level::Listed, Level::Sealed, Level::Guarded, Level::Observed] {
        assert!(
            level.protects(Standing::Production) && level.protects(Standing::MaybeProduction),
            "{level:?}"
        );
    }
    assert!(Level::Listed.protects(Standing::Unlisted) && !Level::Listed.protects(Standing::Testing));
    assert!(Level::Sealed.protects(Standing::Testing) && !Level::Sealed.protects(Standing::Disposable));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20, ..crate::seeded() })]

    #[test]
    fn however_a_request_is_cut_it_leaves_whole_or_not_at_all(size in 1..40_usize, is_chunked: bool) {
        let earlier = &b"GET / HTTP/1.1\r\nHost: shop.example\r\n\r\n"[..];
        for (line, rest, is_blocked) in cases(is_chunked) {
            let pieces = [earlier, line.as_bytes()].into_iter().chain(rest.as_bytes().chunks(size));
            let whole = if is_blocked { String::new() } else { format!("{line}{rest}") };
            prop_assert_eq!(send(&policy(), pieces), ([earlier, whole.as_bytes()].concat(), is_blocked), "{}{}", line, rest);
        }
    }

    #[test]
    fn no_bytes_make_the_wire_panic(pieces in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..20), 0..9)) {
        for head in ["GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n", "GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"] {
            let (sent, _) = send(&policy(), [head.as_bytes()].into_iter().chain(pieces.iter().map(Vec::as_slice)));
            prop_assert!([head.as_bytes(), &pieces.concat()].concat().starts_with(&sent));
        }
    }
}
