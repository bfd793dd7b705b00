//! Learning the constants of an expression, such as `mean(age)`, so that new rows get the same.

use super::arguments::{bind, required};
use super::evaluate::{number, numbers, require_numbers, switch, whole};
use super::fault::{Checked, Fault, suggestion};
use super::polynomial::Recurrence;
use super::sample::{Sample, Window};
use super::series::Kind;
use super::syntax::{Argument, Expr, Node};
use crate::base::limits;
use crate::base::wording::{quote, quote_all};
use crate::{Error, Result};

pub const EVERYWHERE: Window = [f64::MIN, f64::MAX];

/// An expression of numbers, and the rows to learn about it from.
#[derive(Clone, Copy)]
pub struct Quantity<'a> {
    value: &'a Expr,
    sample: &'a dyn Sample,
}

impl<'a> Quantity<'a> {
    pub fn new(value: &'a Expr, sample: &'a dyn Sample) -> Checked<Self> {
        require_numbers(value, &sample.kind(value)?)?;
        Ok(Self { value, sample })
    }

    pub fn fault(self, message: &str) -> Fault {
        Fault::of_kind(Error::Data, &self.value.span, message)
    }

    /// Its orthonormal polynomials, which start with its count, mean and spread.
    pub fn recurrence(self, degree: usize) -> Checked<Recurrence> {
        let mut known = Recurrence::default();
        for _ in 0..=degree {
            let sums = self.sample.sums(self.value, &known)?;
            if known.norms.is_empty() && sums.square == 0.0 {
                return Err(self.fault("this has no value in any row"));
            }
            let first = known.centers.first().copied().unwrap_or(0.0);
            known.centers.push(first + sums.moment / sums.square);
            known.norms.push(sums.square.sqrt());
        }
        known.centers.pop();
        Ok(known)
    }

    /// The count, the mean, and the sum of squares about the mean.
    fn moments(self) -> Checked<[f64; 3]> {
        let Recurrence { centers, norms } = self.recurrence(1)?;
        let count = norms[0].powi(2).round();
        Ok([count, centers[0], norms[1].powi(2) * count])
    }

    /// Of its values within `window`, interpolated linearly.
    pub fn quantiles(self, shares: &[f64], window: Window) -> Checked<Vec<f64>> {
        let mut places = Vec::new();
        let ends = self.sample.ranked(self.value, window, &mut |count| {
            places = Vec::from_iter(shares.iter().map(|share| share * (count - 1) as f64));
            let neighbours = |place: &f64| [place.floor() as usize, place.ceil() as usize];
            places.iter().flat_map(neighbours).collect()
        })?;
        if ends.len() != 2 * shares.len() {
            return Err(self.fault("this has no value in any row"));
        }
        let between = |(ends, place): (&[f64], &f64)| ends[0] + (ends[1] - ends[0]) * place.fract();
        Ok(ends.chunks(2).zip(&places).map(between).collect())
    }

    pub fn range(self) -> Checked<Window> {
        let ends = self.quantiles(&[0.0, 1.0], EVERYWHERE)?;
        Ok([ends[0], ends[1]])
    }
}

/// These parts of the formula `text`, as a recipe holds them.
pub fn settle_all(parts: &[Expr], text: &str, sample: &dyn Sample) -> Result<Vec<String>> {
    let settled = parts.iter().map(|part| {
        let part = settle(part, sample)?;
        sample.kind(&part).map(|_| part.to_string())
    });
    settled
        .collect::<Checked<_>>()
        .map_err(|fault| fault.in_text(text))
}

/// With numbers in place of all that depends on the rows as a whole.
pub fn settle(expr: &Expr, sample: &dyn Sample) -> Checked<Expr> {
    let mut settled = expr.clone();
    settled.rewrite(&mut |part| {
        if let Some(node) = learn(part, sample)? {
            part.node = node;
        }
        Ok(())
    })?;
    Ok(settled)
}

