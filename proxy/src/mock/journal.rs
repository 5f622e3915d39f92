//! The latest requests, for tests that check what their app sent.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;

use super::miss::Miss;
use super::responder::{Incoming, Outcome};

/// However many requests it may hold, the journal stays below this size.
const MOST_BYTES: usize = 64 << 20;
const LONGEST_BODY: usize = 1 << 20;

#[derive(Clone)]
pub struct Record {
    pub time: Timestamp,
    pub incoming: Arc<Incoming>,
    pub outcome: Outcome,
    /// Absent where the mock sent none.
    pub status: Option<u16>,
    pub miss: Option<Box<Miss>>,
}

impl Record {
    fn bytes(&self) -> usize {
        let request = &self.incoming.request;
        let headers = request
            .headers
            .iter()
            .map(|(name, value)| name.len() + value.len());
        request.url.as_str().len() + headers.sum::<usize>() + request.body.bytes.len()
    }
}

#[derive(Default)]
pub struct Journal {
    pub records: VecDeque<Record>,
    /// How many records were forgotten to make room.
    pub dropped: u64,
    bytes: usize,
}

impl Journal {
    pub fn push(&mut self, mut record: Record, most_records: usize) {
        if record.incoming.request.body.bytes.len() > LONGEST_BODY {
            let body = &mut Arc::make_mut(&mut record.incoming).request.body;
            body.bytes = body.bytes[..LONGEST_BODY].to_vec().into();
            body.truncated = true;
        }
        self.bytes += record.bytes();
        self.records.push_back(record);
        while self.records.len() > most_records || self.bytes > MOST_BYTES {
            self.bytes -= self.records.pop_front().map_or(0, |oldest| oldest.bytes());
            self.dropped += 1;
        }
    }

    pub fn forget(&mut self, worker: &str) {
        self.records
            .retain(|record| record.incoming.worker != worker);
        self.bytes = self.records.iter().map(Record::bytes).sum();
    }
}
