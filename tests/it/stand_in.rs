//! A JSON server on loopback, which stands in for a forge, a model or a webhook.

use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Value,
}

pub struct Reply(pub u16, pub Value, pub Vec<(&'static str, String)>);

pub struct StandIn {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    server: Arc<tiny_http::Server>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        self.url.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

impl StandIn {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + 'static) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").expect("a port"));
        let this = Self {
            url: format!("http://{}", server.server_addr()),
            requests: Arc::default(),
            server: server.clone(),
        };
        let log = this.requests.clone();
        std::thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let request = Request {
                    method: incoming.method().to_string(),
                    url: incoming.url().to_owned(),
                    headers: incoming
                        .headers()
                        .iter()
                        .map(|it| (it.field.to_string(), it.value.to_string()))
                        .collect(),
                    body: serde_json::from_reader(incoming.as_reader()).unwrap_or_default(),
                };
                log.lock().expect("the log").push(request.clone());
                let Reply(status, body, headers) = answer(&request);
                let mut response =
                    tiny_http::Response::from_string(body.to_string()).with_status_code(status);
                headers.into_iter().for_each(|(name, value)| {
                    response.add_header(tiny_http::Header::from_bytes(name, value).expect("a header"))
                });
                incoming.respond(response).ok();
            }
        });
        this
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().expect("the log").clone()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
