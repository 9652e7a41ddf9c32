//! What every HTTP client of freshet starts from.

use std::sync::Arc;

use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// A client that trusts the machine's certificate authorities, or those that `SSL_CERT_FILE` and
/// `SSL_CERT_DIR` name. A machine that has none gets Mozilla's.
pub fn client() -> ConfigBuilder<AgentScope> {
    let found = rustls_native_certs::load_native_certs().certs;
    let trusted: Vec<_> = found.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    let roots = if trusted.is_empty() { RootCerts::WebPki } else { RootCerts::new_with_certs(&trusted) };
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(roots);
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("freshet/", env!("CARGO_PKG_VERSION")))
}
