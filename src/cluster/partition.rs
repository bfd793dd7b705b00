//! A worker's side: some of the rows, and the answers about them.

use std::sync::Arc;

use super::message::{Call, Setting, decode, encode};
use crate::backend::cpu::CpuBackend;
use crate::backend::gpu::{DeviceRows, Forecast};
use crate::backend::{Backend, Problem, Resamples};
use crate::family::Loss;
use crate::fit::Summary;
use crate::{Dataset, DeviceInfo, Family, Response, Result, Warning};

/// Some of a fit's rows. There may be none, and they may all be of one class.
pub struct Partition {
    rows: Arc<Rows>,
    bound: Option<Bound>,
    /// Why the CPU has taken over from the GPU.
    failure: Option<Warning>,
}

struct Rows {
    data: Dataset<'static>,
    response: Response<'static>,
    loss: Loss,
}

struct Uploaded {
    rows: Arc<Rows>,
    setting: Setting,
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
        let loss = family.loss();
        let response = response.checked(loss, data.features().rows())?;
        let rows = Rows {
            data: data.metered(&Arc::default()),
            response,
            loss,
        };
        Ok(Self {
            rows: Arc::new(rows),
            bound: None,
            failure: None,
        })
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
        let (setting, request, bound) = match decode(call)? {
            Call::Summarise => {
                return encode(&Summary::of(&rows.data, &rows.response, rows.loss)?);
            }
            Call::Upload(setting) => {
                let bound = self.bind(&setting)?;
                return encode(&bound.map(|bound| &bound.borrow_owner().device));
            }
            Call::Search(setting, request) => {
                let bound = self.bind(&setting)?;
                (setting, request, bound)
            }
            Call::Exact(setting, request) => (setting, request, None),
            Call::Account => return encode(&(&*rows.data.features().meter, &self.failure)),
        };
        let exact = &CpuBackend::new(rows.problem(&setting));
        encode(&match bound {
            Some(bound) => bound.with_dependent(|_, search| request.answer(&**search, exact))?,
            None => request.answer(exact, exact)?,
        })
    }

    /// The GPU's backend, made now unless it is there already. `None` where the CPU serves.
    fn bind(&mut self, setting: &Setting) -> Result<Option<&Bound>> {
        self.bound
            .take_if(|bound| bound.borrow_owner().setting != *setting);
        let Rows { data, response, .. } = &*self.rows;
        // A worker opens its GPU once for all partitions and fits, so that time does not count.
        if self.bound.is_none()
            && self.failure.is_none()
            && response.used_rows().next().is_some()
            && let Some(gpu) = data.choose_gpu(&setting.demand, true)?
        {
            let forecast = Forecast {
                hessians: setting.demand.hessians > 0.0,
                ..Forecast::of(self.rows.loss, setting.outputs, response)
            };
            let upload = || data.upload(&gpu, &setting.storage);
            let uploaded = Uploaded {
                rows: self.rows.clone(),
                setting: setting.clone(),
                on_device: gpu.preparing(data.features(), &forecast, upload)?,
                device: gpu.info().clone(),
            };
            self.bound = Some(Bound::try_new(uploaded, |uploaded| {
                let problem = uploaded.rows.problem(&uploaded.setting);
                uploaded.on_device.bind(problem)
            })?);
        }
        Ok(self.bound.as_ref())
    }
}

impl Rows {
    fn problem<'a>(&'a self, setting: &'a Setting) -> Problem<'a> {
        Problem {
            features: self.data.features(),
            response: &self.response,
            targets: &[],
            resamples: Resamples::None,
            loss: self.loss,
            outputs: setting.outputs,
            frame: &setting.frame,
        }
    }
}
