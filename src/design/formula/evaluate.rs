//! The value of an expression in each row. libm keeps it the same on every platform.

use std::collections::HashSet;

use super::arguments::{bind, only, required};
use super::bins::Bins;
use super::fault::{Checked, suggestion};
use super::parse::parse_saved;
use super::series::{Kind, Series};
use super::syntax::{Expr, Node};
use crate::base::wording::{quote, quote_all};

type Function = fn(f64) -> f64;

const SMOOTH: [(&str, Function); 20] = [
    ("abs", f64::abs),
    ("acos", libm::acos),
    ("as.double", |x| x),
    ("as.numeric", |x| x),
    ("asin", libm::asin),
    ("asinh", libm::asinh),
    ("atan", libm::atan),
    ("atanh", libm::atanh),
    ("cos", libm::cos),
    ("exp", libm::exp),
    ("expm1", libm::expm1),
    ("log10", libm::log10),
    ("log1p", libm::log1p),
    ("log2", libm::log2),
    ("plogis", |x| 1.0 / (1.0 + libm::exp(-x))),
    ("qlogis", |p| libm::log(p / (1.0 - p))),
    ("sin", libm::sin),
    ("sqrt", f64::sqrt),
    ("tan", libm::tan),
    ("tanh", libm::tanh),
];
const STEPS: [(&str, Function); 5] = [
    ("as.integer", f64::trunc),
    ("ceiling", f64::ceil),
    ("floor", f64::floor),
    ("sign", |x| if x == 0.0 { 0.0 } else { x.signum() }),
    ("trunc", f64::trunc),
];
/// Those that make a whole variable, and so cannot be part of one.
const OUTERMOST: &str = "C as.factor bs cbind factor ns offset poly relevel";
const OTHERS: &str = "I cut ifelse log max mean median min pmax pmin quantile round scale sd var";
/// The length of a list such as `seq(0, 1, 0.1)`.
const MOST_ITEMS: f64 = 10_000.0;

/// Where an expression finds its columns.
pub trait Columns {
    /// `None` if there is no such column.
    fn kind(&self, name: &str) -> Option<Kind>;

    /// A column may be nudged, to measure a slope. A step such as `x > 3` has none, and so asks
    /// for the column `unmoved`.
    fn cells(&self, name: &str, unmoved: bool) -> Vec<f64>;
}

struct NoColumns;

impl Columns for NoColumns {
    fn kind(&self, _: &str) -> Option<Kind> {
        None
    }

    fn cells(&self, _: &str, _: bool) -> Vec<f64> {
        Vec::new()
    }
}

/// The value of an expression of a recipe.
pub fn evaluate_saved(text: &str, columns: &dyn Columns, unmoved: bool) -> crate::Result<Series> {
    evaluate(&parse_saved(text)?, columns, unmoved).map_err(|fault| fault.in_text(text))
}

/// `expr` must need nothing more to be learnt from the rows.
pub fn evaluate(expr: &Expr, columns: &dyn Columns, unmoved: bool) -> Checked<Series> {
    Evaluator { columns, unmoved }.value(expr)
}

/// The items of `c(1, 2)`, `1:5`, `seq(0, 9, 3)` or a single value, each with its kind.
pub fn items(expr: &Expr) -> Checked<Vec<Series>> {
    let run = |from: f64, to: f64, by: f64| {
        let steps = ((to - from) / by + 1e-10).floor();
        if !(0.0..MOST_ITEMS).contains(&steps) {
            return Err(expr.fault(format!("a sequence must have 1 to {MOST_ITEMS} numbers")));
        }
        let item = |step| Series::constant(from + f64::from(step) * by, Kind::Numbers);
        Ok((0..=steps as u32).map(item).collect())
    };
    let expr = expr.unbracketed();
    match &expr.node {
        Node::Call(function, _) if function == "c" => {
            let lists = expr.children().into_iter().map(items);
            Ok(lists.collect::<Checked<Vec<_>>>()?.concat())
        }
        Node::Call(function, _) if function == "seq" => {
            let (from, [to, by]) = bind(expr, "from", ["to", "by"])?;
            let (from, to) = (number(from)?, number(required(expr, to, "to")?)?);
            run(from, to, by.map_or(Ok((to - from).signum()), number)?)
        }
        Node::Chain(from, rest) if matches!(rest[..], [(":", _)]) => {
            let (from, to) = (number(from)?, number(&rest[0].1)?);
            run(from, to, (to - from).signum())
        }
        _ => Ok(vec![evaluate(expr, &NoColumns, true)?]),
    }
}

