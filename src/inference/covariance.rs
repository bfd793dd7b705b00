//! Standard errors, from fresh float64 sums at the final coefficients.

use ndarray::{Array1, Array2, Zip};

use super::ask;
use super::bread::{Bread, as_rows, in_own_units};
use super::estimates::{Bootstrap, Inference};
use super::finite::Finite;
use super::kind::Covariance;
use super::sandwich::{Sandwich, positive_root};
use super::subject::{Subject, no_std_errors};
use super::support::Support;
use super::verdict::{Mark, Verdict};
use crate::backend::Sample;
use crate::backend::inquiry::{RowTotals, Term, Terms};
use crate::backend::remote::reweighed;
use crate::base::settings::{BOOTSTRAP, WEIGHT_KIND};
use crate::base::wording::{count, quote};
use crate::family::Dispersion;
use crate::math::linalg;
use crate::{Result, Warning, WarningKind, WeightKind};

impl Subject<'_> {
    /// The estimates at `theta`, in the data's units. If there are none, a warning says why.
    /// A parameter whose verdict has a mark already gets none.
    pub fn estimate(
        &self,
        theta: &Array1<f64>,
        verdicts: &mut Array2<Option<Verdict>>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Inference>> {
        let (objective, space) = (&self.objective, self.objective.space);
        let totals = ask::totals(self.rows, Some(space.unpack(theta)))?;
        warnings.extend(about_fractions(&totals));
        let has_scale = objective.loss.facts().dispersion == Dispersion::Estimated;
        let freedom = totals.observations - (space.size() + self.absorbed.all) as f64;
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
            set_aside: 0.0,
            bootstrap: None,
        };
        let parameters = self.frame.in_own_units(&space.unpack(theta));
        let mut values = Zip::from(&*verdicts)
            .and(&parameters)
            .map_collect(|verdict, &value| {
                (verdict.as_ref()).and_then(|verdict| verdict.marks.is_empty().then_some(value))
            });
        if self.covariance == Covariance::Bootstrap {
            let clusters = (self.labels.clusters.iter())
                .map(|_| Ok(ask::keys(self.rows, [true, false])?.all.len()));
            if !self.count_clusters(clusters.collect::<Result<_>>()?, &mut inference, warnings) {
                return Ok(None);
            }
            let (counts, spread) = self.bootstrap(theta, &bread)?;
            warnings.extend(about_replicates(&counts));
            spread.report(counts, self.frame, &mut values, &mut inference, verdicts);
        } else {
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
            inference.test(&values);
        }
        Support::new(self, theta, &bread, totals.weight).judge(&inference, verdicts)?;
        Ok(Some(inference))
    }

    /// The same under separation, from the part of the fit that is finite, if that was found.
    pub fn estimate_finite(
        &self,
        finite: Option<&Finite>,
        verdicts: &mut Array2<Option<Verdict>>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Inference>> {
        let Some(finite) = finite else {
            return refuse(
                warnings,
                "the separated terms could not be told from the others",
            );
        };
        for ((_, j), verdict) in verdicts.indexed_iter_mut() {
            let unmarked = verdict
                .iter_mut()
                .filter(|verdict| verdict.marks.is_empty());
            unmarked.for_each(|verdict| {
                verdict
                    .marks
                    .extend(finite.touched[j].then_some(Mark::Separated))
            });
        }
        if verdicts
            .iter()
            .flatten()
            .all(|verdict| !verdict.marks.is_empty())
        {
            return Ok(None);
        }
        let all = ask::totals(self.rows, None)?.observations;
        let inference = reweighed(self.rows, &finite.how, |rest| {
            (self.narrowed(rest, &finite.space)).estimate(&finite.optimum, verdicts, warnings)
        })?;
        Ok(inference.map(|inference| Inference {
            set_aside: all - inference.observations,
            ..inference
        }))
    }

    /// Notes the number in each way, and says whether there are enough.
    fn count_clusters(
        &self,
        counts: Vec<usize>,
        inference: &mut Inference,
        warnings: &mut Vec<Warning>,
    ) -> bool {
        let names = self.labels.clusters.iter().map(|way| way.name.clone());
        inference.clusters = names.zip(counts).collect();
        match inference.clusters.iter().min_by_key(|way| way.1) {
            Some((name, ..=1)) => {
                warnings.push(no_std_errors(&format!(
                    "{} has only one cluster",
                    quote(name)
                )));
                return false;
            }
            Some((_, fewest)) if inference.degrees_of_freedom.is_some() => {
                inference.degrees_of_freedom = Some((fewest - 1) as f64);
            }
            _ => {}
        }
        true
    }

    /// The root that gives the whole leverage, from the one of the free parameters.
    fn with_absorbed(&self, mut root: Array2<f64>) -> Array2<f64> {
        if self.absorbed.leverage_column {
            let last = root.ncols() - 1;
            _ = root.push_row(Array1::from_shape_fn(last + 1, |j| f64::from(j == last)).view());
        }
        root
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
            parameters: (space.size() + self.absorbed.counted) as f64,
            root: self
                .covariance
                .leverage_power()
                .map(|_| self.with_absorbed(whitening())),
        };
        self.objective.sums.count(Sample::ALL);
        let filling = sandwich.fill(self.rows)?;
        if !self.count_clusters(filling.clusters, inference, warnings) {
            return Ok(None);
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
    warnings.push(no_std_errors(reason));
    Ok(None)
}

fn about_replicates(counts: &Bootstrap) -> Option<Warning> {
    let replicates = counts.replicates;
    let message = match counts.troubles() {
        Some(troubles) => format!(
            "of {replicates} replicates, some did not determine every coefficient ({troubles}); \
             each standard error and interval is from those that determined its own"
        ),
        None if replicates < 39 => format!(
            "the range of {replicates} replicates is less than a 95% interval; raise {BOOTSTRAP}"
        ),
        None => return None,
    };
    Some(Warning::new(WarningKind::ThinSupport, message))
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
