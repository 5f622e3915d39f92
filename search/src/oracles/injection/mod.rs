//! Request text that reaches an SQL statement, a file's path or a host name as more than data.

use tapfuzz_infer::Api;

use super::Proof;
use crate::lab::{Lab, Trial};
use crate::{Fault, Step, Stop, Test};

pub(super) fn proof(_: Fault, _: &[Step]) -> Option<Proof> {
    None
}

#[derive(Default)]
pub(crate) struct Probed {}

impl Probed {
    pub fn allows(&self, _: &Api, _: &Test) -> bool {
        true
    }
}

pub(super) fn probe(_: &mut Lab, _: &Trial) -> Result<(), Stop> {
    Ok(())
}
