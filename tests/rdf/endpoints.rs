//! `SPARQLLoader` against a server that gives set replies. `.ci/rdf` runs it against a real one.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::{assert_fails, printed};
use crate::sandbox::Sandbox;

const JSON: &str = "Content-Type: application/sparql-results+json; charset=utf-8";
const ANSWER: &str = r#"{"head": {"vars": ["n", "s"]}, "results": {"bindings": [
    {"s": {"type": "uri", "value": "http://x/a"},
     "n": {"type": "literal", "value": "07", "datatype": "http://www.w3.org/2001/XMLSchema#integer"}},
    {"s": {"type": "literal", "value": "b", "xml:lang": "EN"}}]}}"#;
const SELECT: &str = "SELECT ?s ?n { ?s foaf:age ?n }";

fn reply(status: &str, headers: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {status}\r\n{headers}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

struct Server {
    url: String,
    requests: mpsc::Receiver<(String, Instant)>,
}

impl Server {
    /// Gives each reply once, and then closes its port.
    fn replying(replies: Vec<String>) -> Server {
        let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let url = format!("http://{}/sparql", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for (reply, stream) in replies.iter().zip(listener.incoming()) {
                let (mut stream, mut request) = (BufReader::new(stream.unwrap()), String::new());
                while stream.read_line(&mut request).unwrap() > 2 {}
                let length = request
                    .lines()
                    .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
                stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
                sender.send((request, Instant::now())).unwrap();
                stream.get_mut().write_all(reply.as_bytes()).unwrap();
            }
        });
        Server { url, requests }
    }

    fn script(&self, query: &str, schema: &str) -> String {
        format!("a = LOAD '{}' USING SPARQLLoader('{query}') {schema}; DUMP a;", self.url)
    }
}

#[test]
fn a_query_is_sent_once_and_only_by_a_run() {
    let (server, sandbox) = (Server::replying(vec![reply("200 OK", JSON, ANSWER); 2]), Sandbox::with(&[]));
    let script = server.script(SELECT, "AS (who, age: int)");
    assert_eq!(printed(&sandbox, &script, &["--processes", "2"]), ["(\"b\"@en,)", "(<http://x/a>,7)"]);
    sandbox.succeed(&["explain", "job.pig"]);
    let requests = Vec::from_iter(server.requests.try_iter());
    assert_eq!(requests.len(), 1);
    assert!(requests[0].0.starts_with("GET /sparql?query=PREFIX"), "{requests:?}");
}

