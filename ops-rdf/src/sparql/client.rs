//! Sends a query by the SPARQL 1.1 protocol, and gives the whole reply.

use std::io::{ErrorKind, Read};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use freshet_plan::http::{Client, Limits, Request, RequestBuilder, Response, Uri, header};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use oxiri::Iri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::results::valid_iri;

/// Percent-encoding can triple this, and some servers take no longer URL than 2,048 bytes.
const LONGEST_BY_GET: usize = 600;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// The pause before each further try, unless the endpoint names one.
const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(2)];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 10;
/// The characters that a parameter has only as escapes.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone)]
pub struct Endpoint {
    client: Client,
    url: Uri,
    /// For one try, from start to end.
    timeout: Duration,
}

#[derive(Default)]
pub struct Reply {
    pub media_type: String,
    pub body: Vec<u8>,
    /// The limit of rows that the endpoint says the answer has reached.
    pub most_rows: Option<String>,
    pub is_from_virtuoso: bool,
}

enum Failure {
    Final(String),
    /// With the pause that the endpoint asks for.
    Passing(String, Option<Duration>),
}

impl Endpoint {
    pub fn new(client: Client, url: &str, timeout: Duration) -> Result<Endpoint, String> {
        let wanted = "a SPARQL endpoint is an `http://` or `https://` URL; in a password, write `/` as %2F, `?` as %3F \
                      and `#` as %23";
        Ok(Endpoint { client, url: http_url(url).ok_or(wanted)?, timeout })
    }

    pub fn url(&self) -> String {
        self.url.to_string()
    }

    /// The URL without its password and parameters, which may be secret.
    pub fn name(&self) -> String {
        let host = self.url.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default();
        format!("{}://{host}{}", self.url.scheme_str().unwrap_or_default(), self.url.path())
    }

    /// The message without the URL's password, which an endpoint may repeat in its own words.
    pub fn without_password(&self, message: &str) -> String {
        let Some((_, password)) = user_and_password(&self.url).filter(|it| !it.1.is_empty()) else {
            return message.to_owned();
        };
        message.replace(password, "***").replace(&*percent_decode_str(password).decode_utf8_lossy(), "***")
    }

    pub fn ask(&self, query: &str, accepted: &str) -> Result<Reply, String> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let (why, asked) = match self.try_once(query, accepted) {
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

    /// The reply at the end of all redirects. The client would drop the query of a POST on the way.
    fn follow(&self, query: &str, accepted: &str) -> Result<Response, Failure> {
        let (mut url, mut query, start) = (self.url.clone(), Some(query), Instant::now());
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send(&url, query, accepted, self.timeout.saturating_sub(start.elapsed()))?;
            let status = response.status().as_u16();
            let Some(location) =
                header(&response, "Location").filter(|_| matches!(status, 301..=303 | 307 | 308))
            else {
                return Ok(response);
            };
            let next = Iri::parse_unchecked(url.to_string()).resolve_unchecked(&valid_iri(location));
            url = http_url(next.as_str())
                .ok_or_else(|| Failure::Final("redirects to what is no HTTP URL".to_owned()))?;
            // Status 303 names the place of the answer, and other redirects may carry the query along.
            let has_query = url.query().is_some_and(|all| all.split('&').any(|it| it.starts_with("query=")));
            query = query.filter(|_| status != 303 && !has_query);
        }
        Err(Failure::Final(format!("redirects more than {MOST_REDIRECTS} times")))
    }

    fn send(
        &self,
        url: &Uri,
        query: Option<&str>,
        accepted: &str,
        left: Duration,
    ) -> Result<Response, Failure> {
        let (mut target, mut request, mut body) = (url.to_string(), Request::builder(), Vec::new());
        if let Some(query) = query {
            let parameter = format!("query={}", utf8_percent_encode(query, ESCAPED));
            if query.len() > LONGEST_BY_GET {
                request = request.method("POST").header("Content-Type", "application/x-www-form-urlencoded");
                body = parameter.into();
            } else {
                target.extend([if url.query().is_some() { "&" } else { "?" }, &parameter]);
            }
        }
        let unreachable = |why: &dyn std::fmt::Display| format!("cannot be reached: {why}");
        let request = self.with_headers(request.uri(target), url, accepted).body(body);
        let request = request.map_err(|error| Failure::Final(unreachable(&error)))?;
        let limits =
            Limits { connect: CONNECT_TIMEOUT.min(left), silence: None, whole: Some(left), redirects: 0 };
        (self.client)(request, &limits).map_err(|error| match error.kind() {
            ErrorKind::TimedOut => Failure::Final(self.too_slow()),
            ErrorKind::InvalidData => Failure::Final(unreachable(&error)),
            _ => Failure::Passing(unreachable(&error), None),
        })
    }