pub fn numbers(expr: &Expr) -> Checked<Vec<f64>> {
    let number = |item: Series| match (item.kind, item.cells[0]) {
        (Kind::Numbers | Kind::Truths, number) if !number.is_nan() => Ok(number),
        _ => Err(expr.fault("numbers belong here")),
    };
    items(expr)?.into_iter().map(number).collect()
}

pub fn labels(expr: &Expr) -> Checked<Vec<String>> {
    let items = items(expr)?.into_iter();
    Ok(items.map(|item| item.kind.label(item.cells[0])).collect())
}

pub fn number(expr: &Expr) -> Checked<f64> {
    match numbers(expr)?[..] {
        [only] => Ok(only),
        _ => Err(expr.fault("one number belongs here")),
    }
}

/// A whole number in this range.
pub fn whole(expr: &Expr, range: std::ops::RangeInclusive<usize>) -> Checked<usize> {
    let (number, least, most) = (number(expr)?, range.start(), range.end());
    match number.fract() == 0.0 && number >= 0.0 && range.contains(&(number as usize)) {
        true => Ok(number as usize),
        false => Err(expr.fault(format!(
            "a whole number from {least} to {most} belongs here"
        ))),
    }
}

pub fn switch(expr: Option<&Expr>, default: bool) -> Checked<bool> {
    expr.map_or(Ok(default), |expr| Ok(number(expr)? != 0.0))
}

/// Refuses labels.
pub fn require_numbers(expr: &Expr, kind: &Kind) -> Checked<()> {
    match kind {
        Kind::Labels(labels) => Err(expr.fault(format!(
            "numbers are needed here, but this holds text: {}",
            quote_all(&labels[..labels.len().min(3)])
        ))),
        _ => Ok(()),
    }
}

#[derive(Clone, Copy)]
struct Evaluator<'c> {
    columns: &'c dyn Columns,
    unmoved: bool,
}