#[test]
fn a_long_query_is_posted() {
    let server = Server::replying(vec![reply("200 OK", JSON, r#"{"head": {}, "boolean": true}"#)]);
    let script = server.script(&format!("ASK {{ ?s ?p \"{}\" }}", "x".repeat(5000)), "");
    assert_eq!(printed(&Sandbox::with(&[]), &script, &[]), ["(true)"]);
    let request = server.requests.recv().unwrap().0;
    assert!(request.starts_with("POST /sparql ") && request.contains("\r\n\r\nquery=ASK"), "{request}");
}

#[test]
fn with_state_the_answer_is_compared_with_the_last() {
    let triples = |text| reply("200 OK", "Content-Type: application/n-triples", text);
    let (old, new) = ("<a> <p> <b> .\n<a> <p> <c> .\n", "<a> <p> <d> .\n<a> <p> <b> .\n<a> <p> <b> .\n");
    let server = Server::replying([old, old, new].map(triples).into());
    let script = format!(
        "using rdf; $t = read sparql from '{}' query 'DESCRIBE <a>'; write $t to 'out.nt';",
        server.url
    );
    let sandbox = Sandbox::with(&[("job.meteor", &script)]);
    let changes = || {
        sandbox.succeed(&["run", "job.meteor", "--state", "state", "--changes", "-"]).stdout.lines().count()
    };
    assert_eq!([changes(), changes(), changes()], [2, 0, 2]);
    assert_eq!(sandbox.read("out.nt"), "<a> <p> <b> .\n<a> <p> <d> .\n");
}

#[test]
fn a_busy_endpoint_is_tried_again_when_it_says() {
    let busy = |after: &str| reply("429 Too Many Requests", &format!("Retry-After: {after}"), "slow down");
    let server = Server::replying(vec![
        busy("1"),
        busy("Sun, 06 Nov 1994 08:49:37 GMT"),
        reply("200 OK", JSON, ANSWER),
    ]);
    assert_eq!(printed(&Sandbox::with(&[]), &server.script(SELECT, ""), &[]).len(), 2);
    let times = Vec::from_iter(server.requests.try_iter().map(|(_, time)| time));
    assert!(times[1] - times[0] >= Duration::from_secs(1));

    for (replies, words) in [
        (vec![busy("0"); 4], "tried 4 times"),
        (vec![busy("3600")], "wait 3600 seconds"),
        (vec![busy("Fri, 01 Jan 2100 00:00:00 GMT")], "asks to wait"),
    ] {
        let server = Server::replying(replies);
        assert_fails(&Sandbox::with(&[]), &server.script(SELECT, ""), 1, &["429", "slow down", words]);
    }
}

#[test]
fn anything_but_a_whole_answer_fails_with_the_endpoints_words() {
    let whole = reply("200 OK", JSON, ANSWER);
    let page = "<!DOCTYPE html><html><style>p {}</style><h1>Please</h1> <p>sign in</p></html>";
    for (reply, words) in [
        (
            reply("400 Bad Request", "Content-Type: text/plain", "no such\nprefix"),
            "400 Bad Request: no such prefix",
        ),
        (reply("200 OK", "Content-Type: text/html", page), "HTML page: Please sign in"),
        (reply("200 OK", JSON, page), "HTML page: Please sign in"),
        (reply("200 OK", "Content-Type: text/csv", "s,n"), "text/csv"),
        (reply("200 OK", JSON, &format!("{} TimeoutException", &ANSWER[..60])), "TimeoutException"),
        (reply("200 OK", &format!("{JSON}\r\nX-SPARQL-MaxRows: 2"), ANSWER), "truncated"),
        (whole[..whole.len() - 9].to_owned(), "truncated"),
    ] {
        let server = Server::replying(vec![reply]);
        assert_fails(&Sandbox::with(&[]), &server.script(SELECT, ""), 1, &[&server.url, words]);
    }
}

#[test]
fn a_silent_endpoint_times_out() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let script = format!("DUMP (LOAD '{url}' USING SPARQLLoader('{SELECT}', '0.2'));");
    assert_fails(&Sandbox::with(&[]), &script, 1, &["timed out"]);
}

/// The answer to [`SELECT`], with so many rows.
fn rows(count: usize) -> String {
    let bindings = vec![r#"{"s": {"type": "uri", "value": "a:b"}}"#; count].join(",");
    reply(
        "200 OK",
        JSON,
        &format!(r#"{{"head": {{"vars": ["s"]}}, "results": {{"bindings": [{bindings}]}}}}"#),
    )
}

#[test]
fn an_answer_of_a_round_size_is_taken_only_if_nothing_follows_it() {
    let sandbox = Sandbox::with(&[]);
    let capped = Server::replying(vec![rows(1000), rows(1)]);
    assert_fails(&sandbox, &capped.script(SELECT, ""), 1, &["truncated", "1000 rows"]);
    assert!(capped.requests.try_iter().last().unwrap().0.contains("OFFSET"));
    let whole = Server::replying(vec![rows(1000), rows(0)]);
    assert_eq!(printed(&sandbox, &whole.script(SELECT, ""), &[]).len(), 1000);
    let paged = Server::replying(vec![rows(1000).replacen("\r\n", "\r\nX-SPARQL-MaxRows: 1000\r\n", 1)]);
    assert_eq!(printed(&sandbox, &paged.script(&format!("{SELECT} LIMIT 1000"), ""), &[]).len(), 1000);

    let triples = String::from_iter((0..1001).map(|it| format!("<a:{it}> <a:p> <a:o> .\n")));
    let virtuoso =
        Server::replying(vec![reply("200 OK", "Content-Type: text/turtle\r\nServer: Virtuoso/07", &triples)]);
    assert_fails(&sandbox, &virtuoso.script("DESCRIBE <a:o>", ""), 1, &["truncated", "1001 triples"]);
}

#[test]
fn a_redirect_keeps_the_query_and_gives_no_other_server_the_password() {
    let other = Server::replying(vec![rows(1)]);
    let moved = |status, to: &str| reply(status, &format!("Location: {to}"), "");
    let mut server = Server::replying(vec![moved("308 Moved", "new"), moved("302 Found", &other.url)]);
    server.url = server.url.replace("//", "//ann:p%40ss@");
    let (sandbox, long) = (Sandbox::with(&[]), format!("{SELECT}{}", " ".repeat(700)));
    assert_eq!(printed(&sandbox, &server.script(&long, ""), &["--state", "state"]), ["(<a:b>,)"]);
    let [second, third] = [&server, &other].map(|it| it.requests.try_iter().last().unwrap().0);
    assert!(second.starts_with("POST /new ") && second.contains("Basic YW5uOnBAc3M="), "{second}");
    assert!(third.contains("query=PREFIX") && !third.contains("Basic"), "{third}");
    let saved = sandbox.files().into_iter().filter(|name| name.starts_with("state/"));
    saved.for_each(|name| assert!(!sandbox.read(&name).contains("p%40ss"), "{name}"));
}

#[test]
fn a_proxy_serves_only_its_own_scheme() {
    for (variables, is_direct) in [
        (&[("HTTPS_PROXY", "")][..], true),
        (&[("http_proxy", ""), ("NO_PROXY", "example.org, 127.0.0.0/8")], true),
        (&[("http_proxy", "")], false),
    ] {
        let (server, proxy) =
            (Server::replying(vec![rows(1)]), Server::replying(vec![reply("403 No", JSON, "")]));
        let sandbox = Sandbox::with(&[("job.pig", &server.script(SELECT, ""))]);
        let variables =
            variables.iter().map(|(name, value)| (name, if value.is_empty() { &*proxy.url } else { value }));
        let output = sandbox.command(&["run", "job.pig"]).env_clear().envs(variables).output().unwrap();
        assert_eq!(
            (output.status.success(), proxy.requests.try_iter().count()),
            (is_direct, usize::from(!is_direct))
        );
    }
}
