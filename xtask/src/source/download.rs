//! One HTTP download that gives up soon.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use ureq::http::Uri;
use ureq::{Agent, Proxy};

/// A slow link gets this many times the patience for the whole transfer.
const STEPS_PER_TRANSFER: u32 = 12;

/// Gives up when any one step takes longer than `patience`.
pub(super) fn download(url: &str, patience: Duration, limit_mib: u64) -> io::Result<Vec<u8>> {
    let uri: Uri = url.parse().map_err(io::Error::other)?;
    // ring compiles much sooner than ureq's own choice. This fails only if it was done before.
    #[allow(
        deprecated,
        reason = "a public file with a pinned digest needs no post-quantum secrecy"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let agent: Agent = Agent::config_builder()
        .proxy(if is_loopback(&uri) { None } else { Proxy::try_from_env() })
        .timeout_resolve(Some(patience))
        .timeout_connect(Some(patience))
        .timeout_per_read(Some(patience))
        .timeout_global(Some(patience * STEPS_PER_TRANSFER))
        .build()
        .into();
    let response = agent.get(uri).call().map_err(ureq::Error::into_io)?;
    super::read_within(response.into_body().into_reader(), limit_mib)
}

/// A proxy would take these hosts to mean itself.
pub(super) fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