    fn with_headers(&self, request: RequestBuilder, url: &Uri, accepted: &str) -> RequestBuilder {
        let request = request.header("Accept", accepted);
        let is_same_server = (url.scheme(), url.port_u16()) == (self.url.scheme(), self.url.port_u16());
        let is_trusted = url.host() == self.url.host()
            && (is_same_server || (url.scheme_str() == Some("https") && url.port().is_none()));
        let Some((user, password)) = user_and_password(&self.url).filter(|_| is_trusted) else {
            return request;
        };
        let decoded =
            Vec::from_iter(percent_decode_str(user).chain(*b":").chain(percent_decode_str(password)));
        request.header("Authorization", format!("Basic {}", BASE64_STANDARD.encode(decoded)))
    }

    fn try_once(&self, query: &str, accepted: &str) -> Result<Reply, Failure> {
        let mut response = self.follow(query, accepted)?;
        let (status, mut body) = (response.status(), Vec::new());
        if !status.is_success() {
            let _ = response.body_mut().take(1 << 16).read_to_end(&mut body);
            let why = format!("answered {status}: {}", words_of(&body));
            let may_pass = matches!(status.as_u16(), 429 | 502 | 503 | 504);
            return Err(if may_pass {
                Failure::Passing(why, retry_after(&response))
            } else {
                Failure::Final(why)
            });
        }
        // With either of these, Virtuoso marks an answer that it cut short at its limit of time.
        if status == 206 || header(&response, "X-SQL-State").is_some() {
            let words = header(&response, "X-SQL-Message").or(header(&response, "X-SQL-State"));
            return Err(Failure::Final(truncated(&words_of(words.unwrap_or("status 206").as_bytes()))));
        }
        response.body_mut().read_to_end(&mut body).map_err(|error| {
            Failure::Final(match error.kind() {
                ErrorKind::TimedOut => self.too_slow(),
                _ => format!("gave a truncated answer ({error}), ending in: {}", last_words_of(&body)),
            })
        })?;
        let media_type = header(&response, "Content-Type").and_then(|it| it.split(';').next());
        Ok(Reply {
            media_type: media_type.unwrap_or_default().trim().to_ascii_lowercase(),
            most_rows: header(&response, "X-SPARQL-MaxRows").map(|most| words_of(most.as_bytes())),
            is_from_virtuoso: header(&response, "Server").is_some_and(|name| name.contains("Virtuoso")),
            body,
        })
    }

    fn too_slow(&self) -> String {
        format!("timed out: no whole answer within {} s", self.timeout.as_secs_f64())
    }
}

/// None unless it is one. A password with a `/` in it would be taken for a port and a path.
fn http_url(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    let server = url.authority()?.as_str().rsplit('@').next()?;
    let has_valid_port = url.port_u16().is_some() || Some(server.trim_end_matches(':')) == url.host();
    (matches!(url.scheme_str()?, "http" | "https") && has_valid_port).then_some(url)
}

/// Both are as they are written, with their percent escapes.
fn user_and_password(url: &Uri) -> Option<(&str, &str)> {
    let (both, _) = url.authority()?.as_str().rsplit_once('@')?;
    Some(both.split_once(':').unwrap_or((both, "")))
}

/// The header holds seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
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

/// The message for an answer that is only a part, with what shows it.
pub fn truncated(sign: &str) -> String {
    format!(
        "gave a truncated answer ({sign}); narrow the query, or page it with ORDER BY, OFFSET and a LIMIT below the \
         endpoint's"
    )
}
