//! A backend's calls as messages, for rows that are on another thread or another machine.

use ndarray::{Array2, Axis, concatenate};
use serde::{Deserialize, Serialize};

use super::inquiry::{Finding, Inquiry, Reweighing};
use super::{
    Backend, ExactBackend, Extent, Gram, GramSums, LossSums, MarginRange, OnRows, Precision, Query,
    Sample, Subset,
};
use crate::family::Loss;
use crate::math::linalg;
use crate::{Error, Result};

/// A call of [`Backend`] or [`ExactBackend`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Losses(Vec<Query>, Sample),
    Gram(Gram, Query, Sample, Precision),
    HessianProduct(Query, Array2<f64>, Sample, Precision),
    TriangularFactor(Gram, Query),
    InterceptCurvature(Query, Sample, Extent, Precision),
    Products(Gram, Query, Sample, Array2<f64>),
    Margins(Query),
    Subset(Subset),
    Under(Loss, Box<Request>),
    Inquire(Inquiry),
    Reweighed(Reweighing, Box<Request>),
}

/// What the call returned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Losses(Vec<LossSums>),
    Gram(GramSums),
    TriangularFactor(Array2<f64>),
    Margins(MarginRange),
    Subset((LossSums, Array2<f64>)),
    Finding(Finding),
}

impl Request {
    /// Makes the call on `backend`, or on `exact` if only that has it.
    pub fn answer(&self, backend: &dyn Backend, exact: &dyn ExactBackend) -> Result<Reply> {
        Ok(match self {
            Self::Losses(queries, sample) => Reply::Losses(backend.losses(queries, *sample)?),
            Self::Gram(kind, query, sample, precision) => {
                Reply::Gram(backend.gram(*kind, query, *sample, *precision)?)
            }
            Self::HessianProduct(query, vector, sample, precision) => {
                Reply::Gram(backend.hessian_product(query, vector, *sample, *precision)?)
            }
            Self::TriangularFactor(kind, query) => {
                Reply::TriangularFactor(exact.triangular_factor(*kind, query)?)
            }
            Self::InterceptCurvature(query, sample, extent, precision) => {
                Reply::Gram(exact.intercept_curvature(query, *sample, *extent, *precision)?)
            }
            Self::Products(kind, query, sample, vectors) => {
                Reply::Gram(exact.products(*kind, query, *sample, vectors)?)
            }
            Self::Margins(direction) => Reply::Margins(exact.margins(direction)?),
            Self::Under(loss, request) => {
                request.answer(&*backend.under(*loss)?, &*exact.exactly_under(*loss)?)?
            }
            Self::Subset(subset) => Reply::Subset(exact.subset_sums(subset)?),
            Self::Inquire(inquiry) => Reply::Finding(exact.inquire(inquiry)?),
            Self::Reweighed(how, inner) => reweighed(exact, how, |rows| inner.answer(rows, rows))?,
        })
    }
}

impl Reply {
    /// Adds the reply that other rows gave to the same request.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        match (self, other) {
            (Self::Losses(all), Self::Losses(more)) => {
                all.iter_mut().zip(more).for_each(|(a, b)| a.merge(b));
            }
            (Self::Gram(all), Self::Gram(more)) => all.merge(more),
            (Self::TriangularFactor(all), Self::TriangularFactor(more)) => {
                let stacked = concatenate(Axis(0), &[all.view(), more.view()]);
                *all = linalg::triangular_factor(stacked.map_err(|_| wrong_reply())?.view());
            }
            (Self::Margins(all), Self::Margins(more)) => all.merge(more),
            (Self::Subset(all), Self::Subset(more)) => {
                all.0.merge(&more.0);
                all.1 += &more.1;
            }
            (Self::Finding(all), Self::Finding(more)) => {
                all.merge(more).then_some(()).ok_or_else(wrong_reply)?;
            }
            _ => return Err(wrong_reply()),
        }
        Ok(())
    }
}

/// [`ExactBackend::reweighed`], for work that has a result.
pub fn reweighed<T>(
    rows: &dyn ExactBackend,
    how: &Reweighing,
    mut work: impl FnMut(&dyn ExactBackend) -> Result<T>,
) -> Result<T> {
    let mut result = None;
    rows.reweighed(how, &mut |rows| {
        work(rows).map(|found| result = Some(found))
    })?;
    result.ok_or_else(wrong_reply)
}

