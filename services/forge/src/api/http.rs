//! Requests to a forge: its address, paging, conditional requests, and what a refusal means.

use std::{
    collections::HashMap,
    error::Error,
    time::{Duration, SystemTime},
};

use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, header};
use serde::de::DeserializeOwned;
use serde_json::Value;
use subcrew_analysis::text::one_line;
use subcrew_proto::{self as pb, ForgeFaultCause as Cause, ForgeKind};

use super::Result;
use crate::{
    fault::Fault,
    token::{GITHUB, Token},
};

const TIMEOUT: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 32 << 20;
const MOST_PAGES: u32 = 200;
/// Answers that are kept for conditional requests.
const MOST_KEPT: usize = 64;
/// What GitHub advises where it names no time.
const USUAL_RATE_WAIT: Duration = Duration::from_secs(60);

pub struct Http {
    client: Client,
    pub token: Token,
    /// The forge's own address, and its API's.
    url: String,
    root: String,
    is_github: bool,
    /// By path, with their ETags. GitHub does not count a request whose answer has not changed.
    kept: HashMap<String, (String, Value)>,
}

fn client() -> Result<Client> {
    // It fails only if it has been done before.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds fast"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let agent = concat!("subcrew/", env!("CARGO_PKG_VERSION"));
    let client = Client::builder().user_agent(agent).timeout(TIMEOUT).build();
    client.map_err(|error| {
        let words = format!("cannot set up HTTP ({error}); install the system's CA certificates");
        Fault::new(Cause::Refused, words)
    })
}

fn unreachable(url: &str, error: &reqwest::Error) -> Fault {
    let causes = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
    let cause: String = causes.last().iter().map(ToString::to_string).collect();
    Fault::new(Cause::Down, format!("{url} cannot be reached: {cause}"))
}

/// Which forge answers at `url`. No token is sent.
pub async fn kind_at(url: &str) -> Result<ForgeKind> {
    if url == GITHUB {
        return Ok(ForgeKind::Github);
    }
    let answer = client()?.get(format!("{url}/api/v1/version")).send().await;
    let answer = answer.map_err(|error| unreachable(url, &error))?;
    let status = answer.status();
    match () {
        () if answer.headers().contains_key("x-github-request-id") => Ok(ForgeKind::Github),
        () if status.is_server_error() => {
            Err(Fault::new(Cause::Down, format!("{url} answers {status}")))
        }
        // One that shows nothing to visitors refuses, in JSON too.
        () if matches!(status.as_u16(), 200 | 403)
            && text_of(&answer, "content-type").is_some_and(|it| it.contains("json")) =>
        {
            Ok(ForgeKind::Gitea)
        }
        () => Err(Fault::new(
            Cause::NotFound,
            format!(
                "{url} does not answer as GitHub, Gitea or Forgejo does; if it is one, give its \
                 `kind` and `url` under [forge] in subcrew.toml"
            ),
        )),
    }
}

fn text_of<'a>(response: &'a Response, header: &str) -> Option<&'a str> {
    response.headers().get(header)?.to_str().ok()
}

