//! Dates and times in a text, as the numbers that the agent compares them by: a date by its days
//! since 1970, a time by its seconds.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use jiff::fmt::strtime::BrokenDownTime;

const DATES: [&str; 14] = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%Y/%m/%d",
    "%Y%m%d",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "",
];
/// The longer first. What follows them, a fraction or a zone, is left as it is.
const TIMES: [&str; 7] = [
    "T%H:%M:%S",
    " %H:%M:%S",
    "%H:%M:%S",
    "T%H:%M",
    " %H:%M",
    "%H:%M",
    "",
];
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
const DAY: i64 = 86_400;

/// Positions in [`DATES`] and [`TIMES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Layout(usize, usize);

impl Layout {
    /// Each layout that `text` starts with, and the count that it spells there.
    pub fn all(text: &str) -> Vec<(Layout, i128)> {
        if text.len() > 48 || text.bytes().filter(u8::is_ascii_digit).count() < 4 {
            return Vec::new();
        }
        let of_date = |date| {
            let mut layouts = (0..TIMES.len()).map(|time| Layout(date, time));
            layouts.find_map(|layout| Some((layout, layout.read(text)?.0)))
        };
        (0..DATES.len()).filter_map(of_date).collect()
    }

    /// How many of its steps make a year.
    pub fn year(self) -> i128 {
        (366 * DAY / self.unit()).into()
    }

    pub fn write(self, old: &str, count: i128) -> Option<String> {
        let seconds = i64::try_from(count).ok()?.checked_mul(self.unit())?;
        let moment = EPOCH.checked_add(SignedDuration::from_secs(seconds)).ok()?;
        let fits = match DATES[self.0] {
            "" => (0..DAY).contains(&seconds),
            _ => moment.year() > 0,
        };
        let rest = &old[self.read(old)?.1..];
        fits.then(|| format!("{}{rest}", moment.strftime(&self.pattern())))
    }

    fn unit(self) -> i64 {
        if TIMES[self.1].is_empty() { DAY } else { 1 }
    }

    fn pattern(self) -> String {
        [DATES[self.0], TIMES[self.1]].concat()
    }

    /// The count, and how much of the text spells it.
    fn read(self, text: &str) -> Option<(i128, usize)> {
        let pattern = self.pattern();
        let (parts, length) = BrokenDownTime::parse_prefix(&pattern, text).ok()?;
        let day = match DATES[self.0] {
            "" => EPOCH.date(),
            _ => parts.to_date().ok()?,
        };
        let moment = day.to_datetime(parts.to_time().unwrap_or_default());
        let is_exact = length > 0
            && text.get(..length) == Some(&moment.strftime(&pattern).to_string())
            && !text[length..].starts_with(|c: char| c.is_ascii_digit());
        let count = moment.duration_since(EPOCH).as_secs() / self.unit();
        is_exact.then_some((count.into(), length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_moves_within_its_own_layout() {
        for (old, step, new) in [
            ("2024-02-28", 2, "2024-03-01"),
            ("31/12/1999", 1, "01/01/2000"),
            ("23 Nov 2024", 8, "01 Dec 2024"),
            (
                "2024-11-23T23:59:59.5+01:00",
                1,
                "2024-11-24T00:00:00.5+01:00",
            ),
            ("09:30", 1800, "10:00"),
        ] {
            let (layout, count) = Layout::all(old)[0];
            assert_eq!(layout.write(old, count + step).as_deref(), Some(new));
        }
        assert_eq!(Layout::all("1970-01-03")[0].1, 2);
        assert_eq!(Layout::all("01/02/2024").len(), 2);
        assert_eq!(Layout::all("1234567890123"), []);
    }
}
