//! What the kernel answers to each kind of request.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Publisher;
use super::wire::{PROTOCOL_VERSION, Request};
use crate::cli::messages::harmless;
use crate::cli::session::{Ending, Lang, Output, Session};
use crate::shown::for_notebook;

/// More text than this from one cell would stall the browser.
const MOST_TEXT_BYTES: usize = 1 << 20;
/// How long a table that keeps changing is updated in place before it is shown anew.
const RENEWAL: Duration = Duration::from_secs(60);

pub struct Kernel {
    session: Session,
    publisher: Publisher,
    count: u64,
}

/// None for a request that takes no reply, or is unknown.
pub fn without_session(request: &Request) -> Option<Value> {
    Some(match request.kind() {
        "kernel_info_request" => information(Lang::Pig),
        "interrupt_request" => json!({"status": "ok"}),
        "shutdown_request" => json!({"status": "ok", "restart": request.content["restart"] == true}),
        "comm_info_request" => json!({"status": "ok", "comms": {}}),
        "history_request" => json!({"status": "ok", "history": []}),
        _ => return None,
    })
}

fn information(lang: Lang) -> Value {
    let (name, version) = (lang.name(), env!("CARGO_PKG_VERSION"));
    let mode = if lang == Lang::Pig { "pig" } else { "php" };
    json!({
        "status": "ok",
        "protocol_version": PROTOCOL_VERSION,
        "implementation": "freshet",
        "implementation_version": version,
        "banner": format!("freshet {version}. Start a cell with %%pig or %%meteor to pick its language."),
        "language_info": {
            "name": name,
            "version": version,
            "mimetype": format!("text/x-{name}"),
            "file_extension": format!(".{name}"),
            "codemirror_mode": mode,
        },
    })
}

impl Kernel {
    pub fn new(session: Session, publisher: Publisher) -> Kernel {
        Kernel { session, publisher, count: 0 }
    }

    /// A cell that `is_overtaken` by the failure of an earlier one does not run.
    pub fn answer(&mut self, request: &Request, is_overtaken: bool) -> Option<Value> {
        let code = request.content["code"].as_str().unwrap_or_default();
        // Jupyter counts characters.
        let characters = request.content["cursor_pos"].as_u64().unwrap_or(u64::MAX) as usize;
        let cursor = code.char_indices().nth(characters).map_or(code.len(), |(at, _)| at);
        Some(match request.kind() {
            "execute_request" if is_overtaken => {
                json!({"status": "aborted", "execution_count": self.count, "payload": []})
            }
            "execute_request" => self.execute(request, code),
            "kernel_info_request" => information(self.session.lang),
            "complete_request" => {
                let (start, matches) = self.session.complete(code, cursor);
                let [start, end] = [start, cursor].map(|at| code[..at].chars().count());
                json!({"status": "ok", "matches": matches, "cursor_start": start, "cursor_end": end, "metadata": {}})
            }
            "inspect_request" => {
                let text = self.session.describe(Session::word_at(code, cursor)).ok();
                let data = text.as_deref().map_or(json!({}), |text| json!({"text/plain": harmless(text)}));
                json!({"status": "ok", "found": text.is_some(), "data": data, "metadata": {}})
            }
            "is_complete_request" if self.session.is_ready(code) => json!({"status": "complete"}),
            "is_complete_request" => json!({"status": "incomplete", "indent": ""}),
            _ => return without_session(request),
        })
    }

