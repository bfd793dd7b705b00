//! Standard errors, from fresh float64 sums at the final coefficients.

use ndarray::{Array1, Array2, Zip};

use super::ask;
use super::bread::{Bread, as_rows, in_own_units};
use super::estimates::Inference;
use super::kind::Covariance;
use super::sandwich::{Sandwich, positive_root};
use crate::backend::inquiry::{RowTotals, Term, Terms};
use crate::backend::{ExactBackend, Sample};
use crate::base::settings::WEIGHT_KIND;
use crate::base::wording::{count, quote};
use crate::data::Frame;
use crate::family::Dispersion;
use crate::math::linalg;
use crate::solver::Objective;
use crate::{Response, Result, Warning, WarningKind, WeightKind};

/// A finished fit, and what is asked about it.
#[derive(Clone, Copy)]
pub struct Subject<'s> {
    /// In float64.
    pub objective: Objective<'s>,
    pub rows: &'s dyn ExactBackend,
    pub frame: &'s Frame,
    /// The response, or one like it with no rows.
    pub labels: &'s Response<'s>,
    pub covariance: Covariance,
}

impl Subject<'_> {
    /// The estimates at `theta`, in the data's units. If there are none, a warning says why.
    pub fn estimate(
        &self,
        theta: &Array1<f64>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Inference>> {
        let (objective, space) = (&self.objective, self.objective.space);
        let totals = ask::totals(self.rows, &space.unpack(theta))?;
        warnings.extend(about_fractions(&totals));
        let has_scale = objective.loss.facts().dispersion == Dispersion::Estimated;
        let freedom = totals.observations - space.size() as f64;
        if freedom <= 0.0 && (has_scale || self.covariance != Covariance::Classical) {
            let reason =
                "the rows, counted by any frequency weights, must outnumber the parameters";
            return refuse(warnings, reason);
        }
        let Some(bread) = Bread::measure(objective, self.rows, theta)? else {
            let reason = "the columns are too nearly collinear; centre them, or remove some";
            return refuse(warnings, reason);
        };
        let dispersion = has_scale.then(|| totals.pearson / freedom);
        let mut inference = Inference {
            covariance: self.covariance,
            degrees_of_freedom: has_scale.then_some(freedom),
            estimates: Array2::default((0, 0)),
            root: Array2::default((0, 0)),
            weight_kind: self.labels.weight_kind,
            observations: totals.observations,
            dispersion: dispersion
                .map(|dispersion| dispersion * self.frame.loss_unit(objective.loss)),
            clusters: Vec::new(),
            repaired: false,
        };
        let root = match self.covariance {
            Covariance::Classical => {
                &bread.root * (dispersion.unwrap_or(1.0) / totals.weight).sqrt()
            }
            _ => match self.sandwich(theta, &bread, &totals, &mut inference, warnings)? {
                Some(root) => root,
                None => return Ok(None),
            },
        };
        inference.root = in_own_units(self.frame, space, &root);
        let parameters = self.frame.in_own_units(&space.unpack(theta));
        let values = Zip::from(&space.penalty.free).and(&parameters);
        inference.test(&values.map_collect(|is_free, &value| is_free.then_some(value)));
        Ok(Some(inference))
    }

    /// The covariance's root, in the frame.
    fn sandwich(
        &self,
        theta: &Array1<f64>,
        bread: &Bread,
        totals: &RowTotals,
        inference: &mut Inference,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Array2<f64>>> {
        let (space, whitening) = (self.objective.space, || {
            as_rows(self.objective.space, &bread.root)
        });
        let terms = &Terms {
            theta: space.unpack(theta),
            kind: Term::Score,
            projection: (!bread.is_well_conditioned()).then(whitening),
            scale: totals.weight.recip(),
        };
        let sandwich = Sandwich {
            covariance: self.covariance,
            terms,
            ways: self.labels.clusters.len(),
            observations: totals.observations,
            parameters: space.size() as f64,
            root: self.covariance.leverage_power().map(|_| whitening()),
        };
        self.objective.sums.count(Sample::ALL);
        let filling = sandwich.fill(self.rows)?;
        let names = self.labels.clusters.iter().map(|way| way.name.clone());
        inference.clusters = names.zip(filling.clusters).collect();
        if let Some((name, fewest)) = inference.clusters.iter().min_by_key(|way| way.1) {
            if *fewest < 2 {
                return refuse(warnings, &format!("{} has only one cluster", quote(name)));
            }
            let freedom = inference.degrees_of_freedom.as_mut();
            freedom
                .into_iter()
                .for_each(|freedom| *freedom = (fewest - 1) as f64);
        }
        let whitened = match terms.projection {
            Some(_) => filling.matrix,
            None => {
                let half = linalg::product(&space.pack_matrix(filling.matrix), &bread.root);
                linalg::product(&half.reversed_axes(), &bread.root)
            }
        };
        let Some((root, repaired)) = positive_root(&whitened) else {
            return refuse(warnings, "the squares of the residuals overflow");
        };
        inference.repaired = repaired && inference.clusters.len() == 2;
        if inference.repaired {
            let message = "the two-way covariance gave some combination of the coefficients a \
                negative variance, which was raised to 0; that happens with few clusters, or \
                with indicators of the clusters among the columns";
            warnings.push(Warning::new(WarningKind::RepairedCovariance, message));
        }
        if filling.fitted_exactly > 0 {
            let message = format!(
                "{} leaves out {} of leverage 1: a row that alone decides a coefficient has no \
                 residual, so that coefficient's standard error is too small",
                self.covariance,
                count(filling.fitted_exactly, "row")
            );
            warnings.push(Warning::new(WarningKind::ThinSupport, message));
        }
        Ok(Some(linalg::product(&bread.root, &root)))
    }
}

fn refuse<T>(warnings: &mut Vec<Warning>, reason: &str) -> Result<Option<T>> {
    let message = format!("there are no standard errors: {reason}");
    warnings.push(Warning::new(WarningKind::NoStdErrors, message));
    Ok(None)
}

pub fn about_fractions(totals: &RowTotals) -> Option<Warning> {
    let message = format!(
        "the weights were taken to count rows, {:.0} in all, but one of them is {}; if they \
         come from a survey, the standard errors are wrong without {}, and if they are exposures \
         or inverse variances, without {}",
        totals.observations,
        totals.fractional_count?,
        WEIGHT_KIND.to(WeightKind::Sampling),
        WEIGHT_KIND.to(WeightKind::Precision)
    );
    Some(Warning::new(WarningKind::FractionalWeights, message))
}
