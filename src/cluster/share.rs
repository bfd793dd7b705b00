//! A partition of a table, before the fit: it answers what a formula needs to learn.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::message::{decode, encode};
use crate::design::formula::{LocalSample, Recurrence, Sample, Window, parse_saved};
use crate::design::{Census, Design, Inputs, Loaded, Roles, Rows};
use crate::table::Source;
use crate::{Error, Family, Result};

/// The bits of a value that one round of the search for a rank settles.
pub const DIGIT_BITS: u32 = 16;

#[derive(Serialize, Deserialize)]
pub enum Question {
    /// Given the targets that the formula computes, if it does.
    Census(Vec<String>),
    /// About an expression of the inputs of a design, which is JSON, or else of the target's columns.
    About(Option<String>, String, Detail),
}

/// One for each method of a `Sample`.
#[derive(Serialize, Deserialize)]
pub enum Detail {
    Distinct(usize),
    Sums(Recurrence),
    /// Of the keys that have one of these starts, the count for each start with one more digit.
    Digits {
        window: Window,
        starts: Vec<u64>,
        known_bits: u32,
    },
}

/// Keys rise as their values do.
pub fn key_of(value: f64) -> u64 {
    if value < 0.0 {
        !value.to_bits()
    } else {
        value.to_bits() | 1 << 63
    }
}

pub fn value_of(key: u64) -> f64 {
    f64::from_bits(if key >> 63 == 0 { !key } else { key ^ 1 << 63 })
}

pub struct Share {
    loaded: Loaded,
    rows: Rows,
    /// Those of the design that was last asked about.
    inputs: Option<(Design, Inputs)>,
}

impl Share {
    pub fn load(source: Source, roles: &Roles, family: Option<Family>) -> Result<Self> {
        let loaded = Loaded::read(source, roles, family)?;
        Ok(Self {
            rows: Rows::complete(&loaded.table, &loaded.selection, roles)?,
            loaded,
            inputs: None,
        })
    }

    pub fn answer(&mut self, question: &[u8]) -> Result<Vec<u8>> {
        let (
            Loaded {
                table, selection, ..
            },
            rows,
        ) = (&self.loaded, &self.rows);
        let (design, text, detail) = match decode(question)? {
            Question::Census(targets) => {
                let computed = self.loaded.computed_targets(&targets, rows)?;
                let target = self.loaded.target(computed.as_ref());
                return encode(&Census::take(table, selection, target, rows));
            }
            Question::About(design, text, detail) => (design, text, detail),
        };
        let Some(json) = design else {
            let columns = &self.loaded.target_columns(rows);
            return reply(
                LocalSample {
                    columns,
                    fitted: &rows.live,
                    seen: &rows.live,
                },
                &text,
                detail,
            );
        };
        let design: Design = serde_json::from_str(&json).map_err(|e| Error::Data(e.to_string()))?;
        let (design, inputs) = match self.inputs.take().filter(|(known, _)| *known == design) {
            Some(known) => self.inputs.insert(known),
            None => {
                let own = &mut Rows::new(table, selection.weights)?;
                let (inputs, _) = design.read(table, design.inspect(table, own)?, own);
                self.inputs.insert((design, inputs))
            }
        };
        let columns = &design.columns(inputs);
        reply(
            LocalSample {
                columns,
                fitted: &rows.kept,
                seen: &rows.live,
            },
            &text,
            detail,
        )
    }
}

fn reply(sample: LocalSample<'_>, text: &str, detail: Detail) -> Result<Vec<u8>> {
    let value = &parse_saved(text)?;
    let answer = match detail {
        Detail::Distinct(most) => sample.distinct(value, most).map(|cells| encode(&cells)),
        Detail::Sums(recurrence) => sample.sums(value, &recurrence).map(|sums| encode(&sums)),
        Detail::Digits {
            window,
            starts,
            known_bits,
        } => sample.within(value, window).map(|cells| {
            let (starts, shift) = (
                HashSet::<u64>::from_iter(starts),
                64 - DIGIT_BITS - known_bits,
            );
            let mut counts = BTreeMap::<u64, usize>::new();
            for longer in cells.into_iter().map(|cell| key_of(cell) >> shift) {
                if starts.contains(&(longer >> DIGIT_BITS)) {
                    *counts.entry(longer).or_default() += 1;
                }
            }
            encode(&counts)
        }),
    };
    answer.map_err(|fault| fault.in_text(text))?
}