pub fn wrong_reply() -> Error {
    Error::Data("a reply does not match its request; run one version of gradfit everywhere".into())
}

/// A backend that passes each call to `send`.
pub struct Remote<F> {
    /// The precision of the backend that answers.
    pub precision: Precision,
    pub send: F,
}

impl<F: Fn(Request) -> Result<Reply>> Remote<F> {
    fn sending_under(&self, loss: Loss) -> Box<dyn ExactBackend + '_> {
        let send: Box<dyn Fn(Request) -> Result<Reply>> =
            Box::new(move |request| (self.send)(Request::Under(loss, request.into())));
        let precision = self.precision;
        Box::new(Remote { precision, send })
    }

    fn gram_sums(&self, request: Request) -> Result<GramSums> {
        match (self.send)(request)? {
            Reply::Gram(sums) => Ok(sums),
            _ => Err(wrong_reply()),
        }
    }
}

impl<F: Fn(Request) -> Result<Reply>> Backend for Remote<F> {
    fn precision(&self) -> Precision {
        self.precision
    }

    fn under(&self, loss: Loss) -> Result<Box<dyn Backend + '_>> {
        Ok(self.sending_under(loss))
    }

    fn losses(&self, queries: &[Query], sample: Sample) -> Result<Vec<LossSums>> {
        match (self.send)(Request::Losses(queries.to_vec(), sample))? {
            Reply::Losses(sums) => Ok(sums),
            _ => Err(wrong_reply()),
        }
    }

    fn gram(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        precision: Precision,
    ) -> Result<GramSums> {
        self.gram_sums(Request::Gram(kind, query.clone(), sample, precision))
    }

    fn hessian_product(
        &self,
        query: &Query,
        vector: &Array2<f64>,
        sample: Sample,
        precision: Precision,
    ) -> Result<GramSums> {
        let (query, vector) = (query.clone(), vector.clone());
        self.gram_sums(Request::HessianProduct(query, vector, sample, precision))
    }
}

impl<F: Fn(Request) -> Result<Reply>> ExactBackend for Remote<F> {
    fn triangular_factor(&self, kind: Gram, query: &Query) -> Result<Array2<f64>> {
        match (self.send)(Request::TriangularFactor(kind, query.clone()))? {
            Reply::TriangularFactor(factor) => Ok(factor),
            _ => Err(wrong_reply()),
        }
    }

    fn products(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        vectors: &Array2<f64>,
    ) -> Result<GramSums> {
        let (query, vectors) = (query.clone(), vectors.clone());
        self.gram_sums(Request::Products(kind, query, sample, vectors))
    }

    fn intercept_curvature(
        &self,
        query: &Query,
        sample: Sample,
        extent: Extent,
        precision: Precision,
    ) -> Result<GramSums> {
        let query = query.clone();
        self.gram_sums(Request::InterceptCurvature(
            query, sample, extent, precision,
        ))
    }

    fn exactly_under(&self, loss: Loss) -> Result<Box<dyn ExactBackend + '_>> {
        Ok(self.sending_under(loss))
    }

    fn margins(&self, direction: &Query) -> Result<MarginRange> {
        match (self.send)(Request::Margins(direction.clone()))? {
            Reply::Margins(range) => Ok(range),
            _ => Err(wrong_reply()),
        }
    }

    fn reweighed(&self, how: &Reweighing, work: &mut OnRows<'_>) -> Result<()> {
        let send: &dyn Fn(Request) -> Result<Reply> =
            &|inner| (self.send)(Request::Reweighed(how.clone(), Box::new(inner)));
        let precision = self.precision;
        work(&Remote { precision, send })
    }

    fn inquire(&self, inquiry: &Inquiry) -> Result<Finding> {
        match (self.send)(Request::Inquire(inquiry.clone()))? {
            Reply::Finding(finding) => Ok(finding),
            _ => Err(wrong_reply()),
        }
    }

    fn subset_sums(&self, subset: &Subset) -> Result<(LossSums, Array2<f64>)> {
        match (self.send)(Request::Subset(subset.clone()))? {
            Reply::Subset(sums) => Ok(sums),
            _ => Err(wrong_reply()),
        }
    }
}
