//! What a driver asks of partitions that have fixed effects, and how one answers.
//!
//! The driver learns which groups meet, and each sweep gives it the weight of every such *cell*. It
//! then solves for the effects by itself, so a Newton step costs two calls however hard that is.

use std::borrow::Cow;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::message::{decode, encode};
use crate::backend::effects::{Census, Escape, Kept, Move, Point, Sweep, Swept};
use crate::backend::remote::Request;
use crate::data::Groups;
use crate::family::Loss;
use crate::fit::effects::{Arrangement, GroupedRows, HeldGroups, Labels};
use crate::solver::effects::Panels;
use crate::{Dataset, Error, Response, Result};

/// What a partition must have been told. It is too large to send with every call, so a call has
/// only its number, and a partition that has another one answers `None` until it is told.
#[derive(Clone, Serialize, Deserialize)]
pub struct Briefing {
    pub loss: Loss,
    pub labels: Labels,
    pub kept: Option<Kept>,
    pub arrangement: Option<Arrangement>,
}

#[derive(Serialize, Deserialize)]
pub struct EffectsCall<'c> {
    pub number: u64,
    pub briefing: Option<Cow<'c, Briefing>>,
    pub question: Question<'c>,
}

/// A call of [`GroupedRows`] or [`Panels`].
#[derive(Clone, Serialize, Deserialize)]
pub enum Question<'q> {
    Census(Vec<Escape>),
    Summary,
    /// Answered by the groups of each cell, for each effect.
    Cells,
    Sweep(Cow<'q, Point>, Sweep),
    Margins(Cow<'q, Move>),
    Swept(Swept<'q>, Request),
    Nesting,
    Tally(Cow<'q, Move>),
    /// Answered by an `Option<DeviceInfo>`.
    Upload,
    Search(Request),
}

/// A partition's rows, as a briefing has them.
pub struct Briefed {
    number: u64,
    rows: HeldGroups<'static>,
    /// The cell of each arranged row, and the groups of each cell.
    cells: Option<(Vec<u32>, Vec<Vec<u32>>)>,
}

impl Briefed {
    /// Answers an encoded [`EffectsCall`]. `known` is what earlier calls have left.
    pub fn answer(
        known: &mut Option<Box<Self>>,
        rows: (&Dataset<'static>, &Response<'static>),
        call: &[u8],
    ) -> Result<Vec<u8>> {
        let call: EffectsCall<'static> = decode(call)?;
        known.take_if(|known| known.number != call.number);
        if let (None, Some(briefing)) = (&known, call.briefing) {
            *known = Some(Box::new(Self::new(
                rows,
                call.number,
                briefing.into_owned(),
            )?));
        }
        match known {
            Some(briefed) => briefed.reply(call.question),
            None => encode(&None::<()>),
        }
    }

    fn new(
        (data, response): (&Dataset<'static>, &Response<'static>),
        number: u64,
        briefing: Briefing,
    ) -> Result<Self> {
        let own = data.features().groups();
        if !(own.iter().map(Groups::name)).eq(briefing.labels.iter().map(|(name, _)| name)) {
            return Err(Error::Data(
                "the partitions differ in their fixed effects".into(),
            ));
        }
        let shared = own
            .iter()
            .zip(&briefing.labels)
            .map(|(own, all)| own.among(&all.1));
        let data = data.clone().with_groups(shared);
        let mut rows = HeldGroups::new(data, response.clone(), briefing.loss)?;
        let mut cells = None;
        if let Some(kept) = briefing.kept {
            rows.keep(kept)?;
        }
        if let Some(arrangement) = briefing.arrangement {
            rows.arrange(arrangement)?;
            let codes = rows.cells()?.codes();
            cells = Some(distinct(&Vec::from_iter(codes.iter().map(|own| &own[..]))));
        }
        Ok(Self {
            number,
            rows,
            cells,
        })
    }

    fn reply(&self, question: Question<'_>) -> Result<Vec<u8>> {
        let (rows, cells) = (&self.rows, self.cells.as_ref());
        match question {
            Question::Census(escapes) => encode(&Some(merged(rows.census(&escapes)?))),
            Question::Summary => encode(&Some(rows.summary()?)),
            Question::Cells => encode(&cells.map(|(_, codes)| codes)),
            Question::Sweep(point, kind) => {
                let mut sums = rows.sweep(&point, kind)?;
                if let Some((of_rows, codes)) = cells {
                    let by_row = std::mem::replace(&mut sums.weights, vec![0.0; codes[0].len()]);
                    (of_rows.iter().zip(by_row))
                        .for_each(|(&cell, own)| sums.weights[cell as usize] += own);
                }
                encode(&Some(sums))
            }
            Question::Margins(step) => encode(&Some(rows.margins(&step)?)),
            Question::Swept(swept, request) => {
                let mut reply = None;
                rows.with_swept(&swept, &mut |backend| {
                    reply = Some(request.answer(backend, backend)?);
                    Ok(())
                })?;
                encode(&reply)
            }
            Question::Nesting => encode(&Some(rows.nesting()?)),
            Question::Tally(fitted) => encode(&Some(rows.tally(&fitted)?)),
            Question::Upload => encode(&Some(rows.on_device(&mut |_| Ok(()))?)),
            Question::Search(request) => encode(&Some(rows.search(&request)?)),
        }
    }
}

/// Numbers the distinct combinations in some lists of equal length. Returns each entry's number,
/// and the combinations as lists again.
fn distinct(lists: &[&[u32]]) -> (Vec<u32>, Vec<Vec<u32>>) {
    let key = |entry: usize| lists.iter().map(move |list| list[entry]);
    let mut order = Vec::from_iter(0..lists.first().map_or(0, |list| list.len()));
    order.par_sort_unstable_by(|&a, &b| key(a).cmp(key(b)));
    let (mut numbers, mut found) = (vec![0; order.len()], vec![Vec::new(); lists.len()]);
    for (number, alike) in (0..).zip(order.chunk_by(|&a, &b| key(a).eq(key(b)))) {
        (found.iter_mut().zip(key(alike[0]))).for_each(|(list, code)| list.push(code));
        alike.iter().for_each(|&entry| numbers[entry] = number);
    }
    (numbers, found)
}

/// One entry for all the rows that are alike.
fn merged(census: Census<'_>) -> Census<'static> {
    let used = Vec::from_iter((0..census.marks.len()).filter(|&row| census.marks[row] != 0));
    let pick = |codes: &Cow<'_, [u32]>| Vec::from_iter(used.iter().map(|&row| codes[row]));
    let lists = Vec::from_iter(census.codes.iter().map(pick));
    let (numbers, codes) = distinct(&Vec::from_iter(lists.iter().map(|own| &own[..])));
    let entries = codes.first().map_or(0, Vec::len);
    let (mut marks, mut rows) = (vec![0; entries], vec![0; entries]);
    for (&row, entry) in used.iter().zip(numbers.into_iter().map(|own| own as usize)) {
        rows[entry] += 1;
        marks[entry] |= census.marks[row] | (Census::SEVERAL * u8::from(rows[entry] > 1));
    }
    Census {
        codes: codes.into_iter().map(Cow::Owned).collect(),
        marks,
        rows,
        separated: census.separated,
    }
}
