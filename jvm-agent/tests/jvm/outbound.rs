//! The guard on outbound connections. This runs in a network namespace that has loopback alone,
//! where a documentation address stands in for another host.

use std::net::{TcpListener, UdpSocket};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, thread};

use crate::harness::{App, JDKS, MAIN, Server, eventually, rerun};

const REMOTE: &str = "192.0.2.1";
const INSIDE: &str = "TAPFUZZ_TEST_IN_NAMESPACE";
const REFUSED: [&str; 9] = [
    "socket",
    "channel",
    "async",
    "url",
    "datagram",
    "datagram-channel",
    "netty",
    "h2-function",
    "h2-url",
];
const DATABASES: [&str; 4] = ["postgres", "h2-server", "rare", "redis"];

/// A port that notes whether anything reached it, and hangs up.
struct Peer {
    place: String,
    reached: Arc<AtomicBool>,
}

impl Peer {
    fn new(host: &str) -> Peer {
        let (stream, datagram) = loop {
            let stream = TcpListener::bind((host, 0)).unwrap();
            if let Ok(datagram) = UdpSocket::bind(stream.local_addr().unwrap()) {
                break (stream, datagram);
            }
        };
        let place = stream.local_addr().unwrap().to_string();
        let reached = Arc::new(AtomicBool::new(false));
        let (first, second) = (reached.clone(), reached.clone());
        thread::spawn(move || {
            stream
                .incoming()
                .for_each(|_| first.store(true, Ordering::SeqCst))
        });
        thread::spawn(move || second.store(datagram.recv(&mut [0]).is_ok(), Ordering::SeqCst));
        Peer { place, reached }
    }

    fn is_reached(&self) -> bool {
        self.reached.load(Ordering::SeqCst)
    }

    fn reach(&self, server: &Server, way: &str) -> String {
        server
            .get(&format!("/Outbound/reach?{way},{}", self.place))
            .1
    }
}

fn assert_reaches(server: &Server, way: &str, host: &str) {
    let peer = Peer::new(host);
    let reply = peer.reach(server, way);
    eventually(&format!("{way} connects: {reply}"), || peer.is_reached());
}

fn in_namespace() -> Command {
    let set_up = format!("ip link set lo up && ip address add {REMOTE}/32 dev lo && exec \"$@\"");
    let mut command = Command::new("unshare");
    command
        .args(["-rn", "sh", "-c", &set_up, "sh"])
        .env(INSIDE, "1");
    command
}

#[test]
fn only_loopback_and_databases_are_reached() {
    if env::var_os(INSIDE).is_none() {
        if in_namespace()
            .arg("true")
            .status()
            .is_ok_and(|status| status.success())
        {
            rerun(
                in_namespace(),
                "outbound::only_loopback_and_databases_are_reached",
            );
        } else {
            eprintln!("skipped: this test needs unshare, ip and user namespaces");
        }
        return;
    }
    let unguarded = Server::start(&mut JDKS[0].java(MAIN), "");
    REFUSED
        .iter()
        .for_each(|way| assert_reaches(&unguarded, way, REMOTE));

    for jdk in JDKS.iter() {
        let early = Peer::new(REMOTE);
        let mut java = jdk.java(MAIN);
        java.args(["/Outbound/reach", &format!("socket,{}", early.place)]);
        let mut app = App::start(&mut java, &["org.demo".into()]);
        assert_one_notice(&mut app, &early);

        for way in DATABASES {
            assert_reaches(&app.server, way, REMOTE);
        }
        for way in REFUSED {
            assert_reaches(&app.server, way, "127.0.0.1");
            let peer = Peer::new(REMOTE);
            for _ in 0..2 {
                let reply = peer.reach(&app.server, way);
                assert!(
                    reply.contains("ConnectException") && reply.contains("tapfuzz"),
                    "{way}: {reply}"
                );
            }
            assert_one_notice(&mut app, &peer);
        }
    }
}

fn assert_one_notice(app: &mut App, peer: &Peer) {
    let notices = app.agent.notices();
    assert!(
        notices.len() == 1 && notices[0].contains(&peer.place),
        "{notices:?}"
    );
    assert!(!peer.is_reached());
}
