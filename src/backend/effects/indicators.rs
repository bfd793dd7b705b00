//! The rows with a column for every level, as a device searches them. Only the codes are stored.

use super::cells::Layout;
use crate::data::{DensePart, Factor, Features, Frame, Parts};

/// The features and then the levels, with a frame that leaves the levels as they are.
pub fn with_indicators<'f>(
    features: &Features<'f>,
    frame: &Frame,
    layout: &Layout,
) -> (Features<'f>, Frame) {
    let columns = features.columns();
    let width = columns + layout.levels();
    let mut parts = Parts::new(features.rows(), width);
    parts.dense = (columns > 0).then(|| DensePart {
        source: features.source.clone(),
        places: (0..columns).collect(),
    });
    for (own, places) in features.groups().iter().zip(&layout.places) {
        let places = columns + places.start..columns + places.end;
        parts = parts.with_factor(Factor::new(places, own.codes().to_vec()));
    }
    let mut frame = frame.clone();
    frame.center.resize(width, 0.0);
    frame.scale.resize(width, 1.0);
    (Features::from_source(parts).metered(&features.meter), frame)
}
