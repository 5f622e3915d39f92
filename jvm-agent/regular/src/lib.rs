//! How far a text is from matching a Java pattern, and the nearest text that does match.
//!
//! The agent scores with the first, through its native library. The solver sends the second.

mod automaton;
mod dialect;

use self::automaton::Automaton;

/// How many pairs of a state and a position one search may look at.
const SCORING_WORK: usize = 1 << 18;
const REPAIRING_WORK: usize = 1 << 22;
/// How often a repair goes over conditions that may undo each other.
const ROUNDS: usize = 4;

/// The texts that match one or more patterns as a whole.
pub struct Language(Vec<Automaton>);

impl Language {
    /// What no automaton can express is left out or widened. None if that leaves no pattern, or
    /// one too large.
    pub fn new(java_pattern: &str) -> Option<Language> {
        let conditions = dialect::conditions(java_pattern);
        let automata = conditions.iter().map(|pattern| Automaton::new(pattern));
        automata.collect::<Option<_>>().map(Language)
    }

    /// The texts that are in both.
    #[must_use]
    pub fn and(mut self, other: Language) -> Language {
        self.0.extend(other.0);
        self
    }

    /// The cost of the cheapest edits that make `text` match, at ten or so for a character. None
    /// if finding them would take too long.
    pub fn distance(&self, text: &str) -> Option<u32> {
        let nearest = self.0.iter().map(|a| a.nearest(text, SCORING_WORK));
        nearest.map(|found| Some(found?.0)).sum()
    }

    /// A matching text that keeps as much of `text` as it can.
    pub fn repair(&self, text: &str) -> Option<String> {
        let mut text = text.to_owned();
        for _ in 0..ROUNDS {
            let mut total = 0;
            for automaton in &self.0 {
                let (cost, nearest) = automaton.nearest(&text, REPAIRING_WORK)?;
                (total, text) = (total + cost, nearest);
            }
            if total == 0 {
                return Some(text);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repair(pattern: &str, text: &str) -> String {
        Language::new(pattern).unwrap().repair(text).unwrap()
    }

    #[test]
    fn a_repair_keeps_what_fits() {
        assert_eq!(repair(r"[A-Z]{2}-\d{4}", "4817"), "AA-4817");
        assert_eq!(repair(r"^(?i)ord_\p{Alnum}++$", "ORD x9"), "ORD_x9");
        assert_eq!(repair(r"\Qa.b\E[\w-.]\u00e9\h", ""), "a.baé ");
        assert_eq!(repair(r"(?<n>é+)(?>x?+)\<", "éé"), "éé<");
    }

    #[test]
    fn each_leading_lookahead_is_met() {
        let pattern = r"^(?=.*[A-Z])(?=.*\d)(?=.*[#!])(?!.*bad)\S{8,12}$";
        let text = repair(pattern, "pass");
        assert!(text.contains("pass") && text.len() == 8, "{text}");
        assert!(text.contains('A') && text.contains('1') && text.contains(['#', '!']));
    }

    #[test]
    fn distance_falls_with_each_right_character() {
        let language = Language::new(r"\d{3}-[a-f]+").unwrap();
        let distances = ["", "1", "123", "123-", "123-b"].map(|t| language.distance(t).unwrap());
        assert!(distances.is_sorted_by(|a, b| a > b) && distances[4] == 0);
    }

    #[test]
    fn odd_patterns_are_widened_or_refused() {
        assert_eq!(repair(r"(\w)\1(?<!x)\b", "aa"), "aa");
        for pattern in ["(", "[a", r"\", r"(\p{L}{999}){999}", r"\p{NoSuch}", "(?"] {
            assert!(Language::new(pattern).is_none(), "{pattern}");
        }
        assert_eq!(Language::new("[a&&b]").unwrap().repair("a"), None);
    }
}
