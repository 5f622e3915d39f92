//! Telling a reply that is unlike all earlier ones of its operation, which is all that a black-box
//! search can see of new code.
//!
//! The replies are clustered bottom-up as they come. Each cluster is known by its first member.
//! When there are too many, the one that lay nearest to another is dissolved, and from then on a
//! reply has to lie farther out than that one did. So the cost of a reply does not grow with a run.

mod features;

use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::fast::FixedState;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;

pub(crate) use self::features::words_of;
use self::features::{Features, Variety};
use crate::{Step, Test};

const CLUSTERS: usize = 128;

/// The replies of one operation.
#[derive(Default)]
pub(crate) struct Clusters {
    clusters: Vec<Cluster>,
    /// A reply this near to a cluster belongs to it.
    radius: f32,
    variety: Variety,
}

struct Cluster {
    first: Features,
    hash: u64,
    /// The distance to the nearest cluster when this one was founded.
    gap: f32,
    /// How often a reply has fallen into it, or its test has been picked.
    uses: u32,
    test: Rc<Test>,
}

impl Clusters {
    /// Places the reply to the last call of `test`, and tells whether it founded a cluster.
    /// Without `reads_body`, replies differ by their status alone.
    pub fn add(&mut self, step: &Step, reads_body: bool, test: &Rc<Test>) -> bool {
        let Some(features) = Features::of(step, reads_body, &mut self.variety) else {
            return false;
        };
        let hash = FixedState::default().hash_one(&features);
        let same = self.clusters.iter().position(|known| known.hash == hash);
        let nearest = same.map(|index| (index, 0.0)).or_else(|| {
            let distances = self.clusters.iter().map(|c| c.first.distance(&features));
            distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))
        });
        let gap = nearest.map_or(f32::INFINITY, |(_, distance)| distance);
        if let Some((index, _)) = nearest.filter(|_| gap <= self.radius) {
            let cluster = &mut self.clusters[index];
            cluster.uses = cluster.uses.saturating_add(1);
            if same.is_some() && test.calls.len() < cluster.test.calls.len() {
                cluster.test = test.clone();
            }
            return false;
        }
        self.clusters.push(Cluster {
            first: features,
            hash,
            gap,
            uses: 0,
            test: test.clone(),
        });
        self.clusters.len() <= CLUSTERS || self.dissolve_nearest() != CLUSTERS
    }

    /// Gives the position that the cluster had.
    fn dissolve_nearest(&mut self) -> usize {
        let gaps = self.clusters.iter().map(|cluster| cluster.gap).enumerate();
        let (index, gap) = gaps
            .rev()
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap_or_default();
        self.clusters.remove(index);
        self.radius = self.radius.max(gap.min(f32::MAX));
        index
    }

    /// The test of a cluster. The rarer its replies, the likelier it is. Most picks go to the
    /// successes, since a mutant of a refused call is mostly refused for the same reason.
    pub fn pick(&mut self, rng: &mut StdRng) -> Option<Rc<Test>> {
        let has_success = self.clusters.iter().any(|cluster| cluster.first.is_success);
        let wants_success = has_success && rng.random_ratio(3, 4);
        let clusters = self.clusters.iter_mut();
        let fitting = clusters.filter(|cluster| cluster.first.is_success || !wants_success);
        let draws = if rng.random() { 2 } else { 8 };
        let cluster = fitting
            .sample(rng, draws)
            .into_iter()
            .min_by_key(|cluster| cluster.uses)?;
        cluster.uses = cluster.uses.saturating_add(1);
        Some(cluster.test.clone())
    }

    pub fn tests(&self) -> impl Iterator<Item = &Rc<Test>> {
        self.clusters.iter().map(|cluster| &cluster.test)
    }
}

#[cfg(test)]
mod tests {
    use tapfuzz_infer::Call;
    use tapfuzz_traffic::{Body, Response, Value};

    use super::*;
    use crate::Outcome;

    fn add(clusters: &mut Clusters, sent: &str, status: u16, body: &str) -> bool {
        let call = Call {
            input: Value::from_pairs([("body", sent)]),
            ..Call::default()
        };
        let reply = Response {
            status,
            body: Body::new(body.to_owned()),
            ..Response::default()
        };
        let step = Step::new(call, Outcome::Reply(reply));
        clusters.add(&step, true, &Rc::default())
    }

    #[test]
    fn echoes_numbers_and_ids_are_nothing_new() {
        let mut clusters = Clusters::default();
        let mut add = |sent, body| add(&mut clusters, sent, 400, body);
        assert!(add("red", r#"{"error": "no colour red", "trace": "4f1c"}"#));
        assert!(!add(
            "sky blue",
            r#"{"error": "no colour sky blue", "trace": "a9e0"}"#
        ));
        assert!(add("red", r#"{"error": "no size red", "trace": "77b2"}"#));
        assert!(add(
            "red",
            r#"{"error": "no size red", "trace": "77b2", "hint": null}"#
        ));
    }

    #[test]
    fn data_stops_being_new_and_the_clusters_stay_few() {
        let word = |n: usize| -> String {
            let digits = n.to_string().into_bytes().into_iter();
            digits.map(|digit| char::from(digit + 49)).collect()
        };
        let (mut data, mut keys) = (Clusters::default(), Clusters::default());
        let founded = (0..2000).filter(|&n| {
            add(
                &mut keys,
                "",
                200,
                &format!(r#"{{"a": {{"{}": 1}}}}"#, word(n)),
            );
            add(&mut data, "", 200, &format!(r#"{{"name": "{}"}}"#, word(n)))
        });
        assert!(founded.count() < 12);
        assert!(keys.clusters.len() <= CLUSTERS);
        assert!(
            add(&mut keys, "", 404, "{}"),
            "another status is always new"
        );
    }
}