impl Http {
    pub fn new(forge: &pb::Forge, token: Token) -> Result<Self> {
        let (url, is_github) = (forge.url.clone(), forge.kind() == ForgeKind::Github);
        let root = match is_github {
            true if url == GITHUB || url.ends_with(".ghe.com") => url.replacen("//", "//api.", 1),
            true => format!("{url}/api/v3"),
            false => format!("{url}/api/v1"),
        };
        Ok(Self {
            client: client()?,
            token,
            url,
            root,
            is_github,
            kept: HashMap::new(),
        })
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.root));
        // A redirect to another host, as for a job's log, does not take it along.
        let request = request.bearer_auth(&self.token.secret);
        match self.is_github {
            true => request
                .header(header::ACCEPT, "application/vnd.github+json")
                .header("x-github-api-version", "2022-11-28"),
            false => request,
        }
    }

    pub async fn get<T: DeserializeOwned>(&mut self, path: &str) -> Result<T> {
        let mut request = self.request(Method::GET, path);
        if let Some((tag, _)) = self.kept.get(path) {
            request = request.header(header::IF_NONE_MATCH, tag);
        }
        let response = self.send(request, "GET", path).await?;
        if let (StatusCode::NOT_MODIFIED, Some((_, kept))) =
            (response.status(), self.kept.get(path))
        {
            return self.decode(path, kept);
        }
        let tag = text_of(&response, "etag").map(String::from);
        let value = self.json(response, path).await?;
        let decoded = self.decode(path, &value);
        if self.kept.len() >= MOST_KEPT {
            self.kept.clear();
        }
        self.kept.extend(tag.map(|tag| (path.into(), (tag, value))));
        decoded
    }

    /// Every page of a list. `field` names the list if the answer is an object.
    ///
    /// The `Link` header is not used: Gitea leaves it out of some lists, and a page that has not
    /// changed may have gained a successor.
    pub async fn list<T: DeserializeOwned>(&mut self, path: &str, field: &str) -> Result<Vec<T>> {
        // Gitea's administrator sets the size of a page, and some of its lists come whole each time.
        let (size, full) = match self.is_github {
            true => ("per_page=100", 100),
            false => ("limit=50", 1),
        };
        let joint = if path.contains('?') { '&' } else { '?' };
        let mut all = Vec::<Value>::new();
        for page in 1..=MOST_PAGES {
            let mut answer: Value = self
                .get(&format!("{path}{joint}{size}&page={page}"))
                .await?;
            let items = answer.get_mut(field).map(Value::take).unwrap_or(answer);
            let items: Vec<Value> = self.decode::<Option<_>>(path, &items)?.unwrap_or_default();
            let is_repeat = items
                .first()
                .is_some_and(|first| all.first() == Some(first));
            let is_last = items.len() < full || is_repeat;
            all.extend(items.into_iter().filter(|_| !is_repeat));
            if is_last {
                return self.decode(path, &all.into());
            }
        }
        let words = format!("{} lists more than {MOST_PAGES} pages at {path}", self.url);
        Err(Fault::new(Cause::Refused, words))
    }

    pub async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<T> {
        let request = self.request(method.clone(), path).body(body.to_string());
        let request = request.header(header::CONTENT_TYPE, "application/json");
        let response = self.send(request, method.as_str(), path).await?;
        self.decode(path, &self.json(response, path).await?)
    }

    /// The last `keep` bytes of a text.
    pub async fn tail(&self, path: &str, keep: usize) -> Result<String> {
        let mut response = self
            .send(self.request(Method::GET, path), "GET", path)
            .await?;
        let mut bytes = Vec::new();
        while let Some(chunk) =
            (response.chunk().await).map_err(|it| unreachable(&self.url, &it))?
        {
            bytes.extend(chunk);
            if bytes.len() > 2 * keep {
                bytes.drain(..bytes.len() - keep);
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    async fn send(&self, request: RequestBuilder, method: &str, path: &str) -> Result<Response> {
        let response = (request.send().await).map_err(|error| unreachable(&self.url, &error))?;
        match response.status() {
            status if status.is_success() || status == StatusCode::NOT_MODIFIED => Ok(response),
            _ => Err(self.refusal(response, method, path).await),
        }
    }

    async fn json(&self, mut response: Response, path: &str) -> Result<Value> {
        let mut bytes = Vec::new();
        while bytes.len() <= MOST_BYTES
            && let Some(chunk) =
                (response.chunk().await).map_err(|it| unreachable(&self.url, &it))?
        {
            bytes.extend(chunk);
        }
        serde_json::from_slice(&bytes).map_err(|error| self.strange(path, &error))
    }

    fn decode<T: DeserializeOwned>(&self, path: &str, value: &Value) -> Result<T> {
        T::deserialize(value).map_err(|error| self.strange(path, &error))
    }

    fn strange(&self, path: &str, error: &serde_json::Error) -> Fault {
        let (url, error) = (&self.url, one_line(&error.to_string()));
        let words = format!(
            "the answer of {url} to {path} is not understood ({error}); check `kind` and `url` under [forge]"
        );
        Fault::new(Cause::Refused, words)
    }

    async fn refusal(&self, response: Response, method: &str, path: &str) -> Fault {
        let (status, url, source) = (response.status(), &self.url, self.token.source);
        let number = |name| text_of(&response, name)?.parse::<u64>().ok();
        let reset =
            number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
        let now = subcrew_bus::unix_ms(SystemTime::now()) as u64 / 1000;
        let asked = number("retry-after").or(reset.map(|reset| reset.saturating_sub(now) + 1));
        let answer = self.json(response, path).await.unwrap_or_default();
        let details = answer["errors"].as_array().into_iter().flatten();
        let said = [&answer].into_iter().chain(details);
        let said = Vec::from_iter(said.filter_map(|it| it["message"].as_str().or(it.as_str())));
        // Gitea quotes a token that it does not know.
        let said = one_line(&said.join(": ").replace(&self.token.secret, "…"));
        let call = format!("{method} {}", path.split('?').next().unwrap_or(path));
        let is_limited = asked.is_some() || said.contains("rate limit");
        let (cause, words) = match status.as_u16() {
            code if code == 429 || code == 403 && is_limited => {
                let until = reset
                    .map(|it| format!(" until {}", subcrew_view::text::time(it as i64 * 1000)));
                let words = format!("the token has met the rate limit of {url}");
                (Cause::RateLimit, words + &until.unwrap_or_default())
            }
            401 => (
                Cause::WeakToken,
                format!("{url} does not accept the token from {source} ({said}); make a new one"),
            ),
            403 => (
                Cause::WeakToken,
                format!(
                    "{url} does not allow {call} with the token from {source} ({said}); \
                     docs/forges.md lists the permissions that it needs"
                ),
            ),
            404 | 410 => (
                Cause::NotFound,
                format!("{url} has nothing at {call}, or the token from {source} may not see it"),
            ),
            408 | 500.. => (Cause::Down, format!("{url} answers {status}")),
            _ => (
                Cause::Refused,
                format!("{url} refuses {call}: {status} ({said})"),
            ),
        };
        let usual = (cause == Cause::RateLimit).then_some(USUAL_RATE_WAIT);
        Fault {
            asked_wait: asked.map(Duration::from_secs).or(usual).unwrap_or_default(),
            ..Fault::new(cause, words)
        }
    }
}
