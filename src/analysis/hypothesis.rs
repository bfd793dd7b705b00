//! Linear hypotheses, read from text that names a model's coefficients.
//!
//! Names such as `I(age^2)` and `region=west` hold operators themselves, so the text is not cut into
//! words first: at each place, the longest name that fits is taken.

use ndarray::{Array1, s};

use crate::base::wording::{quote, quote_all};
use crate::{Error, Model, Result};

const MOST_BYTES: usize = 1 << 16;

/// A factor for each parameter, and then a constant. The hypothesis says that the sum is 0.
pub type Equation = Array1<f64>;

pub fn read(text: &str, model: &Model) -> Result<Vec<Equation>> {
    if text.len() > MOST_BYTES {
        return Err(Error::Limit(format!(
            "a hypothesis is limited to {MOST_BYTES} bytes"
        )));
    }
    let (outputs, width) = model.parameters().dim();
    let mut names = Vec::new();
    for output in 0..outputs {
        let first = output * width;
        names.extend((0..width).map(|j| (model.parameter_name(output, j), vec![first + j])));
        names.push((
            names[names.len() - width]
                .0
                .replace("(intercept)", "(Intercept)"),
            vec![first],
        ));
    }
    let coefficients = names.len();
    for term in model.design().terms() {
        let all =
            (0..outputs).flat_map(|output| term.features.clone().map(move |j| (output, j + 1)));
        let estimated = all.filter(|&(output, j)| !model.is_held(output, j));
        names.push((
            term.name,
            estimated.map(|(output, j)| output * width + j).collect(),
        ));
    }
    let mut reader = Reader {
        text,
        rest: text,
        names,
        coefficients,
        parameters: outputs * width,
    };
    let mut equations = reader.statement()?;
    while reader.take(&[',', ';']).is_some() {
        equations.extend(reader.statement()?);
        if equations.len() > 2 * reader.parameters {
            return Err(reader.fault("there are far more equations than coefficients"));
        }
    }
    match reader.rest.trim().is_empty() {
        true => Ok(equations),
        false => Err(reader.fault("+, -, *, /, = or a comma belongs here")),
    }
}

struct Reader<'t> {
    text: &'t str,
    rest: &'t str,
    /// The coefficients, and then the terms, each with its parameters.
    names: Vec<(String, Vec<usize>)>,
    coefficients: usize,
    parameters: usize,
}

