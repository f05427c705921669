//! An HTTP request, and what it asks for beyond its method.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::endpoint::Endpoint;
use crate::pattern;
use crate::target::Destination;

const READS: [&str; 3] = ["GET", "HEAD", "OPTIONS"];
pub const OVERRIDE_HEADERS: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub(super) url: Url,
    /// By name in lower case.
    pub(super) headers: BTreeMap<String, String>,
    /// Empty where it cannot be seen.
    pub body: String,
}

impl Request {
    /// `None` if the URL is none.
    pub fn new(method: &str, url: &str, fields: impl IntoIterator<Item = (String, String)>) -> Option<Self> {
        let mut headers = BTreeMap::<String, String>::new();
        for (name, value) in fields {
            headers
                .entry(name.to_lowercase())
                .and_modify(|all| *all += &format!(",{value}"))
                .or_insert(value);
        }
        Some(Self { method: method.to_uppercase(), url: url.parse().ok()?, headers, body: String::new() })
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn path(&self) -> &str {
        self.url.path()
    }

    pub fn destination(&self) -> Destination {
        Destination::new(
            self.url.host_str().unwrap_or_default(),
            self.url.port_or_known_default().unwrap_or(0),
        )
    }

    /// Without credentials and query, which can hold a token.
    pub fn address(&self) -> String {
        let port = self.url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}://{}{port}{}", self.url.scheme(), self.url.host_str().unwrap_or_default(), self.path())
    }

    pub fn opens_web_socket(&self) -> bool {
        self.header("upgrade").to_lowercase().contains("websocket")
    }

    /// Whether the body can change the decision, so that it is worth waiting for.
    pub fn needs_body(&self) -> bool {
        let is_readable =
            pattern!("(?i)^$|[/+]json|graphql|form|^text/plain").is_match(self.header("content-type"));
        // Such a client sends no body until the server has answered the head.
        self.method == "POST" && is_readable && self.header("expect").is_empty()
    }

    pub(super) fn json(&self) -> Value {
        let may_be_json = pattern!("(?i)^$|json|^text/plain").is_match(self.header("content-type"));
        may_be_json.then(|| serde_json::from_str(&self.body).ok()).flatten().unwrap_or_default()
    }

    pub(super) fn parameters(&self, name: &str) -> Vec<String> {
        values_in(self.url.query().unwrap_or_default(), name)
    }

    /// Those of its query and its body. A body that cannot be read counts as one.
    pub(super) fn field_names(&self) -> Vec<String> {
        let of_form =
            |form: &str| form_urlencoded::parse(form.as_bytes()).map(|(name, _)| name.into_owned()).collect();
        let in_body: Vec<String> = match self.json() {
            Value::Object(fields) => fields.into_iter().map(|(name, _)| name).collect(),
            _ if self.header("content-type").starts_with("multipart/") => {
                pattern!(r#"; name="([^"]*)""#).captures_iter(&self.body).map(|it| it[1].to_owned()).collect()
            }
            _ => of_form(&self.body),
        };
        [in_body, of_form(self.url.query().unwrap_or_default())].concat()
    }

    /// An override that names a read is ignored, as the server may ignore it too.
    pub(super) fn write_methods(&self) -> Vec<String> {
        let in_part = pattern!(r#"name="_method"\r\n(?:[^\r\n]+\r\n)*\r\n(\w+)"#);
        let named = OVERRIDE_HEADERS
            .iter()
            .flat_map(|header| self.header(header).split(',').map(str::to_owned))
            .chain(self.parameters("_method"))
            .chain(values_in(&self.body, "_method"))
            .chain(in_part.captures_iter(&self.body).map(|found| found[1].to_owned()))
            .chain(self.json()["_method"].as_str().map(str::to_owned));
        let is_write =
            |method: &String| pattern!("^[A-Z-]+$").is_match(method) && !READS.contains(&&**method);
        let mut methods: Vec<String> = named.map(|it| it.trim().to_uppercase()).filter(is_write).collect();
        // Servers honour an override on a POST, but a DELETE stays one.
        if is_write(&self.method) && (self.method != "POST" || methods.is_empty()) {
            methods.push(self.method.clone());
        }
        methods
    }

    fn matches(&self, endpoints: &[Endpoint], method: &str, path: &str) -> bool {
        let (name, port) = (self.url.host_str().unwrap_or_default(), self.url.port_or_known_default());
        let host = format!("{}:{}", name.trim_end_matches('.'), port.unwrap_or(0));
        endpoints.iter().any(|endpoint| endpoint.matches(method, Some(&host), path))
    }

    /// However the server reads its path.
    pub(super) fn is_surely_any(&self, endpoints: &[Endpoint], method: &str) -> bool {
        // Some servers decode a slash before they resolve the dots, and so reach another path.
        let hides_dots = pattern!(r"(?i)(/|%2f|%5c)(\.|%2e){2}(/|%2f|%5c|;|$)").is_match(self.path());
        !hides_dots && self.matches(endpoints, method, self.path())
    }

    /// In any way that a server may read it.
    pub(super) fn may_be_any(&self, endpoints: &[Endpoint], methods: &[String]) -> bool {
        if endpoints.is_empty() {
            return false;
        }
        let decoded = percent_decode_str(self.path()).decode_utf8_lossy();
        let mut segments = Vec::new();
        for segment in decoded.split(['/', '\\']).filter_map(|segment| segment.split(';').next()) {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop()),
                name => segments.push(name),
            }
        }
        let plainest = format!("/{}", segments.join("/"));
        // Frameworks answer a HEAD by running the GET's handler.
        let as_get = (self.method == "HEAD").then_some("GET");
        let mut methods = methods.iter().chain([&self.method]).map(String::as_str).chain(as_get);
        methods
            .any(|method| [self.path(), &plainest].iter().any(|path| self.matches(endpoints, method, path)))
    }
}

fn values_in(form: &str, name: &str) -> Vec<String> {
    form_urlencoded::parse(form.as_bytes())
        .filter(|(key, _)| key == name)
        .map(|(_, it)| it.into_owned())
        .collect()
}
