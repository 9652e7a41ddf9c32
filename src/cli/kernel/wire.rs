//! Jupyter's messages as ZeroMQ frames: routes, a delimiter, a signature, and four JSON objects that it covers.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use zmtp::Frames;

pub const PROTOCOL_VERSION: &str = "5.3";
const DELIMITER: &[u8] = b"<IDS|MSG>";

#[derive(Clone)]
pub struct Request {
    routes: Vec<Vec<u8>>,
    header: Value,
    pub content: Value,
}

impl Request {
    pub fn kind(&self) -> &str {
        self.header["msg_type"].as_str().unwrap_or_default()
    }
}

pub struct Wire {
    /// With an empty key, messages are not signed.
    key: Vec<u8>,
    session: String,
    sent: AtomicU64,
}

impl Wire {
    pub fn new(key: &str) -> Wire {
        let session = format!("{:016x}", RandomState::new().hash_one(()));
        Wire { key: key.into(), session, sent: AtomicU64::new(0) }
    }

    pub fn new_id(&self) -> String {
        format!("{}-{}", self.session, self.sent.fetch_add(1, Ordering::Relaxed))
    }

    fn mac(&self, parts: &[Vec<u8>]) -> Hmac<Sha256> {
        let mut mac = Hmac::new_from_slice(&self.key).expect("a key may have any length");
        parts.iter().for_each(|part| Mac::update(&mut mac, part));
        mac
    }

    /// None if it is malformed, or its signature is wrong.
    pub fn decode(&self, frames: &[Vec<u8>]) -> Option<Request> {
        let (routes, rest) = frames.split_at(frames.iter().position(|frame| frame == DELIMITER)?);
        let (signature, parts) = (rest.get(1)?, rest.get(2..6)?);
        if !self.key.is_empty() {
            let byte = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
            self.mac(parts).verify_slice(&signature.chunks(2).map(byte).collect::<Option<Vec<_>>>()?).ok()?;
        }
        let (header, content) =
            (serde_json::from_slice(&parts[0]).ok()?, serde_json::from_slice(&parts[3]).ok()?);
        Some(Request { routes: routes.to_vec(), header, content })
    }

    pub fn reply(&self, request: &Request, content: &Value) -> Frames {
        self.encode(request.routes.clone(), request, &request.kind().replace("_request", "_reply"), content)
    }

    pub fn broadcast(&self, request: &Request, kind: &str, content: &Value) -> Frames {
        self.encode(vec![kind.into()], request, kind, content)
    }

    fn encode(&self, routes: Vec<Vec<u8>>, parent: &Request, kind: &str, content: &Value) -> Frames {
        let header = json!({
            "msg_id": self.new_id(),
            "session": self.session,
            "username": "freshet",
            "date": format!("{:.6}", jiff::Timestamp::now()),
            "msg_type": kind,
            "version": PROTOCOL_VERSION,
        });
        let parts = [&header, &parent.header, &json!({}), content].map(|part| part.to_string().into_bytes());
        let digest = self.mac(&parts).finalize().into_bytes();
        let signature =
            String::from_iter(digest.iter().filter(|_| !self.key.is_empty()).map(|it| format!("{it:02x}")));
        routes.into_iter().chain([DELIMITER.to_vec(), signature.into_bytes()]).chain(parts).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_signed_with_the_key_is_accepted() {
        let request = Request {
            routes: vec![b"peer".into()],
            header: json!({"msg_type": "x_request"}),
            content: json!(1),
        };
        let signed = |key: &str| Wire::new(key).reply(&request, &json!({"code": "DUMP a;"}));
        let accepted = Wire::new("key").decode(&signed("key")).unwrap();
        assert_eq!((accepted.kind(), &accepted.content["code"]), ("x_reply", &json!("DUMP a;")));
        assert!(Wire::new("key").decode(&signed("other")).is_none());
        assert!(Wire::new("key").decode(&signed("")).is_none());
        assert!(Wire::new("key").decode(&[DELIMITER.to_vec()]).is_none());
    }
}
