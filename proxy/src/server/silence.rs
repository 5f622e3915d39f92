//! How long a client may say nothing before we take it to be waiting for a greeting.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use super::place::Place;

const WEB_PORTS: &[u16] = &[80, 443, 8080, 8443];
/// FTP, SSH, Telnet, SMTP, POP3, IMAP, MySQL and NATS, whose servers greet.
const GREETING_PORTS: &[u16] = &[21, 22, 23, 25, 110, 143, 465, 587, 993, 995, 3306, 4222];
const BRIEF: Duration = Duration::from_millis(250);
/// A JVM on a busy machine can take seconds from its first connection to its first request.
const LONG: Duration = Duration::from_secs(5);
const MOST_REMEMBERED: usize = 1000;

/// Whether each place has carried HTTP, or only something else.
#[derive(Default)]
pub struct Silence(Mutex<HashMap<Place, bool>>);

impl Silence {
    /// Ends when a client of `place` that has not spoken HTTP by then is not going to.
    pub async fn outlasted(&self, place: &Place) {
        if GREETING_PORTS.contains(&place.port) || self.is_http(place) == Some(false) {
            tokio::time::sleep(BRIEF).await;
        } else {
            tokio::time::sleep(LONG).await;
        }
        if WEB_PORTS.contains(&place.port) || self.is_http(place) == Some(true) {
            std::future::pending().await
        }
    }

    pub fn note(&self, place: Place, is_http: bool) {
        let mut places = self.0.lock().expect("no holder panics");
        if places.len() >= MOST_REMEMBERED {
            places.clear();
        }
        *places.entry(place).or_default() |= is_http;
    }

    fn is_http(&self, place: &Place) -> Option<bool> {
        self.0.lock().expect("no holder panics").get(place).copied()
    }
}