    fn execute(&mut self, request: &Request, code: &str) -> Value {
        let is_silent = request.content["silent"] == true;
        self.count += u64::from(!is_silent && request.content["store_history"] != false);
        let mut outlet = Outlet {
            publisher: &self.publisher,
            request,
            is_silent,
            displays: BTreeMap::new(),
            text_bytes: 0,
        };
        outlet.publish("execute_input", json!({"code": code, "execution_count": self.count}));
        let ending = self.session.run(format!("In[{}]", self.count), code, &mut |it| outlet.show(it));
        outlet.finish();
        let (name, message) = match ending {
            Ending::Done => {
                return json!({"status": "ok", "execution_count": self.count, "user_expressions": {}, "payload": []});
            }
            Ending::Cancelled => ("Interrupted", "the cell was cancelled".to_owned()),
            Ending::Failed(failure) if failure.is_usage() => ("ScriptFault", harmless(&failure.message)),
            Ending::Failed(failure) => ("RunError", harmless(&failure.message)),
        };
        let lines = Vec::from_iter(format!("error: {message}").lines().map(str::to_owned));
        let mut error =
            json!({"ename": name, "evalue": message.lines().next().unwrap_or_default(), "traceback": lines});
        outlet.publish("error", error.clone());
        (error["status"], error["execution_count"]) = (json!("error"), json!(self.count));
        // Zeppelin reads this field of every reply.
        error["payload"] = json!([]);
        error
    }
}

/// The output area of one cell.
struct Outlet<'a> {
    publisher: &'a Publisher,
    request: &'a Request,
    is_silent: bool,
    /// By the id of their table.
    displays: BTreeMap<usize, Shown>,
    text_bytes: usize,
}

/// A table on the screen.
struct Shown {
    /// Jupyter's id for its place.
    id: String,
    since: Instant,
    /// What it has been updated to since then.
    update: Option<Value>,
}

impl Outlet<'_> {
    fn publish(&self, kind: &str, content: Value) {
        if !self.is_silent {
            self.publisher.publish(self.request, kind, content);
        }
    }

    fn show(&mut self, output: Output) {
        match output {
            Output::Data(bytes) => self.stream("stdout", &String::from_utf8_lossy(&bytes)),
            Output::Said(text) => self.stream("stdout", &harmless(&text)),
            Output::Message(message) => self.stream("stderr", &(harmless(&message) + "\n")),
            Output::Table { id, text, html, svg, .. } => {
                let data = match svg {
                    // Zeppelin shows HTML but no SVG, and Jupyter takes inline SVG out of a notebook that is not trusted.
                    Some(svg) => {
                        let source = format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(&svg));
                        let html = format!("<img src=\"{source}\" alt=\"A chart\">");
                        json!({"text/plain": text, "text/html": html, "image/svg+xml": svg})
                    }
                    None => json!({"text/plain": text, "text/html": html}),
                };
                match self.displays.get_mut(&id).filter(|shown| shown.since.elapsed() < RENEWAL) {
                    Some(shown) => {
                        shown.update = Some(data.clone());
                        self.display("update_display_data", &self.displays[&id].id, data);
                    }
                    None => self.show_anew(id, data),
                }
            }
            Output::Finished(_) => {}
        }
    }

    fn display(&self, kind: &str, id: &str, data: Value) {
        self.publish(kind, json!({"data": data, "metadata": {}, "transient": {"display_id": id}}));
    }

    /// Zeppelin ignores updates. So the table gets a new place, and its old one is emptied for Jupyter.
    fn show_anew(&mut self, table: usize, data: Value) {
        let id = self.publisher.wire.new_id();
        self.display("display_data", &id, data);
        if let Some(old) = self.displays.insert(table, Shown { id, since: Instant::now(), update: None }) {
            self.display("update_display_data", &old.id, json!({}));
        }
    }

    /// Lets every front end see the last version of each table.
    fn finish(&mut self) {
        let updated =
            self.displays.iter_mut().filter_map(|(table, shown)| Some((*table, shown.update.take()?)));
        Vec::from_iter(updated).into_iter().for_each(|(table, data)| self.show_anew(table, data));
    }

    fn stream(&mut self, name: &str, text: &str) {
        let Some(room) = MOST_TEXT_BYTES.checked_sub(self.text_bytes) else { return };
        let text = for_notebook(text.as_bytes());
        self.text_bytes += text.len();
        self.publish("stream", json!({"name": name, "text": text[..text.floor_char_boundary(room)]}));
        if text.len() > room {
            let note = "\nThe rest of this cell's text is left out; STORE or write keeps it all.\n";
            self.publish("stream", json!({"name": "stderr", "text": note}));
        }
    }
}
