//! Rows with fixed effects that this process holds.

use std::borrow::Cow;
use std::sync::OnceLock;

use ndarray::array;

use super::rows::{Arrangement, GroupedRows, Labels};
use crate::backend::cpu::CpuBackend;
use crate::backend::effects::{
    Cells, Census, Escape, Kept, Move, Nesting, Panel, Point, Sweep, SweepSums, Swept,
    with_indicators,
};
use crate::backend::remote::{Reply, Request};
use crate::backend::{Backend, ExactBackend, MarginRange, Problem, Resamples};
use crate::base::wording::quote;
use crate::data::{Features, Frame, Groups};
use crate::family::Loss;
use crate::fit::{Fit, FitOptions, Stopwatch, Summary};
use crate::metrics::Tally;
use crate::progress::Observer;
use crate::solver::effects::Panels;
use crate::{Dataset, DeviceInfo, Error, Response, Result};

/// The rows are copied once, as float64, and standard errors need them a second time.
const MOST_CELLS: usize = 1 << 31;

pub struct HeldGroups<'h> {
    data: Dataset<'h>,
    /// Rows that are not kept have weight 0 here, and their own in `given`.
    response: Response<'h>,
    given: Option<Cow<'h, [f64]>>,
    loss: Loss,
    arranged: Option<(Arrangement, Panel<'h>)>,
    indicators: OnceLock<(Dataset<'h>, Frame)>,
}

pub fn fit_held(
    options: &FitOptions,
    data: Dataset<'_>,
    response: Response<'_>,
    stopwatch: &mut Stopwatch,
    observer: &mut Observer<'_>,
) -> Result<Fit> {
    options.validate()?;
    let data = data.metered(&stopwatch.meter);
    let (names, rows) = (data.checked_names()?, data.features().rows());
    let response = response.checked(options.loss(), rows)?;
    let labels = &response.select(&[]);
    let data = Dataset::new(data.features().clone())
        .with_names(names.iter())
        .on(data.device.clone());
    let held = &mut HeldGroups::new(data, response, options.loss())?;
    let mut fit = super::rounds::fit(options, (names, labels), held, stopwatch, observer)?;
    stopwatch.stamp(&mut fit, rows);
    Ok(fit)
}

pub fn labels(features: &Features<'_>) -> Labels {
    let of_effect = |own: &Groups| (own.name().into(), own.labels().clone());
    features.groups().iter().map(of_effect).collect()
}

impl<'h> HeldGroups<'h> {
    /// `response` has been checked.
    pub fn new(data: Dataset<'h>, response: Response<'h>, loss: Loss) -> Result<Self> {
        let features = data.features();
        let (rows, columns) = (features.rows(), features.columns());
        if rows.saturating_mul(columns) > MOST_CELLS {
            return Err(Error::Limit(format!(
                "a fit with fixed effects copies its columns, and {rows} rows of {columns} are \
                 over the limit of {MOST_CELLS} cells; make any factor of many levels a fixed effect"
            )));
        }
        for own in features.groups() {
            own.check_rows(rows)?;
            let searched = if own.codes().contains(&Groups::NONE) {
                rows
            } else {
                0
            };
            let mut lacking = (0..searched).filter(|&row| own.codes()[row] == Groups::NONE);
            if let Some(row) = lacking.find(|&row| response.weight(row) > 0.0) {
                let (name, row) = (quote(own.name()), row + 1);
                return Err(Error::Data(format!("{name} has no group in row {row}")));
            }
        }
        Ok(Self {
            given: response.weights.clone(),
            data,
            response,
            loss,
            arranged: None,
            indicators: OnceLock::new(),
        })
    }

    /// Calls `task` with the response as it was given.
    fn with_given<T>(&self, task: impl FnOnce(&Response<'_>) -> T) -> T {
        let mut response = Response::from(&self.response);
        response.weights = self.given.as_deref().map(Into::into);
        task(&response)
    }

    fn arranged(&self) -> Result<&(Arrangement, Panel<'h>)> {
        let fault = || Error::Data("the rows of a fit with fixed effects are not ready".into());
        self.arranged.as_ref().ok_or_else(fault)
    }

    /// Calls `task` with the kept rows and a column for every level. A GPU keeps them between calls.
    fn with_indicators<T>(&self, task: impl FnOnce(&Dataset<'h>, Problem<'_>) -> T) -> Result<T> {
        let (Arrangement { frame, layout }, _) = self.arranged()?;
        let (data, frame) = self.indicators.get_or_init(|| {
            let (features, frame) = with_indicators(self.data.features(), frame, layout);
            (Dataset::new(features), frame)
        });
        let problem = Problem {
            features: data.features(),
            response: &self.response,
            targets: &[],
            resamples: Resamples::None,
            loss: self.loss,
            outputs: 1,
            frame,
        };
        Ok(task(data, problem))
    }

    /// A partition's part in a device's search. The CPU stands in where there is none.
    pub fn search(&self, request: &Request) -> Result<Reply> {
        self.with_indicators(|_, problem| {
            let (exact, mut reply) = (&CpuBackend::new(problem), None);
            self.on_device(&mut |backend| {
                reply = Some(request.answer(backend, exact)?);
                Ok(())
            })?;
            reply.map_or_else(|| request.answer(exact, exact), Ok)
        })?
    }
}

impl Panels for HeldGroups<'_> {
    fn cells(&self) -> Result<&Cells> {
        Ok(&self.arranged()?.1.cells)
    }

    fn sweep(&self, point: &Point, kind: Sweep) -> Result<SweepSums> {
        Ok(self.arranged()?.1.sweep(point, kind))
    }

    fn margins(&self, step: &Move) -> Result<MarginRange> {
        Ok(self.arranged()?.1.margins(step))
    }

    fn with_swept(
        &self,
        swept: &Swept<'_>,
        task: &mut dyn FnMut(&dyn ExactBackend) -> Result<()>,
    ) -> Result<()> {
        (self.arranged()?.1).with_swept(swept, |problem| task(&CpuBackend::new(problem)))
    }
}

impl GroupedRows for HeldGroups<'_> {
    fn labels(&self) -> Labels {
        labels(self.data.features())
    }

    fn census(&self, escapes: &[Escape]) -> Result<Census<'_>> {
        let features = self.data.features();
        Ok(self.with_given(|response| Census::take(features, response, self.loss, escapes)))
    }

    fn keep(&mut self, kept: Kept) -> Result<()> {
        let weights = self.with_given(|given| kept.weights(self.data.features(), given, self.loss));
        self.response.weights = weights.map(Into::into).or_else(|| self.given.clone());
        (self.arranged, self.indicators) = (None, OnceLock::new());
        Ok(())
    }

    fn summary(&self) -> Result<Summary> {
        Summary::of(&self.data, &self.response, self.loss)
    }

    fn arrange(&mut self, arrangement: Arrangement) -> Result<()> {
        let Arrangement { frame, layout } = &arrangement;
        let response = (&self.response, self.given.is_some());
        let panel = Panel::new(self.data.features(), response, (self.loss, frame), layout);
        self.arranged = Some((arrangement, panel));
        Ok(())
    }

    fn on_device(
        &self,
        task: &mut dyn FnMut(&dyn Backend) -> Result<()>,
    ) -> Result<Option<DeviceInfo>> {
        let has_rows = self.cells()?.count() > 0;
        let Some(gpu) = self.data.device.demanded()?.filter(|_| has_rows) else {
            return Ok(None);
        };
        self.with_indicators(|data, rows| task(&*data.upload(&gpu, rows.frame)?.bind(rows)?))??;
        Ok(Some(gpu.info().clone()))
    }

    fn nesting(&self) -> Result<Nesting> {
        Ok(Nesting::of(self.data.features(), &self.response))
    }

    fn tally(&self, fitted: &Move) -> Result<Tally> {
        let tally =
            |problem: Problem<'_>| Tally::of_fits(&problem, &array![[0.0, 1.0]], true).pop();
        Ok((self.arranged()?.1.with_predictors(fitted, tally)).unwrap_or_default())
    }
}
