//! Text that leads a path out of its folder.
//!
//! A marker leads all the way to the root, to a folder there that does not exist and that the agent
//! does not let the app make. So a path is proof by itself, be it normalised or not, and an app that
//! keeps to some wider folder of its own is not accused.

use tapfuzz_jvm_agent::{Sink, Use};

use super::probing::Probe;
use super::{Proof, TAG, find, is_tame};
use crate::Stop;

/// From how deep a folder a marker reaches the root.
const DEPTH: usize = 16;
/// One step up: as it is, for an app that takes `../` out once, and for one that decodes again.
const CLIMBS: [&str; 3] = ["../", "....//", "%2e%2e%2f"];
/// The names that the agent says exist. `FileSinks.java` has them, and the name of the folder.
const PRETENDED: [&str; 2] = ["file", "folder"];

pub(super) fn probe(probe: &mut Probe, old: &str) -> Result<(), Stop> {
    let old = if is_tame(old) { old } else { "" };
    let (folder, name) = old.split_at(old.rfind('/').map_or(0, |slash| slash + 1));
    // Without an extension, an app that cuts at the last dot would cut into the climb.
    let extension = name.rfind('.').map_or(".txt", |dot| &name[dot..]);
    let arrives = |probe: &mut Probe, length: usize| -> Result<bool, Stop> {
        let name = format!("{:x<length$}", probe.word());
        let seen = probe.send(format!("{folder}{name}{extension}"))?;
        Ok(seen.sinks.iter().any(|s| find(&s.text, &name).is_some()))
    };
    if !arrives(probe, 0)? {
        return Ok(());
    }
    let climbs = CLIMBS.map(|climb| (folder, climb.repeat(DEPTH)));
    let mut longest = 0;
    for (folder, way) in climbs.into_iter().chain([("", "/".to_owned())]) {
        let path = |word: &str, name| format!("{way}{}/{TAG}-{name}", outside(word));
        // A marker that the app cuts short could name a folder that does exist.
        let length = path(&probe.word(), PRETENDED[1]).len();
        if length > longest && !arrives(probe, length)? {
            continue;
        }
        longest = longest.max(length);
        for name in ["none"].into_iter().chain(PRETENDED) {
            let word = probe.word();
            let seen = probe.send(format!("{folder}{}{extension}", path(&word, name)))?;
            if seen.is_proof {
                probe.keep_inside();
                return Ok(());
            }
            // Only an app that has looked out there may go on if it finds something.
            if !seen.sinks.iter().any(|sink| leaves(&sink.text, &word)) {
                break;
            }
        }
    }
    Ok(())
}

pub(super) fn proof(word: &str, sinks: &[&Sink]) -> Option<Proof> {
    let outer = || sinks.iter().filter(|sink| leaves(&sink.text, word));
    let sink = outer().find(|sink| sink.used != Use::Look)?;
    let kind = match sink.used {
        Use::Write => "write",
        Use::Delete => "delete",
        Use::Move => "move",
        Use::List => "list",
        _ => "read",
    };
    let place = resolved(&sink.text)?.join("/");
    Some(Proof {
        kind: kind.into(),
        words: vec![format!("makes the app {kind} /{place}, outside its folder")],
        // A framework may open what the app has only looked at and returned.
        frame: (sink.frame.clone()).or_else(|| outer().find_map(|sink| sink.frame.clone())),
        ..Proof::default()
    })
}

/// Whether a value that is no marker might lead out of a folder.
pub(super) fn may_leave(text: &str) -> bool {
    !text.contains(TAG) && (text.starts_with('/') || text.contains(".."))
}

fn outside(word: &str) -> String {
    format!("{word}-{TAG}-out")
}

fn leaves(path: &str, word: &str) -> bool {
    resolved(path).is_some_and(|path| path.first() == Some(&&*outside(word)))
}

/// The segments of an absolute path without its climbs. There are none if a climb begins in the
/// middle of a name, as in `img_../..`, since the system would find no such folder to climb from.
fn resolved(path: &str) -> Option<Vec<&str>> {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if segments.pop().is_some_and(|up: &str| up.ends_with("..")) => return None,
            ".." => {}
            name => segments.push(name),
        }
    }
    Some(segments)
}

#[cfg(test)]
mod tests {
    use super::super::tests::sink;
    use super::*;

    #[test]
    fn only_a_use_of_the_folder_at_the_root_is_proof() {
        for (used, path, expected) in [
            (Use::Read, "/srv/files/../../../OUT/a", true),
            (Use::Write, "/OUT", true),
            (Use::Look, "/OUT/a", false),
            (Use::Read, "/srv/files/OUT/a", false),
            (Use::Read, "/srv/files/../OUT/a", false),
            (Use::Read, "/srv/....//....//OUT/a", false),
            (Use::Read, "/srv/img_../../../../OUT/a", false),
            (Use::Read, "/.._.._OUT_a", false),
        ] {
            let sink = sink(used, &path.replace("OUT", &outside("tfzqaaa")));
            assert_eq!(proof("tfzqaaa", &[&sink]).is_some(), expected, "{path}");
            assert!(proof("tfzqaab", &[&sink]).is_none());
        }
    }
}
