//! What the driver sends, and how it is written.

use ndarray::Array2;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::backend::Precision;
use crate::backend::cost::Demand;
use crate::backend::remote::Request;
use crate::cv::Dealing;
use crate::data::Frame;
use crate::family::Loss;
use crate::{Error, Result};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Gives a call to every partition, and returns their answers, always in the same order.
pub type Exchange<'e> = dyn Fn(Vec<u8>) -> Result<Vec<Vec<u8>>> + 'e;

/// A question for every partition.
#[derive(Serialize, Deserialize)]
pub enum Call {
    /// Answered by a `Summary`.
    Summarise(Loss),
    /// Answered by a list of one: the partition's number, if it has one, and its count of rows.
    Number,
    /// Answered by the `Census` of the folds.
    Deal(Dealing),
    /// Upload the rows, if there is a GPU. Answered by an `Option<DeviceInfo>`.
    Upload(Setting),
    /// Answered by a `Reply`, from the GPU if there is one.
    Search(Setting, Request),
    /// Answered by a `Reply`, from the CPU.
    Exact(Setting, Request),
    /// Answered by a `Tally` for each fit in `thetas`, on one fold or else on all the rows.
    Tally {
        setting: Setting,
        fold: Option<usize>,
        thetas: Array2<f64>,
        ranked: bool,
    },
    Targets(TargetCall),
    /// Answered by the `Labels` of the fixed effects.
    GroupLabels,
    /// An encoded `EffectsCall`, so that the driver can write it from what it borrows.
    Effects(Vec<u8>),
    /// Answered by a `Meter`, and the warning of a GPU that failed.
    Account,
}

/// A call of `TargetRows`, for partitions that hold several targets.
#[derive(Serialize, Deserialize)]
pub enum TargetCall {
    Moments,
    Sums(Frame, Frame, Option<Array2<f64>>, Precision),
    Tallies(Frame, Array2<f64>),
    /// Any other call, as if this target were the only one.
    About(usize, Vec<u8>),
}

/// The part of the plan that a partition needs.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub loss: Loss,
    pub outputs: usize,
    /// The coordinates to sum in.
    pub frame: Frame,
    /// The coordinates that a GPU stores rows in.
    pub storage: Frame,
    pub demand: Demand,
    pub dealing: Option<Dealing>,
    /// For a bootstrap: by its number, where each partition's rows begin among them all.
    pub first_rows: Option<Vec<usize>>,
}

/// The format is binary because sums may be infinite or NaN, which JSON cannot carry.
pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(&(VERSION, message)).map_err(damaged)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let (version, message) = postcard::take_from_bytes::<&str>(bytes).map_err(damaged)?;
    if version != VERSION {
        return Err(Error::Data(format!(
            "the cluster mixes gradfit {version} and {VERSION}; install one version everywhere"
        )));
    }
    postcard::from_bytes(message).map_err(damaged)
}

fn damaged(cause: postcard::Error) -> Error {
    Error::Data(format!("a message within the cluster is damaged: {cause}"))
}

/// The answers to a call, merged in the partitions' order so that a rerun is bit-identical.
pub fn merged<T: DeserializeOwned>(
    exchange: &Exchange<'_>,
    call: &impl Serialize,
    merge: impl Fn(&mut T, T) -> Result<()>,
) -> Result<T> {
    let answers = exchange(encode(call)?)?;
    let mut answers = answers.iter().map(|answer| decode(answer));
    let no_rows = || Err(Error::Data("there are no partitions to fit".into()));
    let mut all = answers.next().unwrap_or_else(no_rows)?;
    answers.try_for_each(|answer| merge(&mut all, answer?))?;
    Ok(all)
}
