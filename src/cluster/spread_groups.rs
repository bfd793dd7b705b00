//! The driver's view of rows with fixed effects that lie in partitions.

use std::borrow::Cow;
use std::cell::Cell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::de::DeserializeOwned;

use super::effects::{Briefing, EffectsCall, Question};
use super::message::{Call, Exchange, decode, encode, merged};
use crate::backend::effects::{
    Cells, Census, Escape, Kept, Move, Nesting, Point, Sweep, SweepSums, Swept,
};
use crate::backend::remote::{Remote, Reply, Request, wrong_reply};
use crate::backend::{Backend, ExactBackend, MarginRange, Precision};
use crate::design::label_order;
use crate::family::Loss;
use crate::fit::Summary;
use crate::fit::effects::{Arrangement, GroupedRows, Labels};
use crate::metrics::Tally;
use crate::solver::effects::Panels;
use crate::{DeviceInfo, Result};

pub struct SpreadGroups<'s> {
    exchange: &'s Exchange<'s>,
    briefing: Briefing,
    /// The briefing's number, once it has been sent.
    number: Cell<Option<u64>>,
    /// The partitions' cells, and the place of each in the partitions' answers.
    cells: Option<(Cells, Vec<usize>)>,
}

impl<'s> SpreadGroups<'s> {
    pub fn new(exchange: &'s Exchange<'s>, loss: Loss) -> Result<Self> {
        type Lists = Vec<(String, Vec<String>)>;
        let lists = merged(exchange, &Call::GroupLabels, |all: &mut Lists, more| {
            (all.iter_mut().zip(more)).for_each(|(all, more)| all.1.extend(more.1));
            Ok(())
        })?;
        let in_order = |(name, mut labels): (String, Vec<String>)| {
            labels.sort_by(|a, b| label_order(a, b));
            labels.dedup();
            (name, labels.into())
        };
        Ok(Self {
            exchange,
            briefing: Briefing {
                loss,
                labels: lists.into_iter().map(in_order).collect(),
                kept: None,
                arrangement: None,
            },
            number: Cell::new(None),
            cells: None,
        })
    }

    /// Every partition's answer. If one was lost and rebuilt, all are briefed and asked again.
    fn ask<T: DeserializeOwned>(&self, question: Question<'_>) -> Result<Vec<T>> {
        let send = |number: u64, is_briefed: bool| -> Result<Option<Vec<T>>> {
            let call = encode(&EffectsCall {
                number,
                briefing: (!is_briefed).then_some(Cow::Borrowed(&self.briefing)),
                question: question.clone(),
            })?;
            let answers = (self.exchange)(encode(&Call::Effects(call))?)?;
            answers
                .iter()
                .map(|answer| decode::<Option<T>>(answer))
                .collect()
        };
        if let Some(number) = self.number.get()
            && let Some(answers) = send(number, true)?
        {
            return Ok(answers);
        }
        let number = BuildHasherDefault::<DefaultHasher>::new().hash_one(encode(&self.briefing)?);
        self.number.set(Some(number));
        send(number, false)?.ok_or_else(wrong_reply)
    }

    fn sum<T: DeserializeOwned>(
        &self,
        question: Question<'_>,
        merge: impl Fn(&mut T, T),
    ) -> Result<T> {
        let all = self.ask(question)?.into_iter().reduce(|mut all, more| {
            merge(&mut all, more);
            all
        });
        all.ok_or_else(wrong_reply)
    }

    fn reply(&self, question: Question<'_>) -> Result<Reply> {
        let mut replies = self.ask::<Reply>(question)?.into_iter();
        let mut all = replies.next().ok_or_else(wrong_reply)?;
        replies.try_for_each(|more| all.merge(&more))?;
        Ok(all)
    }
}

impl Panels for SpreadGroups<'_> {
    fn cells(&self) -> Result<&Cells> {
        Ok(&self.cells.as_ref().ok_or_else(wrong_reply)?.0)
    }

    fn sweep(&self, point: &Point, kind: Sweep) -> Result<SweepSums> {
        let mut sums = self.sum(
            Question::Sweep(Cow::Borrowed(point), kind),
            SweepSums::merge,
        )?;
        let cells = self
            .cells
            .as_ref()
            .filter(|own| own.1.len() == sums.weights.len());
        let (_, order) = cells.ok_or_else(wrong_reply)?;
        sums.weights = order.iter().map(|&place| sums.weights[place]).collect();
        Ok(sums)
    }

    fn margins(&self, step: &Move) -> Result<MarginRange> {
        let merge = |all: &mut MarginRange, more| all.merge(&more);
        self.sum(Question::Margins(Cow::Borrowed(step)), merge)
    }

    fn with_swept(
        &self,
        swept: &Swept<'_>,
        task: &mut dyn FnMut(&dyn ExactBackend) -> Result<()>,
    ) -> Result<()> {
        task(&Remote {
            precision: Precision::Double,
            send: |request: Request| self.reply(Question::Swept(swept.clone(), request)),
        })
    }
}

impl GroupedRows for SpreadGroups<'_> {
    fn labels(&self) -> Labels {
        self.briefing.labels.clone()
    }

    fn census(&self, escapes: &[Escape]) -> Result<Census<'_>> {
        self.sum(Question::Census(escapes.to_vec()), Census::merge)
    }

    fn keep(&mut self, kept: Kept) -> Result<()> {
        (self.briefing.kept, self.briefing.arrangement) = (Some(kept), None);
        self.number.set(None);
        Ok(())
    }

    fn summary(&self) -> Result<Summary> {
        self.sum(Question::Summary, |all: &mut Summary, more| {
            all.merge(&more)
        })
    }

    fn arrange(&mut self, arrangement: Arrangement) -> Result<()> {
        let layout = arrangement.layout.clone();
        self.briefing.arrangement = Some(arrangement);
        self.number.set(None);
        let codes = self.sum(Question::Cells, |all: &mut Vec<Vec<u32>>, more| {
            all.iter_mut()
                .zip(more)
                .for_each(|(all, more)| all.extend(more));
        })?;
        let codes = Vec::from_iter(codes.iter().map(|own| &own[..]));
        self.cells = Some(Cells::sorted(&layout, &codes, 0..codes[0].len(), 0));
        Ok(())
    }

    fn on_device(
        &self,
        task: &mut dyn FnMut(&dyn Backend) -> Result<()>,
    ) -> Result<Option<DeviceInfo>> {
        let first = |first: &mut Option<DeviceInfo>, next| *first = first.take().or(next);
        let device = self.sum(Question::Upload, first)?;
        if device.is_some() {
            task(&Remote {
                precision: Precision::Single,
                send: |request: Request| self.reply(Question::Search(request)),
            })?;
        }
        Ok(device)
    }

    fn nesting(&self) -> Result<Nesting> {
        self.sum(Question::Nesting, Nesting::merge)
    }

    fn tally(&self, fitted: &Move) -> Result<Tally> {
        self.sum(Question::Tally(Cow::Borrowed(fitted)), Tally::merge)
    }
}
