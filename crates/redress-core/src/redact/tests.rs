use proptest::prelude::*;

use super::*;

fn output(text: &str) -> String {
    Redactor::default().redact(text, Material::Output)
}

#[test]
fn private_values_go() {
    let token = format!("ghp_{}", "a1".repeat(18));
    for (text, private) in [
        (format!("got {token}").as_str(), token.as_str()),
        ("postgres://app:hunter2x@db.internal/shop", "hunter2x"),
        ("Authorization: Bearer abcdefgh", "abcdefgh"),
        ("{'Cookie': 'sid=91ab; theme=dark'}", "91ab"),
        ("set-cookie: sid=91ab; HttpOnly", "91ab"),
        ("GET /a?api_key=k9k9k9&page=2", "k9k9k9"),
        (r#"{\"password\": \"open sesame\"}"#, "sesame"),
        ("DB_PASSWORD=swordfish", "swordfish"),
        ("assert '078-05-1120' == ''", "1120"),
        ("card 4111 1111 1111 1111 declined", "4111"),
        ("dateOfBirth: 1980-02-29", "1980"),
        ("Member(dob=datetime.date(1980, 2, 29))", "1980"),
        ("memberId: \"W12345\"", "W12345"),
        ("to zoé@shop.example", "zoé"),
        ("ships to 12 Elm Tree Road, Springfield, IL 62701", "Springfield"),
        ("{'name': 'Ada Quill', 'ssn': '078051120'}", "Quill"),
        ("name: Ada Quill\ndob: 1980-02-29", "Quill"),
        ("{'password': 'swordfish'}\n- swordfish", "swordfish"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIEow", "MIIEow"),
    ] {
        let redacted = output(text);
        assert!(!redacted.contains(private) && has_placeholder(&redacted), "{text} became {redacted}");
    }
}

#[test]
fn ordinary_failures_are_untouched() {
    for text in [
        "assert 1234567890123456 == 2024-01-02",
        "{'name': 'Widget', 'price': 3}",
        "Unexpected token: identifier",
        "node_modules/vitest@4.1.0/dist/logo@2x.png",
        "KeyError: 'SIGNING_KEY'",
        "password = read_password(prompt)",
        "Basic validation failed",
    ] {
        assert_eq!(output(text), text);
    }
    let code = "secret = settings.secret\nlogin(password=password)";
    assert_eq!(Redactor::default().redact(code, Material::Source), code);
}

#[test]
fn placeholders_tell_values_apart() {
    assert_eq!(output("a@x.org b@x.org a@x.org"), "[redacted-email-1] [redacted-email-2] [redacted-email-1]");
}

#[test]
fn secret_variables_go_even_when_a_runner_shortened_them() {
    let environment = [("SHOP_TOKEN", "correct-horse-battery"), ("PWD", "/home/shop"), ("USE_AUTH", "1")];
    let mut redactor = Redactor::new(environment.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let redacted =
        redactor.redact("correct-horse-battery 'correct-h...e-battery' in /home/shop 1", Material::Output);
    assert_eq!(redacted, "[redacted-secret-1] '[redacted-secret-2]...[redacted-secret-3]' in /home/shop 1");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn lines_are_kept_and_a_known_secret_never_survives(
        before in "(password|name|dob|a@b.io|[=: \"'\né…]){0,12}",
        after in "(token|cookie|://|[=: \"'\n@1]){0,12}",
        secret in "[A-Z]{8,20}",
    ) {
        let text = format!("{before}{secret}{after}");
        for material in [Material::Output, Material::Source, Material::TestName] {
            let redacted = Redactor::new([("API_KEY".to_owned(), secret.clone())]).redact(&text, material);
            prop_assert!(!redacted.contains(&secret));
            prop_assert_eq!(redacted.matches('\n').count(), text.matches('\n').count());
        }
    }
}
