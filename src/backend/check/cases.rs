//! The shapes that reach each variant of each kernel.

use crate::DeviceKind;
use crate::Family::{self, Linear, Logistic, Multinomial, Poisson};
use crate::backend::Precision;
use crate::backend::gpu::Gpu;
use crate::family::Loss;

/// A call of a backend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    /// With this many folds, or with none.
    Pass(usize),
    Hessian(Precision),
    /// The Hessian times a vector.
    Product(Precision),
    Predict,
    /// Steps on batches of this size, or on all the rows.
    Descent(Option<usize>),
    /// Predictions of rows that the device has made.
    Generate,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// The kernel that the case is about. It may need others too.
    pub kernel: &'static str,
    pub call: Call,
    /// The numbers of a row, or the words that it draws from.
    pub columns: usize,
    /// The words that a row draws.
    pub nonzeros: Option<usize>,
    /// The levels of each factor.
    pub factors: &'static [usize],
    pub loss: Loss,
    pub outputs: usize,
    /// With weights and offsets.
    pub weighted: bool,
    /// As on a device with no subgroups and the least of everything.
    pub portable: bool,
}

impl Case {
    fn new(kernel: &'static str, call: Call, columns: usize) -> Self {
        Self {
            kernel,
            call,
            columns,
            nonzeros: None,
            factors: &[],
            loss: Logistic.loss(),
            outputs: 1,
            weighted: false,
            portable: false,
        }
    }

    fn words(call: Call, columns: usize, nonzeros: usize) -> Self {
        Self {
            nonzeros: Some(nonzeros),
            ..Self::new("sparse_sums", call, columns)
        }
    }

    fn factors(call: Call, columns: usize, factors: &'static [usize]) -> Self {
        Self {
            factors,
            ..Self::new("sparse_sums", call, columns)
        }
    }

    pub fn is_sparse(&self) -> bool {
        self.nonzeros.is_some() || !self.factors.is_empty()
    }

    /// The cells that a row stores, if it draws no word twice.
    pub fn row_entries(&self) -> f64 {
        (self.nonzeros.unwrap_or(self.columns) + self.factors.len()) as f64
    }

    /// What must be read of a row with this many cells. Sparse rows have two copies, in which a word
    /// is an index and a value.
    pub fn row_bytes(&self, entries: f64) -> f64 {
        let copies = if self.is_sparse() { 2.0 } else { 1.0 };
        copies * entries * if self.nonzeros.is_some() { 8.0 } else { 4.0 }
    }

    fn weighted(mut self, loss: impl Into<Loss>) -> Self {
        (self.loss, self.weighted) = (loss.into(), true);
        self
    }

    fn classes(mut self, classes: usize) -> Self {
        (self.loss, self.outputs) = (Multinomial.loss(), classes);
        self
    }

    fn portable(mut self) -> Self {
        self.portable = true;
        self
    }

    pub fn shape(&self) -> String {
        let mut parts = vec![format!("{} columns", self.columns)];
        parts.retain(|_| self.columns > 0);
        parts.extend(self.nonzeros.map(|count| format!("{count} words a row")));
        parts.extend((!self.factors.is_empty()).then(|| format!("{} factors", self.factors.len())));
        match self.loss {
            loss if !loss.is_canonical() => parts.push(format!("{loss}, {} link", loss.link())),
            loss if loss.is_softmax() => parts.push(format!("{} classes", self.outputs)),
            loss if loss.is_binary() => {}
            other => parts.push(other.to_string()),
        }
        match self.call {
            Call::Pass(folds @ 1..) => parts.push(format!("{folds} folds")),
            Call::Descent(Some(size)) => parts.push(format!("batches of {size}")),
            Call::Product(Precision::Half) => parts.push("product on tensor cores".into()),
            Call::Product(_) => parts.push("product".into()),
            _ => {}
        }
        parts.extend(self.weighted.then(|| "weights".into()));
        parts.extend(self.portable.then(|| "portable".into()));
        parts.join(", ")
    }

    /// The multiply-adds that a row needs.
    pub fn multiplies(&self) -> f64 {
        let parameters = self.outputs as f64 * self.row_entries();
        match self.call {
            Call::Pass(folds) => 2.0 * parameters * folds.max(1) as f64,
            Call::Product(_) => 3.0 * parameters,
            Call::Descent(_) => 2.0 * parameters,
            Call::Predict | Call::Generate => parameters,
            // One triangle of each pair of outputs.
            Call::Hessian(_) => 0.25 * parameters * ((self.outputs + 1) * self.columns) as f64,
        }
    }
}