impl Evaluator<'_> {
    fn in_step(self) -> Self {
        Self {
            unmoved: true,
            ..self
        }
    }

    fn numbers(self, expr: &Expr) -> Checked<Series> {
        let series = self.value(expr)?;
        require_numbers(expr, &series.kind)?;
        Ok(series)
    }

    fn value(self, expr: &Expr) -> Checked<Series> {
        Ok(match &expr.node {
            Node::Number(number) => Series::constant(*number, Kind::Numbers),
            Node::Text(text) => Series::constant(0.0, Kind::Labels(vec![text.clone()])),
            Node::Constant("Inf") => Series::constant(f64::INFINITY, Kind::Numbers),
            Node::Constant("pi") => Series::constant(std::f64::consts::PI, Kind::Numbers),
            Node::Constant(word) => Series::constant(word.starts_with('T').into(), Kind::Truths),
            Node::Column(name) => Series {
                kind: (self.columns.kind(name))
                    .ok_or_else(|| expr.fault("a constant belongs here, not a column"))?,
                cells: self.columns.cells(name, self.unmoved),
            },
            Node::Dot => return Err(expr.fault(". stands only among the terms")),
            Node::Brackets(inner) => self.value(inner)?,
            Node::Unary("!", inner) => {
                (self.in_step().numbers(inner)?).map(Kind::Truths, |x| (x == 0.0).into())
            }
            Node::Unary("-", inner) => self.numbers(inner)?.map(Kind::Numbers, |x| -x),
            Node::Unary(_, inner) => self.numbers(inner)?.map(Kind::Numbers, |x| x),
            Node::Chain(first, rest) => {
                let is_smooth = matches!(rest[0].0, "+" | "-" | "*" | "/" | "^");
                let own = if is_smooth { self } else { self.in_step() };
                let operate = |left, (operator, right): &(&str, Expr)| {
                    own.operate((first, left), operator, right)
                };
                rest.iter().try_fold(own.value(first)?, operate)?
            }
            Node::Call(function, _) => self.call(function, expr)?,
        })
    }

    fn operate(
        self,
        (place, left): (&Expr, Series),
        operator: &str,
        right: &Expr,
    ) -> Checked<Series> {
        if matches!(operator, "==" | "!=" | "%in%") {
            return self.equal(left, operator, right);
        }
        require_numbers(place, &left.kind)?;
        let other = self.numbers(right)?;
        let test = |left: Series, other, test: fn(f64, f64) -> bool| {
            left.zip(other, Kind::Truths, |a, b| test(a, b).into())
        };
        let join: fn(f64, f64) -> f64 = match operator {
            "<" => return Ok(test(left, other, |a, b| a < b)),
            "<=" => return Ok(test(left, other, |a, b| a <= b)),
            ">" => return Ok(test(left, other, |a, b| a > b)),
            ">=" => return Ok(test(left, other, |a, b| a >= b)),
            "&" => return Ok(test(left, other, |a, b| a != 0.0 && b != 0.0)),
            "|" => return Ok(test(left, other, |a, b| a != 0.0 || b != 0.0)),
            "+" => |a, b| a + b,
            "-" => |a, b| a - b,
            "*" => |a, b| a * b,
            "/" => |a, b| a / b,
            "^" => |a, b| if b == 2.0 { a * a } else { libm::pow(a, b) },
            "%%" => remainder,
            "%/%" => |a, b| ((a - remainder(a, b)) / b).round(),
            _ => return Err(right.fault("inside a function : is no interaction; * multiplies")),
        };
        Ok(left.zip(other, Kind::Numbers, join))
    }

    fn equal(self, left: Series, operator: &str, right: &Expr) -> Checked<Series> {
        let others = match operator {
            "%in%" => items(right)?,
            _ => vec![self.value(right)?],
        };
        let mut found = left.clone().map(Kind::Truths, |_| 0.0);
        for other in others {
            let (own, other) = comparable(left.clone(), other, right)?;
            let equal = own.zip(other, Kind::Truths, |a, b| (a == b).into());
            found = found.zip(equal, Kind::Truths, f64::max);
        }
        Ok(found.map(Kind::Truths, |x| if operator == "!=" { 1.0 - x } else { x }))
    }

    fn call(self, function: &str, call: &Expr) -> Checked<Series> {
        let find = |list: &[(&str, Function)]| Some(list.iter().find(|f| f.0 == function)?.1);
        if let Some(change) = find(&SMOOTH) {
            return Ok(self.numbers(only(call)?)?.map(Kind::Numbers, change));
        }
        if let Some(change) = find(&STEPS) {
            return Ok((self.in_step().numbers(only(call)?)?).map(Kind::Numbers, change));
        }
        Ok(match function {
            "I" => self.value(only(call)?)?,
            "log" => {
                let (x, [base]) = bind(call, "x", ["base"])?;
                let unit = base.map(number).transpose()?.map_or(1.0, libm::log);
                self.numbers(x)?.map(Kind::Numbers, |x| libm::log(x) / unit)
            }
            "round" => {
                let (x, [digits]) = bind(call, "x", ["digits"])?;
                let digits = digits.map_or(Ok(0.0), number)?.round();
                (self.in_step().numbers(x)?).map(Kind::Numbers, |x| round(x, digits))
            }
            "scale" => {
                let (x, [center, size]) = bind(call, "x", ["center", "scale"])?;
                let center = number(required(call, center, "center")?)?;
                let size = number(required(call, size, "scale")?)?;
                self.numbers(x)?.map(Kind::Numbers, |x| (x - center) / size)
            }
            "pmin" | "pmax" => {
                let pick = if function == "pmin" {
                    f64::min
                } else {
                    f64::max
                };
                let parts = call.children();
                let first = self.numbers(required(call, parts.first().copied(), "x")?)?;
                let join = |all: Series, part: &&Expr| {
                    Checked::Ok(all.zip(self.numbers(part)?, Kind::Numbers, pick))
                };
                parts[1..].iter().try_fold(first, join)?
            }
            "ifelse" => self.choose(call)?,
            "cut" => self.cut(call)?,
            _ => return Err(call.fault(unknown(function))),
        })
    }

    fn choose(self, call: &Expr) -> Checked<Series> {
        let (test, [yes, no]) = bind(call, "test", ["yes", "no"])?;
        let test = self.in_step().numbers(test)?;
        let yes = self.value(required(call, yes, "yes")?)?;
        let (yes, no) = in_one_kind(yes, self.value(required(call, no, "no")?)?)
            .ok_or_else(|| call.fault("ifelse() cannot mix text and numbers"))?;
        let cell = |row| match test.at(row) {
            unknown if unknown.is_nan() => f64::NAN,
            0.0 => no.at(row),
            _ => yes.at(row),
        };
        Ok(Series::from_rows(
            &[&test, &yes, &no],
            yes.kind.clone(),
            cell,
        ))
    }

    fn cut(self, call: &Expr) -> Checked<Series> {
        let parameters = ["breaks", "labels", "include.lowest", "right", "dig.lab"];
        let (x, [ends, names, include_lowest, right, digits]) = bind(call, "x", parameters)?;
        let ends = required(call, ends, "breaks")?;
        let mut breaks = numbers(ends)?;
        breaks.sort_by(f64::total_cmp);
        if breaks.len() < 2 || breaks.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(ends.fault("cut() needs two or more breaks, all different"));
        }
        let bins = Bins {
            breaks,
            right: switch(right, true)?,
            include_lowest: switch(include_lowest, false)?,
        };
        let own = bins.labels(digits.map_or(Ok(3), |digits| whole(digits, 1..=17))?);
        let given = names.map_or_else(|| Ok(own.clone()), labels)?;
        if given.len() != own.len() || HashSet::<_>::from_iter(&given).len() != own.len() {
            let fault = format!("cut() needs {} different labels", own.len());
            return Err(names.unwrap_or(call).fault(fault));
        }
        Ok(bins.sort(self.in_step().numbers(x)?, given))
    }
}

