//! The settings that make a program use the proxy and trust its certificate authority.

mod java;

use std::collections::BTreeSet;
use std::env;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tempfile::TempDir;

use crate::ca::to_pem;
use crate::{Ca, Server};

const PROXY_VARIABLES: &[&str] = &["http_proxy", "https_proxy", "all_proxy"];
/// Each names a PEM file of roots.
const ROOTS_VARIABLES: &[&str] = &[
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "NODE_EXTRA_CA_CERTS",
    "DENO_CERT",
];

const CA: &str = "ca.pem";
const ROOTS: &str = "roots.pem";
const TRUST_STORE: &str = "roots.jks";
const PRELOAD: &str = "preload.cjs";
const SITE_CUSTOMIZE: &str = "sitecustomize.py";
const SIDE_DOOR: &str = "side-door";

/// Holds files that the program reads, so it must outlive the program.
pub struct ClientSetup {
    files: TempDir,
    proxy: SocketAddr,
    side_door: SocketAddr,
    key_hash: String,
    /// The options that redirect a JVM by our agent.
    agent: Option<String>,
}

impl ClientSetup {
    /// The program goes on trusting the usual roots and `trust`, for hosts that we only tunnel.
    pub fn new(server: &Server, ca: &Ca, trust: &[PathBuf]) -> Result<ClientSetup> {
        let side_door = server.open_side_door()?;
        let roots = roots(ca, trust);
        let contents: [(_, Vec<u8>); _] = [
            (CA, ca.certificate_pem().into()),
            (ROOTS, roots.iter().map(to_pem).collect::<String>().into()),
            (TRUST_STORE, java::trust_store(&roots)),
            (PRELOAD, include_bytes!("preload.cjs").into()),
            (SITE_CUSTOMIZE, include_bytes!("sitecustomize.py").into()),
            (SIDE_DOOR, side_door.port().to_string().into()),
        ];
        let write = || -> Result<TempDir> {
            let files = TempDir::with_prefix("tapfuzz-")?;
            for (name, bytes) in contents {
                std::fs::write(files.path().join(name), bytes)?;
            }
            Ok(files)
        };
        Ok(ClientSetup {
            files: write().context("cannot write the command's proxy settings")?,
            proxy: server.address(),
            side_door,
            key_hash: STANDARD.encode(digest(&SHA256, &ca.public_key())),
            agent: None,
        })
    }

    /// Has JVMs redirected by our agent, which `option` loads, rather than by proxy properties.
    pub fn use_agent(&mut self, server: &Server, option: &str) -> Result<()> {
        let switchboard = switchboard_option(server.open_switchboard()?);
        self.agent = Some(format!("{option} {switchboard}"));
        Ok(())
    }

    pub fn apply(&self, command: &mut Command) {
        let url = format!("http://{}", self.proxy);
        for name in PROXY_VARIABLES {
            command.env(name, &url).env(name.to_uppercase(), &url);
        }
        command.env_remove("no_proxy").env_remove("NO_PROXY");
        for name in ROOTS_VARIABLES {
            command.env(name, self.file(ROOTS));
        }
        let preload = self
            .file(PRELOAD)
            .replace('\\', r"\\")
            .replace('"', r#"\""#);
        append(command, "NODE_OPTIONS", &format!("--require \"{preload}\""));
        append(command, "JAVA_TOOL_OPTIONS", &self.java_options());
        let mut modules = self.files.path().as_os_str().to_owned();
        if let Some(others) = env::var_os("PYTHONPATH").filter(|path| !path.is_empty()) {
            modules.extend([":".into(), others]);
        }
        command.env("PYTHONPATH", modules);

        let chromium = [
            format!("--proxy-server={url}"),
            "--proxy-bypass-list=<-loopback>".to_owned(),
            format!("--ignore-certificate-errors-spki-list={}", self.key_hash),
        ];
        if is_chromium(Path::new(command.get_program())) {
            command.args(&chromium);
        }
        command.env("TAPFUZZ_CHROMIUM_ARGS", chromium.join(" "));
        command.env("TAPFUZZ_CA", self.file(CA));
        command.env("TAPFUZZ_URL", url);
    }

    /// The trust store is for the TLS providers that are not the JDK's own.
    fn java_options(&self) -> String {
        format!(
            "{} \"-Djavax.net.ssl.trustStore={}\" -Djavax.net.ssl.trustStoreType=JKS \
             -Djavax.net.ssl.trustStorePassword={}",
            self.agent.clone().unwrap_or_else(|| self.java_proxies()),
            self.file(TRUST_STORE),
            java::PASSWORD
        )
    }

    /// The SOCKS settings catch the clients that open sockets with no regard to the HTTP ones.
    fn java_proxies(&self) -> String {
        let (host, port) = (self.proxy.ip(), self.proxy.port());
        let (socks_host, socks_port) = (self.side_door.ip(), self.side_door.port());
        format!(
            "-Dhttp.proxyHost={host} -Dhttp.proxyPort={port} -Dhttps.proxyHost={host} \
             -Dhttps.proxyPort={port} -Dhttp.nonProxyHosts= -DsocksProxyHost={socks_host} \
             -DsocksProxyPort={socks_port} -DsocksNonProxyHosts="
        )
    }

    fn file(&self, name: &str) -> String {
        self.files.path().join(name).display().to_string()
    }
}

pub(crate) fn switchboard_option(switchboard: SocketAddr) -> String {
    format!("-Dtapfuzz.switchboard={}", switchboard.port())
}

fn roots(ca: &Ca, trust: &[PathBuf]) -> Vec<CertificateDer<'static>> {
    let named = ROOTS_VARIABLES.iter().filter_map(env::var_os);
    let files: BTreeSet<_> = named.map(PathBuf::from).chain(trust.to_vec()).collect();
    let mut roots = rustls_native_certs::load_native_certs().certs;
    for file in files {
        // A variable that names no usable file did nothing for the program either.
        let certificates = CertificateDer::pem_file_iter(file).into_iter().flatten();
        roots.extend(certificates.map_while(Result::ok));
    }
    roots.sort_by(|a, b| a.cmp(b));
    roots.dedup();
    roots.insert(0, ca.certificate().clone());
    roots
}

fn append(command: &mut Command, variable: &str, options: &str) {
    let mut value = env::var_os(variable).unwrap_or_default();
    value.push(if value.is_empty() { "" } else { " " });
    value.push(options);
    command.env(variable, value);
}

fn is_chromium(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let mut words = name.split(['-', ' ']).map(str::to_lowercase);
    words.any(|word| word == "chromium" || word == "chrome")
}
