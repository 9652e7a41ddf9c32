//! Sends a query by the SPARQL 1.1 protocol, and gives the whole reply.

use std::io::Read;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::http::{Response, Uri};
use ureq::{Agent, Body};

/// Percent-encoding can triple this, and some servers take no longer URL than 2,048 bytes.
const LONGEST_BY_GET: usize = 600;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// The pause before each further try, unless the endpoint names one.
const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(2)];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Headers with which Virtuoso marks an answer that it cut short at its limit of rows or of time.
const MARKS_OF_A_PART: [&str; 2] = ["X-SPARQL-MaxRows", "X-SQL-State"];

#[derive(Clone)]
pub struct Endpoint {
    url: Uri,
    /// For one try, from start to end.
    timeout: Duration,
}

pub struct Reply {
    pub media_type: String,
    pub body: Vec<u8>,
}

enum Failure {
    Final(String),
    /// With the pause that the endpoint asks for.
    Passing(String, Option<Duration>),
}

impl Endpoint {
    pub fn new(url: &str, timeout: Duration) -> Result<Endpoint, String> {
        let is_http = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some();
        let url = url.parse().ok().filter(is_http);
        Ok(Endpoint { url: url.ok_or("a SPARQL endpoint is an `http://` or `https://` URL")?, timeout })
    }

    pub fn url(&self) -> String {
        self.url.to_string()
    }

    /// The URL without its password and parameters, which may be secret.
    pub fn name(&self) -> String {
        let host = self.url.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default();
        format!("{}://{host}{}", self.url.scheme_str().unwrap_or_default(), self.url.path())
    }

    pub fn ask(&self, query: &str, accepted: &str) -> Result<Reply, String> {
        let config = freshet_ops_core::http::client()
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIMEOUT.min(self.timeout)))
            .timeout_global(Some(self.timeout));
        let (agent, mut pauses) = (config.build().new_agent(), PAUSES.into_iter());
        loop {
            let (why, asked) = match self.try_once(&agent, query, accepted) {
                Ok(reply) => return Ok(reply),
                Err(Failure::Final(why)) => return Err(why),
                Err(Failure::Passing(why, asked)) => (why, asked),
            };
            let usual = pauses.next().ok_or_else(|| format!("{why} (tried {} times)", PAUSES.len() + 1))?;
            match asked.unwrap_or(usual) {
                long if long > LONGEST_PAUSE => {
                    return Err(format!("{why} (it asks to wait {} seconds)", long.as_secs()));
                }
                pause => std::thread::sleep(pause),
            }
        }
    }

    fn try_once(&self, agent: &Agent, query: &str, accepted: &str) -> Result<Reply, Failure> {
        let response = if query.len() <= LONGEST_BY_GET {
            agent.get(&self.url).header("Accept", accepted).query("query", query).call()
        } else {
            agent.post(&self.url).header("Accept", accepted).send_form([("query", query)])
        };
        let mut response = response.map_err(|error| match error {
            ureq::Error::Timeout(_) => Failure::Final(self.too_slow()),
            ureq::Error::Io(error) if error.kind() != std::io::ErrorKind::InvalidData => {
                Failure::Passing(format!("cannot be reached: {error}"), None)
            }
            other => Failure::Final(format!("cannot be reached: {other}")),
        })?;
        let (status, mut body) = (response.status(), Vec::new());
        if !status.is_success() {
            let _ = response.body_mut().as_reader().take(1 << 16).read_to_end(&mut body);
            let why = format!("answered {status}: {}", words_of(&body));
            let may_pass = matches!(status.as_u16(), 429 | 502 | 503 | 504);
            return Err(if may_pass {
                Failure::Passing(why, retry_after(&response))
            } else {
                Failure::Final(why)
            });
        }
        if let Some((mark, value)) = MARKS_OF_A_PART.iter().find_map(|it| Some((it, header(&response, it)?)))
        {
            let words = words_of(header(&response, "X-SQL-Message").unwrap_or(value).as_bytes());
            let help = "narrow the query, or page it with OFFSET and a LIMIT below the endpoint's";
            return Err(Failure::Final(format!("gave a truncated answer ({mark}: {words}); {help}")));
        }
        response.body_mut().as_reader().read_to_end(&mut body).map_err(|error| {
            Failure::Final(match ureq::Error::from(error) {
                ureq::Error::Timeout(_) => self.too_slow(),
                other => format!("gave a truncated answer ({other}), ending in: {}", last_words_of(&body)),
            })
        })?;
        Ok(Reply { media_type: response.body().mime_type().unwrap_or_default().to_ascii_lowercase(), body })
    }

    fn too_slow(&self) -> String {
        format!("timed out: no whole answer within {} s", self.timeout.as_secs_f64())
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The header holds seconds or a date.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let text = header(response, "Retry-After")?.trim();
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let time = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(time.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    })
}

const SHOWN: usize = 400;

pub fn is_html(body: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&body[..body.len().min(SHOWN)]).to_ascii_lowercase();
    ["<!doctype html", "<html>", "<html "].iter().any(|it| start.trim_start().starts_with(it))
}

/// The start of a reply on one line, without markup if it is a page, and with nothing that a terminal would obey.
pub fn words_of(body: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(body).into_owned();
    if is_html(body) {
        let shown = |part: &str| {
            let (tag, after) = part.split_once('>')?;
            (!["script", "style"].iter().any(|it| tag.to_ascii_lowercase().starts_with(it)))
                .then(|| format!("{after} "))
        };
        text = text.split('<').filter_map(shown).collect();
    }
    let words = text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|it| !it.is_empty());
    let line: String = words.flat_map(|word| word.chars().chain([' '])).take(SHOWN).collect();
    if line.is_empty() { "(nothing)".to_owned() } else { line.trim_end().to_owned() }
}

/// An endpoint that fails while it streams an answer says why at the end.
pub fn last_words_of(body: &[u8]) -> String {
    words_of(&body[body.len().saturating_sub(SHOWN / 2)..])
}