/// With the sign of the divisor.
fn remainder(a: f64, b: f64) -> f64 {
    match a % b {
        rest if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    }
}

/// The nearer of the two candidates, as float64 has them, and the even one of a tie.
fn round(x: f64, digits: f64) -> f64 {
    let unit = libm::pow(10.0, digits.abs());
    let (up, down) = if digits < 0.0 {
        (1.0, unit)
    } else {
        (unit, 1.0)
    };
    let scaled = x * up / down;
    let (low, high) = (scaled.floor() * down / up, scaled.ceil() * down / up);
    match x - low < high - x || x - low == high - x && scaled.floor() % 2.0 == 0.0 {
        true => low,
        false => high,
    }
}

/// Both as numbers, as truths, or as labels of one list. `None` for text beside numbers.
fn in_one_kind(a: Series, b: Series) -> Option<(Series, Series)> {
    match (&a.kind, &b.kind) {
        (Kind::Labels(one), Kind::Labels(other)) => {
            let mut all = [&one[..], other].concat();
            all.sort();
            all.dedup();
            Some((a.among(&all), b.among(&all)))
        }
        (Kind::Labels(_), _) | (_, Kind::Labels(_)) => None,
        (one, other) if one == other => Some((a, b)),
        _ => Some((
            Series {
                kind: Kind::Numbers,
                ..a
            },
            b,
        )),
    }
}

/// A constant takes the kind of what it is compared with, so that `3` and `"3"` are alike.
fn comparable(a: Series, b: Series, place: &Expr) -> Checked<(Series, Series)> {
    let recast = |constant: Series, like: &Kind| match (&constant.kind, like, &constant.cells[..]) {
        (Kind::Numbers | Kind::Truths, Kind::Labels(_), &[cell]) => {
            Series::constant(0.0, Kind::Labels(vec![constant.kind.label(cell)]))
        }
        (Kind::Labels(text), Kind::Numbers | Kind::Truths, [0.0]) => {
            let number = crate::table::numeric_value(&text[0]);
            number.map_or(constant, |number| Series::constant(number, Kind::Numbers))
        }
        _ => constant,
    };
    let b = recast(b, &a.kind);
    in_one_kind(recast(a, &b.kind), b).ok_or_else(|| place.fault("this compares text with numbers"))
}

fn unknown(function: &str) -> String {
    if OUTERMOST.split(' ').any(|name| name == function) {
        return format!("{function}() cannot stand here, but only as a whole term");
    }
    if matches!(function, "c" | "seq") {
        return "one value belongs here, not a list".into();
    }
    let tables = SMOOTH.iter().chain(&STEPS).map(|(name, _)| *name);
    let known = tables.chain(OUTERMOST.split(' ')).chain(OTHERS.split(' '));
    let advice = suggestion(function.trim_start_matches("np."), known).unwrap_or_default();
    format!(
        "{} is no function that gradfit knows{advice}",
        quote(function)
    )
}