/// Enough of the losses that share one shader to reach each family's part of it, and each link's.
fn composed_losses() -> Vec<Loss> {
    let mut chosen: Vec<Loss> = Vec::new();
    for loss in Family::ALL.iter().flat_map(|family| family.losses()) {
        let part = |loss: &Loss| (loss.link(), loss.is_binary());
        let is_new = chosen.iter().all(|known| known.family() != loss.family())
            || chosen.iter().all(|known| part(known) != part(&loss));
        chosen.extend((is_new && !loss.is_canonical()).then_some(loss));
    }
    chosen
}

pub fn all(gpu: &Gpu) -> Vec<Case> {
    let (pass, usual) = (Call::Pass(0), [16, 128, 1024]);
    let product = Call::Product(Precision::Single);
    let is_software = gpu.info().kind == DeviceKind::Software;
    let widths = |kernel, call| usual.map(|columns| Case::new(kernel, call, columns));
    let mut all = Vec::from(widths("fused", pass));
    all.extend([
        Case::new("fused", pass, 3).weighted(Linear),
        Case::new("fused", pass, 200).weighted(Poisson).portable(),
        Case::new("fused", pass, 4000),
    ]);
    all.extend(widths("fused_many", Call::Pass(5)));
    all.extend([
        Case::new("fused_many", pass, 128).classes(3),
        Case::new("fused_many", pass, 128).classes(10),
        Case::new("fused_many", pass, 30).classes(14).portable(),
        Case::new("predict", Call::Predict, 128),
        Case::new("predict", Call::Predict, 1024)
            .classes(10)
            .portable(),
        Case::new("residual", product, 768).weighted(Poisson),
        Case::new("softmax", product, 768).classes(10),
        Case::new("totals", pass, 20).classes(100),
        Case::new("tiled_predict", pass, 768).classes(100),
        Case::new("tiled_predict", product, 70)
            .classes(30)
            .portable(),
        Case::new("tiled_gradient", pass, 768).classes(if is_software { 200 } else { 1000 }),
        Case::new("tiled_gradient", Call::Pass(64), 128),
        Case::new("gradient", pass, 10_000).weighted(Poisson),
        Case::new("gradient", Call::Pass(3), 5000),
        Case::new("reduce", pass, 64),
        Case::new("curvature", Call::Hessian(Precision::Single), 40).weighted(Poisson),
    ]);
    for loss in composed_losses() {
        all.push(Case::new("fused", pass, 24).weighted(loss));
        all.push(Case::new("residual", product, 24).weighted(loss));
    }
    if gpu.is_roomy() {
        all.insert(3, Case::new("fused", pass, 8000));
        all.insert(12, Case::new("fused_many", pass, 24).classes(40));
    }
    let has_tensor_cores = gpu.info().features.iter().any(|name| name == "tensor");
    let tensor = has_tensor_cores.then_some(("tensor_hessian", Precision::Half));
    for (kernel, precision) in [("hessian", Precision::Single)].into_iter().chain(tensor) {
        let call = Call::Hessian(precision);
        all.extend(widths(kernel, call));
        all.push(Case::new(kernel, call, 70).classes(3));
    }
    let half_product =
        Case::new("tiled_gradient", Call::Product(Precision::Half), 768).classes(100);
    all.extend(has_tensor_cores.then_some(half_product));
    all.push(
        Case::new("hessian", Call::Hessian(Precision::Single), 150)
            .weighted(Linear)
            .portable(),
    );
    all.extend(widths("descent_step", Call::Descent(None)));
    all.extend([
        Case::new("gather", Call::Descent(Some(1024)), 128),
        Case::new("small_batches", Call::Descent(Some(8)), 128),
        Case::new("small_batches", Call::Descent(Some(8)), 20).classes(3),
        Case::new("generate", Call::Generate, 128),
        Case::words(pass, 50_000, 80),
        Case::words(pass, 1_000_000, 300).weighted(Poisson),
        Case::words(product, 50_000, 80),
        Case::words(Call::Predict, 5000, 30).classes(5),
        Case::factors(pass, 0, &[7, 24, 50, 300, 2000, 10_000, 40_000]),
        Case::factors(Call::Pass(5), 6, &[3, 50, 1000]).weighted(Linear),
        Case::factors(Call::Hessian(Precision::Single), 2, &[10, 30]),
    ]);
    all
}