impl Reader<'_> {
    fn fault(&self, what: &str) -> Error {
        let place = match self.rest.trim() {
            "" => "at its end".into(),
            rest => format!("at {}", quote(rest)),
        };
        Error::Options(format!(
            "in the hypothesis {}, {place}: {what}",
            quote(self.text)
        ))
    }

    fn take(&mut self, marks: &[char]) -> Option<char> {
        let rest = self.rest.trim_start();
        self.rest = rest.strip_prefix(marks)?;
        rest.chars().next()
    }

    /// A whole term, or sums that equal one another, or one sum that equals 0.
    fn statement(&mut self) -> Result<Vec<Equation>> {
        if let Some(parameters) = self.whole_term() {
            if parameters.is_empty() {
                return Err(
                    self.fault("the term before this has no coefficient that was estimated")
                );
            }
            return Ok(parameters
                .into_iter()
                .map(|at| self.only(at, 1.0))
                .collect());
        }
        let (mut left, mut equations) = (self.sum()?, Vec::new());
        while equations.len() <= self.parameters && self.take(&['=']).is_some() {
            self.rest = self.rest.strip_prefix('=').unwrap_or(self.rest);
            let right = self.sum()?;
            equations.push(&left - &right);
            left = right;
        }
        if equations.is_empty() {
            equations.push(left);
        }
        match equations.iter().flatten().all(|factor| factor.is_finite()) {
            true => Ok(equations),
            false => Err(self.fault("the numbers before this do not give a finite result")),
        }
    }

    /// `region` or `region = 0`, with nothing more in its statement.
    fn whole_term(&mut self) -> Option<Vec<usize>> {
        let (index, rest) = self
            .name()
            .filter(|(index, _)| *index >= self.coefficients)?;
        let zero = rest
            .trim_start()
            .strip_prefix('=')
            .and_then(|rest| rest.trim_start().strip_prefix('0'));
        let rest = zero.unwrap_or(rest).trim_start();
        (rest.is_empty() || rest.starts_with([',', ';'])).then_some(())?;
        self.rest = rest;
        Some(self.names[index].1.clone())
    }

    fn sum(&mut self) -> Result<Equation> {
        let mut sum = Equation::zeros(self.parameters + 1);
        let mut sign = self.take(&['+', '-']).or(Some('+'));
        while let Some(mark) = sign {
            sum.scaled_add(if mark == '-' { -1.0 } else { 1.0 }, &self.product()?);
            sign = self.take(&['+', '-']);
        }
        Ok(sum)
    }

    fn product(&mut self) -> Result<Equation> {
        let constant = |sum: &Equation| {
            sum.slice(s![..-1])
                .iter()
                .all(|&factor| factor == 0.0)
                .then(|| sum[sum.len() - 1])
        };
        let mut product = self.item()?;
        while let Some(operator) = self.take(&['*', '/']) {
            let (before, next) = (self.rest, self.item()?);
            product = match (operator, constant(&product), constant(&next)) {
                ('*', _, Some(number)) => product * number,
                ('*', Some(number), None) => next * number,
                (_, _, Some(number)) => product / number,
                _ => {
                    self.rest = before;
                    return Err(self.fault("a hypothesis must be linear, so a number belongs here"));
                }
            };
        }
        Ok(product)
    }

    /// A number or a coefficient. A name that is a numeral needs backquotes.
    fn item(&mut self) -> Result<Equation> {
        self.rest = self.rest.trim_start();
        let number = fast_float2::parse_partial::<f64, _>(self.rest).ok();
        let number = number.filter(|_| {
            self.rest
                .starts_with(|c: char| c.is_ascii_digit() || c == '.')
        });
        let is_longer =
            |rest: &str| number.is_none_or(|(_, used)| rest.len() + used < self.rest.len());
        let (item, rest) = match (self.name().filter(|(_, rest)| is_longer(rest)), number) {
            (Some((index, rest)), _) => match self.names[index].1[..] {
                [only] => (self.only(only, 1.0), rest),
                _ => {
                    return Err(self
                        .fault("a whole term can only be tested against 0; name one coefficient"));
                }
            },
            (None, Some((number, used))) => {
                (self.only(self.parameters, number), &self.rest[used..])
            }
            (None, None) => return Err(self.unknown()),
        };
        self.rest = rest;
        Ok(item)
    }

    fn only(&self, at: usize, value: f64) -> Equation {
        Equation::from_shape_fn(
            self.parameters + 1,
            |place| if place == at { value } else { 0.0 },
        )
    }

    fn unknown(&self) -> Error {
        let start = self.rest.trim_start_matches('`').to_lowercase();
        let shared = |name: &&String| {
            name.to_lowercase()
                .chars()
                .zip(start.chars())
                .take_while(|(a, b)| a == b)
                .count()
        };
        let mut nearest =
            Vec::from_iter(self.names[..self.coefficients].iter().map(|(name, _)| name));
        nearest.retain(|name| !name.ends_with("(Intercept)"));
        nearest.sort_by_key(|name| std::cmp::Reverse(shared(name)));
        self.fault(&format!(
            "a number or a coefficient belongs here; the model has {}",
            quote_all(&nearest)
        ))
    }
}

impl<'t> Reader<'t> {
    /// The longest name that comes next, the first of equals, and the text after it.
    fn name(&self) -> Option<(usize, &'t str)> {
        let text = self.rest.trim_start();
        let after = |name: &str| {
            let quoted = || {
                text.strip_prefix('`')?
                    .strip_prefix(name)?
                    .strip_prefix('`')
            };
            let is_whole = |rest: &&str| {
                rest.is_empty()
                    || rest.starts_with(|c: char| c.is_whitespace() || "+-*/=,;".contains(c))
            };
            text.strip_prefix(name)
                .filter(|_| !name.is_empty())
                .filter(is_whole)
                .or_else(quoted)
        };
        let found = self
            .names
            .iter()
            .enumerate()
            .filter_map(|(index, (name, _))| Some((index, after(name)?)));
        found.min_by_key(|(_, rest)| rest.len())
    }
}
