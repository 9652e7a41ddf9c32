//! The secret that all ends of a cluster share, and the TLS settings that follow from it.
//!
//! The secret gives one Ed25519 key. Each end presents that as a raw public key (RFC 7250), and accepts no other.

use std::io;
use std::num::NonZeroU32;
use std::sync::Arc;

use ring::rand::{SecureRandom, SystemRandom};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{AlwaysResolvesClientRawPublicKeys, Resumption};
use rustls::crypto::ring::{cipher_suite, sign};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::AlwaysResolvesServerRawPublicKeys;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::CertifiedKey;
use rustls::version::TLS13;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, Error, ServerConfig,
    SignatureScheme,
};

/// Whoever has seen the public key can test guesses at the secret, so each guess is made to cost this many rounds.
const ROUNDS: NonZeroU32 = NonZeroU32::new(200_000).unwrap();

/// In PKCS #8, these bytes and a seed of 32 more are an Ed25519 key (RFC 8410).
const PKCS8_HEAD: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

/// It has neither `Debug` nor `Display`, so that it cannot be logged.
#[derive(Clone)]
pub struct Secret {
    pub(super) client: Arc<ClientConfig>,
    pub(super) server: Arc<ServerConfig>,
}

/// The members of one job prove this to each other, so they never learn the user's secret. It is random text.
pub type JobKey = [u8; 64];

/// Draws the key of a new job.
pub fn new_job_key() -> io::Result<JobKey> {
    let mut key = [0; _];
    SystemRandom::new().fill(&mut key).map_err(|_| io::Error::other("the system gives no random numbers"))?;
    Ok(key.map(|byte: u8| b'a' + byte % 16))
}

impl Secret {
    /// The environment variable that may hold it. Members do not inherit it.
    pub const VARIABLE: &str = "FRESHET_SECRET";

    /// Takes the secret that the user chose.
    pub fn new(bytes: &[u8]) -> Self {
        Secret::derive(bytes, ROUNDS)
    }

    /// A job's key cannot be guessed, so no time is spent on making guesses slow.
    pub(super) fn of_job(key: &[u8]) -> Self {
        Secret::derive(key, NonZeroU32::MIN)
    }

    fn derive(bytes: &[u8], rounds: NonZeroU32) -> Self {
        let mut seed = [0; 32];
        ring::pbkdf2::derive(ring::pbkdf2::PBKDF2_HMAC_SHA256, rounds, b"freshet cluster", bytes, &mut seed);
        let key = sign::any_eddsa_type(&[&PKCS8_HEAD[..], &seed].concat().into());
        let key = key.expect("any 32 bytes are a seed");
        let public = key.public_key().expect("an Ed25519 key has a public half").into_owned();
        let own = Arc::new(CertifiedKey::new(vec![public.to_vec().into()], key));

        let cipher_suites = vec![cipher_suite::TLS13_AES_128_GCM_SHA256];
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc"
        )]
        let provider = Arc::new(CryptoProvider { cipher_suites, ..rustls::crypto::ring::default_provider() });
        let same = Arc::new(SameKey { public, algorithms: provider.signature_verification_algorithms });
        let mut client = ClientConfig::builder_with_provider(Arc::clone(&provider))
            .with_protocol_versions(&[&TLS13])
            .expect("the cipher suite is one of TLS 1.3")
            .dangerous()
            .with_custom_certificate_verifier(Arc::clone(&same) as _)
            .with_client_cert_resolver(Arc::new(AlwaysResolvesClientRawPublicKeys::new(Arc::clone(&own))));
        let mut server = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])
            .expect("the cipher suite is one of TLS 1.3")
            .with_client_cert_verifier(same)
            .with_cert_resolver(Arc::new(AlwaysResolvesServerRawPublicKeys::new(own)));
        (client.resumption, server.send_tls13_tickets) = (Resumption::disabled(), 0);
        Secret { client: Arc::new(client), server: Arc::new(server) }
    }
}

/// Accepts the peer that signs with this end's own key.
#[derive(Debug)]
struct SameKey {
    public: SubjectPublicKeyInfoDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

type Signed = Result<HandshakeSignatureValid, Error>;

impl SameKey {
    fn check(&self, presented: &CertificateDer) -> Result<(), Error> {
        if **presented == *self.public { Ok(()) } else { Err(CertificateError::UnknownIssuer.into()) }
    }

    fn check_signature(&self, message: &[u8], signature: &DigitallySignedStruct) -> Signed {
        verify_tls13_signature_with_raw_key(message, &self.public, signature, &self.algorithms)
    }
}

impl ServerCertVerifier for SameKey {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check(presented).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(&self, _: &[u8], _: &CertificateDer, _: &DigitallySignedStruct) -> Signed {
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(&self, text: &[u8], _: &CertificateDer, by: &DigitallySignedStruct) -> Signed {
        self.check_signature(text, by)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ED25519]
    }

    fn requires_raw_public_keys(&self) -> bool {
        true
    }
}

impl ClientCertVerifier for SameKey {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check(presented).map(|()| ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(&self, _: &[u8], _: &CertificateDer, _: &DigitallySignedStruct) -> Signed {
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(&self, text: &[u8], _: &CertificateDer, by: &DigitallySignedStruct) -> Signed {
        self.check_signature(text, by)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ED25519]
    }

    fn requires_raw_public_keys(&self) -> bool {
        true
    }
}