fn learn(part: &Expr, sample: &dyn Sample) -> Checked<Option<Node>> {
    let function = match &part.node {
        // New rows may have a column of such a name.
        Node::Constant("T") => return Ok(Some(Node::Constant("TRUE"))),
        Node::Constant("F") => return Ok(Some(Node::Constant("FALSE"))),
        Node::Constant("pi") => return Ok(Some(Node::Number(std::f64::consts::PI))),
        Node::Chain(left, rest) if matches!(rest[..], [("==" | "!=", _)]) => {
            return check_label(left, &rest[0].1, sample).map(|()| None);
        }
        Node::Call(function, _) => function.as_str(),
        _ => return Ok(None),
    };
    let learnt = match function {
        "scale" => return scale(part, sample).map(Some),
        "cut" => return equal_bins(part, sample),
        "quantile" => {
            let (x, [shares, _]) = bind(part, "x", ["probs", "na.rm"])?;
            let place = required(part, shares, "probs")?;
            let shares = numbers(place)?;
            if !shares.iter().all(|share| (0.0..=1.0).contains(share)) {
                return Err(place.fault("shares from 0 to 1 belong here"));
            }
            Quantity::new(x, sample)?.quantiles(&shares, EVERYWHERE)?
        }
        "mean" | "sd" | "var" | "min" | "median" | "max" | "range" => {
            let (x, [removes_gaps]) = bind(part, "x", ["na.rm"])?;
            if removes_gaps.is_some_and(|given| !matches!(given.node, Node::Constant("TRUE"))) {
                let fault = "takes one column, and passes over its gaps; pmin() and pmax() compare";
                return Err(part.fault(format!("{function}() {fault}")));
            }
            let x = Quantity::new(x, sample)?;
            let variance = || {
                x.moments()
                    .map(|[count, _, squares]| squares / (count - 1.0))
            };
            match function {
                "mean" => vec![x.moments()?[1]],
                "var" => vec![variance()?],
                "sd" => vec![variance()?.sqrt()],
                "min" => x.quantiles(&[0.0], EVERYWHERE)?,
                "median" => x.quantiles(&[0.5], EVERYWHERE)?,
                "max" => x.quantiles(&[1.0], EVERYWHERE)?,
                _ => x.range()?.to_vec(),
            }
        }
        _ => return Ok(None),
    };
    list(part, &learnt).map(Some)
}

/// A comparison with a label that no row has is a slip, and would silently be constant.
fn check_label(value: &Expr, other: &Expr, sample: &dyn Sample) -> Checked<()> {
    let Node::Text(label) = &other.node else {
        return Ok(());
    };
    match sample.kind(value)? {
        Kind::Labels(labels) if !labels.is_empty() && !labels.contains(label) => {
            let advice = suggestion(label, labels.iter().map(String::as_str));
            let advice = advice.unwrap_or_else(|| format!(", only {}", quote_all(&labels)));
            let fault = format!("no row has the label {}{advice}", quote(label));
            Err(Fault::of_kind(Error::Data, &other.span, fault))
        }
        _ => Ok(()),
    }
}

fn list(place: &Expr, numbers: &[f64]) -> Checked<Node> {
    let item = |&number: &f64| unnamed(place.with(Node::Number(number)));
    match numbers {
        _ if !numbers.iter().all(|number| number.is_finite()) => Err(Fault::of_kind(
            Error::Data,
            &place.span,
            "this has no finite value",
        )),
        [only] => Ok(Node::Number(*only)),
        _ => Ok(Node::Call("c".into(), numbers.iter().map(item).collect())),
    }
}

fn unnamed(value: Expr) -> Argument {
    Argument { name: None, value }
}

fn scale(call: &Expr, sample: &dyn Sample) -> Checked<Node> {
    let (x, [center, size]) = bind(call, "x", ["center", "scale"])?;
    let quantity = Quantity::new(x, sample)?;
    let [count, mean, squares] = quantity.moments()?;
    let choose = |given: Option<&Expr>, learnt: f64, neutral: f64| match given {
        Some(given) if sample.kind(given)? == Kind::Numbers => number(given),
        _ => Ok(if switch(given, true)? {
            learnt
        } else {
            neutral
        }),
    };
    let center = choose(center, mean, 0.0)?;
    let spread = ((squares + count * (mean - center).powi(2)) / (count - 1.0)).sqrt();
    let size = choose(
        size,
        if spread > 1e-14 * center.abs() {
            spread
        } else {
            0.0
        },
        1.0,
    )?;
    if !size.is_normal() {
        return Err(quantity.fault("this does not vary, so it cannot be scaled"));
    }
    let arguments = [
        x.clone(),
        call.with(list(call, &[center])?),
        call.with(list(call, &[size])?),
    ];
    Ok(Node::Call("scale".into(), arguments.map(unnamed).into()))
}

/// `cut(x, 4)` divides the range, and moves its ends out by a thousandth of it.
fn equal_bins(call: &Expr, sample: &dyn Sample) -> Checked<Option<Node>> {
    let parameters = ["breaks", "labels", "include.lowest", "right", "dig.lab"];
    let (x, [breaks, ..]) = bind(call, "x", parameters)?;
    let place = required(call, breaks, "breaks")?;
    if numbers(place)?.len() != 1 {
        return Ok(None);
    }
    let bins = whole(place, 2..=limits::SPLINE_COLUMNS)?;
    let [low, high] = Quantity::new(x, sample)?.range()?;
    let step = (high - low) / bins as f64;
    let mut ends = Vec::from_iter((0..=bins).map(|at| low + at as f64 * step));
    (ends[0], ends[bins]) = (low - (high - low) / 1000.0, high + (high - low) / 1000.0);
    let mut node = call.node.clone();
    if let Node::Call(_, arguments) = &mut node {
        for argument in arguments.iter_mut().filter(|a| a.value.span == place.span) {
            argument.value.node = list(place, &ends)?;
        }
    }
    Ok(Some(node))
}
