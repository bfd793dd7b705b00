//! The driver's view of several targets that lie in partitions.

use ndarray::Array2;

use super::message::{Call, Exchange, TargetCall, encode, merged};
use crate::backend::Precision;
use crate::backend::cpu::TargetSums;
use crate::data::Frame;
use crate::fit::{Stopwatch, TargetMoments, TargetRows};
use crate::metrics::Tally;
use crate::progress::Observer;
use crate::{Fit, FitOptions, Result};

/// Makes an ordinary fit of the target of this name, through this exchange.
type FitOne<'f> = dyn Fn(&str, &FitOptions, &Exchange<'_>, &mut Observer<'_>) -> Result<Fit> + 'f;

pub struct SpreadTargets<'s> {
    pub names: &'s [String],
    pub exchange: &'s Exchange<'s>,
    pub fit_one: &'s FitOne<'s>,
}

impl TargetRows for SpreadTargets<'_> {
    fn names(&self) -> &[String] {
        self.names
    }

    fn moments(&self) -> Result<TargetMoments> {
        merged(
            self.exchange,
            &Call::Targets(TargetCall::Moments),
            |all: &mut TargetMoments, more| {
                all.merge(&more);
                Ok(())
            },
        )
    }

    fn sums(
        &self,
        frame: &Frame,
        scaling: &Frame,
        theta: Option<&Array2<f64>>,
        precision: Precision,
    ) -> Result<TargetSums> {
        let call = TargetCall::Sums(frame.clone(), scaling.clone(), theta.cloned(), precision);
        merged(
            self.exchange,
            &Call::Targets(call),
            |all: &mut TargetSums, more| {
                all.merge(&more);
                Ok(())
            },
        )
    }

    fn tallies(&self, frame: &Frame, theta: &Array2<f64>) -> Result<Vec<Tally>> {
        let call = TargetCall::Tallies(frame.clone(), theta.clone());
        merged(
            self.exchange,
            &Call::Targets(call),
            |all: &mut Vec<Tally>, more| {
                all.iter_mut().zip(more).for_each(|(a, b)| a.merge(b));
                Ok(())
            },
        )
    }

    fn fit_one(
        &self,
        target: usize,
        options: &FitOptions,
        _: &mut Stopwatch,
        observer: &mut Observer<'_>,
    ) -> Result<Fit> {
        let about_it =
            |call| (self.exchange)(encode(&Call::Targets(TargetCall::About(target, call)))?);
        (self.fit_one)(&self.names[target], options, &about_it, observer)
    }
}
