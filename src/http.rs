//! The one way to the network: a JSON request to an address that the user named.

use std::time::Duration;

use redress_core::target::{self, Target};
use serde_json::Value;
use ureq::http::{HeaderMap, Request};
use ureq::tls::{RootCerts, TlsConfig};

const MAX_BYTES: u64 = 32 << 20;

#[derive(Debug, thiserror::Error)]
#[error("cannot reach {host}: {cause}")]
pub struct Unreachable {
    host: String,
    cause: ureq::Error,
}

pub struct Answer {
    pub status: u16,
    /// `Null` if the body is not JSON.
    pub json: Value,
    headers: HeaderMap,
}

/// No redirect is followed, since the headers hold credentials.
pub fn send(
    method: &str,
    url: &str,
    headers: &[(&str, String)],
    body: Option<&Value>,
    timeout: Duration,
) -> Result<Answer, Unreachable> {
    #[expect(deprecated, reason = "the other provider, for post-quantum keys, needs a long C build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let agent = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(timeout))
        .proxy(ureq::Proxy::try_from_env().filter(|_| target::classify(url) != Target::Local))
        .user_agent(concat!("redress/", env!("CARGO_PKG_VERSION")))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .build()
        .new_agent();
    let request =
        headers.iter().fold(Request::builder().method(method).uri(url), |request, (name, value)| {
            request.header(*name, value)
        });
    let exchange = || {
        let mut response = match body {
            Some(json) => {
                agent.run(request.header("content-type", "application/json").body(json.to_string())?)?
            }
            None => agent.run(request.body(())?)?,
        };
        let bytes = response.body_mut().with_config().limit(MAX_BYTES).read_to_vec()?;
        let (parts, _) = response.into_parts();
        Ok(Answer {
            status: parts.status.as_u16(),
            json: serde_json::from_slice(&bytes).unwrap_or_default(),
            headers: parts.headers,
        })
    };
    exchange().map_err(|cause| Unreachable {
        host: target::authority(url).unwrap_or("the server").to_owned(),
        cause,
    })
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The server's own words on an error.
    pub fn complaint(&self) -> String {
        let said = [&self.json["message"], &self.json["error"]["message"], &self.json["error"]]
            .into_iter()
            .find_map(Value::as_str);
        redress_core::text::one_line(said.unwrap_or("no reason given"))
    }
}
