//! Our certificate authority, and the checking of the origins' certificates.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::thread;

use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::origin::Origin;
use crate::support::{Folder, HAR, ORIGIN_CA, PROXY_CA, TAPFUZZ, is_isolated, run, works};

#[test]
fn processes_that_race_to_create_the_ca_agree_on_one_private_key() {
    let folder = Folder::new();
    let printed: HashSet<_> = thread::scope(|scope| {
        let racers = [(); 6].map(|()| scope.spawn(|| folder.tapfuzz(&["ca"]).out));
        racers.map(|racer| racer.join().unwrap()).into()
    });
    let pem = folder.tapfuzz(&["ca"]).out;
    assert!(pem.starts_with("-----BEGIN CERTIFICATE-----") && !pem.contains("KEY"));
    assert_eq!(printed, [pem].into());
    let files: Vec<_> = folder.path("home").read_dir().unwrap().flatten().collect();
    assert_eq!(files.len(), 1);
    assert_eq!(
        files[0].metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn a_damaged_ca_is_reported_and_left_alone() {
    let folder = Folder::new();
    folder.tapfuzz(&["ca"]);
    folder.write("home/ca-key.pem", "half");
    let ran = folder.tapfuzz(&["ca"]);
    assert!(
        ran.code == 2 && ran.log.contains("ca-key.pem is damaged"),
        "{ran:?}"
    );
    assert_eq!(folder.read("home/ca-key.pem"), "half");
}

#[test]
fn certificates_pass_strict_checks_and_share_no_serial_or_key() {
    if !works(&["openssl", "version"]) {
        return;
    }
    let (folder, mut serials, mut keys) = (Folder::new(), HashSet::new(), HashSet::new());
    let openssl =
        |line: &str| run(&mut folder.command("openssl", &line.split(' ').collect::<Vec<_>>()));
    for _restart in 0..2 {
        let proxy = folder.record(&["--force"]);
        for (host, check) in [("localhost", "hostname"), ("127.0.0.1", "ip")] {
            let ran = openssl(&format!(
                "s_client -proxy 127.0.0.1:{} -connect {host}:1 -CAfile {PROXY_CA} -x509_strict \
                 -purpose sslserver -verify_return_error -verify_{check} {host}",
                proxy.port
            ));
            assert!(ran.out.contains("Verification: OK"), "{ran:?}");
            folder.write("leaf.pem", ran.out);
            serials.insert(openssl("x509 -in leaf.pem -noout -serial").out);
            keys.insert(openssl("x509 -in leaf.pem -noout -pubkey").out);
        }
    }
    keys.insert(openssl(&format!("x509 -in {PROXY_CA} -noout -pubkey")).out);
    assert_eq!((serials.len(), keys.len()), (4, 5));
}

#[test]
fn an_origin_that_we_cannot_verify_gets_no_request() {
    let folder = Folder::new();
    let origin = folder.https_origin();
    let proxy = folder.start(&mut folder.command(TAPFUZZ, &["record", "-o", HAR, "--listen", "0"]));
    assert!(proxy.curl(&[&origin.url("/")]).contains("--trust"));
    proxy.await_log("cannot verify the certificate of localhost");
    drop(proxy);

    let misnamed = format!("https://127.0.0.1:{}/", origin.port);
    assert!(
        folder
            .record(&["--force"])
            .curl(&[&misnamed])
            .contains("cannot verify")
    );
    assert!(origin.seen().is_empty());
}

#[test]
fn a_self_signed_origin_can_be_trusted_under_its_own_name_alone() {
    if !works(&["openssl", "version"]) {
        return;
    }
    let folder = Folder::new();
    let origin = |file: &str, names: &str| {
        let line = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem \
             -out {file} -addext keyUsage=digitalSignature,keyCertSign {names}"
        );
        let made = run(&mut folder.command("openssl", &line.split(' ').collect::<Vec<_>>()));
        assert_eq!(made.code, 0, "{made:?}");
        let chain = vec![CertificateDer::from_pem_file(folder.path(file)).unwrap()];
        let key = PrivateKeyDer::from_pem_file(folder.path("key.pem")).unwrap();
        let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let tls = tls
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        Origin::start(Some(tls.with_single_cert(chain, key).unwrap().into()))
    };
    let listed = origin(
        "a.pem",
        "-subj /CN=127.0.0.1 -addext subjectAltName=DNS:localhost",
    );
    let common = origin("b.pem", "-subj /CN=localhost");
    let impostor = origin("c.pem", "-subj /CN=localhost");
    let saved_on_windows = format!("\u{feff}{}", folder.read("b.pem").replace('\n', "\r\n"));
    folder.write("b.pem", saved_on_windows);

    let proxy = folder.record(&["--trust", "a.pem", "--trust", "b.pem"]);
    for origin in [listed, common] {
        assert_eq!(proxy.curl(&[&origin.url("/a")]), "/a");
        let misnamed = format!("https://127.0.0.1:{}/", origin.port);
        assert!(proxy.curl(&[&misnamed]).contains("cannot verify"));
    }
    assert!(proxy.curl(&[&impostor.url("/")]).contains("cannot verify"));
}

#[test]
fn a_client_that_refuses_our_ca_gets_one_line_of_advice() {
    let folder = Folder::new();
    let (origin, proxy) = (folder.https_origin(), folder.record(&[]));
    for _ in 0..2 {
        assert_eq!(
            run(&mut proxy.curl_command(&["--cacert", ORIGIN_CA, &origin.url("/")])).code,
            60
        );
    }
    proxy.await_log("refused our certificate for localhost");
    assert_eq!(proxy.log().matches("`tapfuzz ca`").count(), 1);
}

#[test]
fn the_ca_can_be_downloaded_from_the_proxy() {
    if !is_isolated() {
        return;
    }
    let folder = Folder::new();
    let proxy = folder.record(&["--host", "shop.test"]);
    assert!(
        proxy
            .curl(&["http://tapfuzz.test/"])
            .contains(r#"href="/__tapfuzz/ca.crt""#)
    );
    assert_eq!(
        proxy.curl(&["https://tapfuzz.test/ca.pem"]),
        folder.read(PROXY_CA)
    );
    let head = proxy.curl(&[
        "-x",
        "",
        "-D-",
        "-o",
        "ca.der",
        &proxy.url("/__tapfuzz/ca.crt"),
    ]);
    assert!(head.contains("application/x-x509-ca-cert"));
    let ca = tapfuzz_proxy::Ca::open(&folder.path("home")).unwrap();
    assert_eq!(
        std::fs::read(folder.path("ca.der")).unwrap(),
        **ca.certificate()
    );
    assert_eq!(folder.exchanges(), []);
}
