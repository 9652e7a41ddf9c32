//! Both ends of a connection prove that they know the secret, without sending it, and that they are the same build.
//!
//! Each sends a random challenge. The caller answers first, so that a stranger gets no answer to work on. Until its
//! answer is right, nothing that it sends is more than a fixed number of bytes.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use freshet_plan::Fingerprint;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const GREETING: [u8; 8] = *b"freshet\n";

type Token = [u8; 32];

/// Has neither `Debug` nor `Display`, so that it cannot be logged.
#[derive(Clone)]
pub struct Secret(Vec<u8>);

pub fn random_token() -> io::Result<Token> {
    let mut token = Token::default();
    getrandom::fill(&mut token).map_err(|error| io::Error::other(format!("no random numbers: {error}")))?;
    Ok(token)
}

impl Secret {
    /// The environment variable that may hold it. Members do not inherit it.
    pub const VARIABLE: &str = "FRESHET_SECRET";

    pub fn new(bytes: Vec<u8>) -> Self {
        Secret(bytes)
    }

    fn mac(&self, purpose: &str, parts: &[Token]) -> Hmac<Sha256> {
        let mut mac = Hmac::new_from_slice(&self.0).expect("a key may have any length");
        mac.update(purpose.as_bytes());
        mac.update(parts.as_flattened());
        mac
    }

    fn sign(&self, purpose: &str, parts: &[Token]) -> Token {
        self.mac(purpose, parts).finalize().into_bytes().into()
    }

    /// What the members of one job prove to each other. They never learn the secret itself.
    pub(super) fn job_key(&self, job: Token) -> String {
        self.sign("job", &[job]).iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

/// Names this very executable.
pub fn this_build() -> io::Result<Token> {
    static BUILD: OnceLock<Token> = OnceLock::new();
    if let Some(build) = BUILD.get() {
        return Ok(*build);
    }
    let hash = Fingerprint::of(std::fs::read(super::summon::executable()?)?).0.to_le_bytes();
    Ok(*BUILD.get_or_init(|| std::array::from_fn(|index| hash[index % hash.len()])))
}

pub struct Handshake<'a> {
    pub secret: &'a Secret,
    pub build: Token,
    pub deadline: Instant,
}

fn refusal(message: &str) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, message)
}

impl Handshake<'_> {
    /// Tells the other end what the connection is for.
    pub fn call(&self, mut stream: &TcpStream, purpose: Token) -> io::Result<()> {
        let own = random_token()?;
        stream.write_all(&[&GREETING[..], &own].concat())?;
        self.greeting(stream)?;
        let transcript = [own, self.read(stream)?, self.build, purpose];
        stream.write_all([self.build, purpose, self.secret.sign("caller", &transcript)].as_flattened())?;
        let (build, proof) = (self.read(stream)?, self.read::<32>(stream)?);
        self.verify("callee", &[transcript[0], transcript[1], build, purpose], &proof)?;
        self.compare(build)
    }

    /// Gives the caller's purpose.
    pub fn answer(&self, mut stream: &TcpStream) -> io::Result<Token> {
        self.greeting(stream)?;
        let (theirs, own) = (self.read(stream)?, random_token()?);
        stream.write_all(&[&GREETING[..], &own].concat())?;
        let (build, purpose, proof) = (self.read(stream)?, self.read(stream)?, self.read::<32>(stream)?);
        // A wrong answer gets a wrong one back, which tells an honest caller what is amiss.
        self.verify("caller", &[theirs, own, build, purpose], &proof)
            .inspect_err(|_| _ = stream.write_all(&[0; 64]))?;
        stream.write_all(
            [self.build, self.secret.sign("callee", &[theirs, own, self.build, purpose])].as_flattened(),
        )?;
        self.compare(build).map(|()| purpose)
    }

    fn greeting(&self, stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        if self.read(stream)? == GREETING { Ok(()) } else { Err(refusal("is not freshet")) }
    }

    fn verify(&self, role: &str, transcript: &[Token], proof: &[u8]) -> io::Result<()> {
        self.secret.mac(role, transcript).verify_slice(proof).map_err(|_| refusal("has another secret"))
    }

    fn compare(&self, build: Token) -> io::Result<()> {
        if build == self.build { Ok(()) } else { Err(refusal("runs another build of freshet")) }
    }

    /// However slowly the bytes trickle in, this ends at the deadline.
    fn read<const N: usize>(&self, mut stream: &TcpStream) -> io::Result<[u8; N]> {
        let (mut bytes, mut filled) = ([0; N], 0);
        while filled < N {
            let left = self.deadline.checked_duration_since(Instant::now()).ok_or(io::ErrorKind::TimedOut)?;
            stream.set_read_timeout(Some(left.max(Duration::from_millis(1))))?;
            match stream.read(&mut bytes[filled..]) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        stream.set_read_timeout(None)?;
        Ok(bytes)
    }
}
