//! A worker's side: some of the rows, and the answers about them.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::effects::Briefed;
use super::message::{Call, Setting, TargetCall, decode, encode};
use crate::backend::cpu::CpuBackend;
use crate::backend::gpu::{DeviceRows, Forecast};
use crate::backend::remote::Request;
use crate::backend::{Backend, Draws, Precision, Problem, Resamples};
use crate::cv::{Dealing, GivenSplits, Splits};
use crate::family::Loss;
use crate::fit::effects::labels;
use crate::fit::{HeldTargets, Summary, TargetRows};
use crate::metrics::Tally;
use crate::{Dataset, DeviceInfo, Error, Family, Response, Result, Targets, Warning};

/// Some of a fit's rows. There may be none, and they may all be of one class.
pub struct Partition {
    rows: Arc<Rows>,
    /// Its place among the partitions.
    number: Option<usize>,
    several: Option<Box<Several>>,
    briefed: Option<Box<Briefed>>,
    given_splits: Option<GivenSplits>,
    splits: Option<(Dealing, Arc<Splits>)>,
    bound: Option<Bound>,
    /// Why the CPU has taken over from the GPU.
    failure: Option<Warning>,
}

struct Several {
    rows: HeldTargets<'static, 'static>,
    /// The target that was last asked about by itself, as a partition of the same rows.
    alone: Option<(usize, Partition)>,
}

struct Rows {
    data: Dataset<'static>,
    response: Response<'static>,
    loss: Loss,
}

struct Uploaded {
    rows: Arc<Rows>,
    setting: Setting,
    splits: Option<Arc<Splits>>,
    on_device: Arc<DeviceRows<'static>>,
    device: DeviceInfo,
}

type Search<'a> = Box<dyn Backend + Send + 'a>;

self_cell::self_cell!(
    /// Binding uploads the response, so the bound backend is kept from call to call.
    struct Bound {
        owner: Uploaded,
        #[not_covariant]
        dependent: Search,
    }
);

impl Partition {
    /// For a family with classes, `response` declares those of the whole fit.
    pub fn new(
        data: Dataset<'static>,
        response: Response<'static>,
        family: Family,
    ) -> Result<Self> {
        // The fit's own power may allow fewer targets than this one, so its summary checks again.
        Self::metered(data.metered(&Arc::default()), response, family.loosest())
    }

    /// For a linear fit of several targets.
    pub fn of_targets(data: Dataset<'static>, targets: Targets<'static>) -> Result<Self> {
        targets.check_shape(data.features().rows())?;
        let mut first = Self::new(data, targets.response(0).into_owned(), Family::Linear)?;
        let rows = HeldTargets::new(first.rows.data.clone(), targets);
        first.several = Some(Box::new(Several { rows, alone: None }));
        Ok(first)
    }

    fn metered(data: Dataset<'static>, response: Response<'static>, loss: Loss) -> Result<Self> {
        let response = response.checked(loss, data.features().rows())?;
        let rows = Rows {
            data,
            response,
            loss,
        };
        Ok(Self {
            rows: Arc::new(rows),
            number: None,
            several: None,
            briefed: None,
            given_splits: None,
            splits: None,
            bound: None,
            failure: None,
        })
    }

    /// With splits that take the place of dealt folds.
    pub fn with_splits(self, given_splits: Option<GivenSplits>) -> Self {
        Self {
            given_splits,
            ..self
        }
    }

    /// With its place among the partitions, from 0, which a bootstrap needs.
    pub fn numbered(mut self, number: usize) -> Self {
        self.number = Some(number);
        self
    }

    /// Answers one of the driver's calls.
    pub fn answer(&mut self, call: &[u8]) -> Result<Vec<u8>> {
        self.try_answer(call).or_else(|error| {
            let failure = self.rows.data.device.excuse(error)?;
            (self.bound, self.failure) = (None, Some(failure));
            self.rows.data.forget_upload();
            self.try_answer(call)
        })
    }

    fn try_answer(&mut self, call: &[u8]) -> Result<Vec<u8>> {
        let rows = &self.rows.clone();
        match decode(call)? {
            Call::Summarise(loss) => {
                if loss.least_target() != rows.loss.least_target() {
                    Response::from(&rows.response).checked(loss, rows.data.features().rows())?;
                }
                encode(&Summary::of(&rows.data, &rows.response, loss)?)
            }
            Call::Number => encode(&vec![(self.number, rows.data.features().rows())]),
            Call::Deal(dealing) => encode(&self.deal(dealing)?.census(&rows.response)),
            Call::Upload(setting) => encode(
                &self
                    .bind(&setting)?
                    .map(|bound| &bound.borrow_owner().device),
            ),
            Call::Search(setting, request) => self.sum(&setting, &request, true),
            Call::Exact(setting, request) => self.sum(&setting, &request, false),
            Call::Tally {
                setting,
                fold,
                thetas,
                ranked,
            } => {
                let all = &rows.problem(&setting, None, self.number);
                encode(&match setting.dealing.zip(fold) {
                    Some((dealing, fold)) => self.deal(dealing)?.tally(all, fold, &thetas, ranked),
                    None => Tally::of_fits(all, &thetas, ranked),
                })
            }
            Call::Targets(call) => self.about_targets(call),
            Call::GroupLabels => encode(&labels(rows.data.features())),
            Call::Effects(call) => {
                Briefed::answer(&mut self.briefed, (&rows.data, &rows.response), &call)
            }
            Call::Account => encode(&(&*rows.data.features().meter, &self.failure)),
        }
    }

