//! Leaves out of a message its zeros, and what the last long call had in the same place.
//!
//! Every call repeats the frames, and a product the parameters too. At a million columns that is
//! five times what changes.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use super::message::{Exchange, decode, encode};
use crate::{Error, Result};

/// The bytes that are compared at a time.
const BLOCK: usize = 32;
/// A shorter call is not worth remembering.
const LONG: usize = 1 << 12;

/// Comes before the bytes that are given.
#[derive(Serialize, Deserialize)]
struct Outline {
    /// The number of the call that this one repeats, or 0.
    repeats: u64,
    /// Its own, or 0 if it is not to be remembered.
    number: u64,
    runs: Vec<(Run, usize)>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Run {
    Given,
    Repeated,
    Zeros,
}

/// The last long call, which both ends keep.
#[derive(Default)]
pub struct Memory {
    number: u64,
    bytes: Vec<u8>,
}

impl Memory {
    /// A partition's end.
    pub fn relay(
        &mut self,
        abridged: &[u8],
        answer: impl FnOnce(&[u8]) -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        match self.restore(abridged)? {
            Some(call) => Self::default().abridge(&answer(&call)?, 0),
            None => Ok(Vec::new()),
        }
    }

    fn abridge(&self, message: &[u8], number: u64) -> Result<Vec<u8>> {
        let (mut runs, mut given) = (Vec::<(Run, usize)>::new(), Vec::new());
        let mut earlier = self.bytes.chunks(BLOCK);
        for block in message.chunks(BLOCK) {
            let run = match earlier.next() {
                Some(earlier) if earlier == block => Run::Repeated,
                _ if block == [0; BLOCK] => Run::Zeros,
                _ => {
                    given.extend_from_slice(block);
                    Run::Given
                }
            };
            match runs.last_mut() {
                Some((last, length)) if *last == run => *length += block.len(),
                _ => runs.push((run, block.len())),
            }
        }
        let is_repeating = runs.iter().any(|run| run.0 == Run::Repeated);
        let repeats = if is_repeating { self.number } else { 0 };
        Ok([
            encode(&Outline {
                repeats,
                number,
                runs,
            })?,
            given,
        ]
        .concat())
    }

    /// The whole message, or `None` if it repeats a call that is not the one remembered.
    fn restore(&mut self, abridged: &[u8]) -> Result<Option<Vec<u8>>> {
        let outline: Outline = decode(abridged)?;
        if outline.repeats != 0 && outline.repeats != self.number {
            return Ok(None);
        }
        let message = (self.fill(&outline.runs, abridged))
            .ok_or_else(|| Error::Data("a message within the cluster is damaged".into()))?;
        if outline.number != 0 {
            self.number = outline.number;
            self.bytes.clone_from(&message);
        }
        Ok(Some(message))
    }

    fn fill(&self, runs: &[(Run, usize)], abridged: &[u8]) -> Option<Vec<u8>> {
        let mut lengths = runs.iter().filter(|run| run.0 == Run::Given);
        let start = lengths.try_fold(abridged.len(), |start, run| start.checked_sub(run.1))?;
        let (mut message, mut given) = (Vec::new(), &abridged[start..]);
        for &(run, length) in runs {
            message.try_reserve(length).ok()?;
            let place = message.len()..message.len() + length;
            match run {
                Run::Given => message.extend_from_slice(given.split_off(..length)?),
                Run::Repeated => message.extend_from_slice(self.bytes.get(place)?),
                Run::Zeros => message.resize(place.end, 0),
            }
        }
        Some(message)
    }
}

/// The driver's end. A partition that has forgotten the last call, as after the death of its worker,
/// answers with no bytes, and all are then told the call in full.
pub fn abridging<'e>(exchange: &'e Exchange<'e>) -> impl Fn(Vec<u8>) -> Result<Vec<Vec<u8>>> + 'e {
    let memory = RefCell::new(Memory::default());
    move |call| {
        let (mut memory, fresh) = (memory.borrow_mut(), &mut Memory::default());
        let is_long = call.len() >= LONG;
        let number = if is_long { memory.number + 1 } else { 0 };
        let mut answers = exchange(memory.abridge(&call, number)?)?;
        if answers.iter().any(Vec::is_empty) {
            answers = exchange(fresh.abridge(&call, number)?)?;
        }
        if is_long {
            (memory.number, memory.bytes) = (number, call);
        }
        let restore = |answer: Vec<u8>| Ok(fresh.restore(&answer)?.unwrap_or_default());
        answers.into_iter().map(restore).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_arrive_whole_though_a_partition_forgets_and_little_is_sent() {
        let (memory, sizes) = (RefCell::new(Memory::default()), RefCell::new(Vec::new()));
        let echo = |call: Vec<u8>| {
            sizes.borrow_mut().push(call.len() / 1000);
            Ok(vec![
                memory.borrow_mut().relay(&call, |call| Ok(call.to_vec()))?,
            ])
        };
        let (send, mut call) = (
            abridging(&echo),
            Vec::from_iter((0..10_001).map(|i| i as u8)),
        );
        call[2000..7000].fill(0);
        for forgets in [false, false, true] {
            if forgets {
                memory.take();
            }
            call[9000] += 1;
            assert_eq!(send(call.clone()).unwrap(), [call.clone()]);
            assert_eq!(send(vec![7]).unwrap(), [[7]]);
        }
        assert_eq!(*sizes.borrow(), [5, 0, 0, 0, 0, 5, 0]);
    }
}