    fn about_targets(&mut self, call: TargetCall) -> Result<Vec<u8>> {
        let unlike = || Error::Data("the partitions differ in their targets".into());
        let Several { rows, alone } = self.several.as_deref_mut().ok_or_else(unlike)?;
        match call {
            TargetCall::Moments => encode(&rows.moments()?),
            TargetCall::Sums(frame, scaling, theta, precision) => {
                let bound = self
                    .bound
                    .as_ref()
                    .filter(|_| precision < Precision::Double);
                let device = bound.map(|bound| &*bound.borrow_owner().on_device);
                encode(&rows.sums_by(device, (&frame, &scaling), theta.as_ref())?)
            }
            TargetCall::Tallies(frame, theta) => encode(&rows.tallies(&frame, &theta)?),
            TargetCall::About(target, _) if target >= rows.names().len() => Err(unlike()),
            TargetCall::About(target, call) => {
                let partition = match alone.take().filter(|(known, _)| *known == target) {
                    Some((_, known)) => known,
                    None => {
                        let response = rows.targets.response(target).into_owned();
                        Self::metered(self.rows.data.clone(), response, self.rows.loss)?
                    }
                };
                alone.insert((target, partition)).1.answer(&call)
            }
        }
    }

    fn sum(&mut self, setting: &Setting, request: &Request, on_gpu: bool) -> Result<Vec<u8>> {
        let (rows, splits) = (
            self.rows.clone(),
            setting.dealing.map(|how| self.deal(how)).transpose()?,
        );
        let exact = &CpuBackend::new(rows.problem(setting, splits.as_deref(), self.number));
        encode(&match if on_gpu { self.bind(setting)? } else { None } {
            Some(bound) => bound.with_dependent(|_, search| request.answer(&**search, exact))?,
            None => request.answer(exact, exact)?,
        })
    }

    /// The folds, dealt now unless they are there already.
    fn deal(&mut self, dealing: Dealing) -> Result<Arc<Splits>> {
        if let Some((_, splits)) = self.splits.as_ref().filter(|known| known.0 == dealing) {
            return Ok(splits.clone());
        }
        // Partitions begin with different folds, so that their odd rows do not pile up in one.
        let row = self.rows.data.features().row(0).unwrap_or_default();
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let first = hasher.hash_one(bytemuck::cast_slice::<_, u8>(&row)) as usize % dealing.folds;
        let splits = match &self.given_splits {
            Some(given) => Splits::given(&self.rows.response, given, dealing.folds)?,
            None => Splits::dealt(&self.rows.response, dealing, first)?,
        };
        Ok(self.splits.insert((dealing, splits.into())).1.clone())
    }

    /// The GPU's backend, made now unless it is there already. `None` where the CPU serves.
    fn bind(&mut self, setting: &Setting) -> Result<Option<&Bound>> {
        self.bound
            .take_if(|bound| bound.borrow_owner().setting != *setting);
        let splits = setting.dealing.map(|how| self.deal(how)).transpose()?;
        let Rows { data, response, .. } = &*self.rows;
        // A worker opens its GPU once for all partitions and fits, so that time does not count.
        if self.bound.is_none()
            && self.failure.is_none()
            && response.used_rows().next().is_some()
            && let Some(gpu) = data.choose_gpu(&setting.demand, true)?
        {
            let forecast = Forecast {
                has_folds: splits.is_some() || setting.first_rows.is_some(),
                hessians: setting.demand.hessians > 0.0,
                ..Forecast::of(setting.loss, setting.outputs, response)
            };
            let upload = || data.upload(&gpu, &setting.storage);
            let uploaded = Uploaded {
                rows: self.rows.clone(),
                setting: setting.clone(),
                splits,
                on_device: gpu.preparing(data.features(), &forecast, upload)?,
                device: gpu.info().clone(),
            };
            self.bound = Some(Bound::try_new(uploaded, |uploaded| {
                let problem = uploaded.rows.problem(
                    &uploaded.setting,
                    uploaded.splits.as_deref(),
                    self.number,
                );
                uploaded.on_device.bind(problem)
            })?);
        }
        Ok(self.bound.as_ref())
    }
}

impl Rows {
    fn problem<'a>(
        &'a self,
        setting: &'a Setting,
        splits: Option<&'a Splits>,
        number: Option<usize>,
    ) -> Problem<'a> {
        let first_row = (setting.first_rows.as_ref()).and_then(|firsts| firsts.get(number?));
        let draws = first_row.map(|&first| Resamples::Drawn(Draws::new(&self.response, first)));
        Problem {
            features: self.data.features(),
            response: &self.response,
            targets: &[],
            resamples: splits
                .map(Splits::resamples)
                .or(draws)
                .unwrap_or(Resamples::None),
            loss: setting.loss,
            outputs: setting.outputs,
            frame: &setting.frame,
        }
    }
}
