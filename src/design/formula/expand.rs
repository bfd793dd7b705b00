//! The algebra of terms: what `+ - : * / ^ %in%` and `.` stand for.

use std::collections::{HashMap, HashSet};

use super::arguments::only;
use super::fault::{Checked, Fault};
use super::syntax::{Expr, Node};
use crate::Error;
use crate::base::limits::FORMULA_TERMS;

/// The variables that may be copied into terms, repeats included, before a formula is given up.
const MOST_WORK: usize = 100 * FORMULA_TERMS;

/// Indices of variables, in rising order.
pub type Term = Vec<usize>;

/// The right side of a formula, expanded.
#[derive(Clone, Debug)]
pub struct Expansion {
    /// Those that some term has, in the order in which they first appear.
    pub variables: Vec<Expr>,
    /// By degree, and otherwise as written.
    pub terms: Vec<Term>,
    pub offsets: Vec<Expr>,
    pub intercept: bool,
}

/// `dot` has the columns that `.` stands for.
pub fn expand(side: &Expr, dot: &[&str]) -> Checked<Expansion> {
    let mut algebra = Algebra {
        dot,
        variables: Vec::new(),
        places: HashMap::new(),
        offsets: Vec::new(),
        intercept: true,
        work: 0,
    };
    let mut terms = algebra.terms(side, true)?;
    terms.sort_by_key(Vec::len);
    let mut used = Vec::from_iter(terms.iter().flatten().copied());
    used.sort_unstable();
    used.dedup();
    for variable in terms.iter_mut().flatten() {
        *variable = used.partition_point(|other| other < variable);
    }
    Ok(Expansion {
        variables: used.iter().map(|&v| algebra.variables[v].clone()).collect(),
        terms,
        offsets: algebra.offsets,
        intercept: algebra.intercept,
    })
}

struct Algebra<'d> {
    dot: &'d [&'d str],
    variables: Vec<Expr>,
    /// By their names.
    places: HashMap<String, usize>,
    offsets: Vec<Expr>,
    intercept: bool,
    work: usize,
}

fn union<'t>(terms: impl IntoIterator<Item = &'t Term>) -> Term {
    let mut all = Vec::from_iter(terms.into_iter().flatten().copied());
    all.sort_unstable();
    all.dedup();
    all
}

fn too_many(place: &Expr) -> Fault {
    let fault = format!("there are too many terms; the limit is {FORMULA_TERMS}");
    Fault::of_kind(Error::Limit, &place.span, fault)
}

/// Terms in order, without repeats.
#[derive(Default)]
struct Terms {
    list: Vec<Term>,
    known: HashSet<Term>,
}

impl Terms {
    fn add(&mut self, terms: impl IntoIterator<Item = Term>, place: &Expr) -> Checked<()> {
        for term in terms {
            if self.known.insert(term.clone()) {
                self.list.push(term);
            }
            if self.list.len() > FORMULA_TERMS {
                return Err(too_many(place));
            }
        }
        Ok(())
    }
}

impl Algebra<'_> {
    fn variable(&mut self, expr: Expr) -> Term {
        let place = *(self.places.entry(expr.to_string())).or_insert(self.variables.len());
        if place == self.variables.len() {
            self.variables.push(expr);
        }
        vec![place]
    }

    fn spend(&mut self, work: usize, place: &Expr) -> Checked<()> {
        self.work = self.work.saturating_add(work);
        (self.work <= MOST_WORK)
            .then_some(())
            .ok_or_else(|| too_many(place))
    }

    /// Each on the left with each on the right.
    fn cross(&mut self, left: &[Term], right: &[Term], place: &Expr) -> Checked<Vec<Term>> {
        let size = |terms: &[Term]| terms.iter().map(Vec::len).sum::<usize>();
        self.spend(size(left) * right.len() + size(right) * left.len(), place)?;
        let mut all = Terms::default();
        for one in left {
            all.add(right.iter().map(|other| union([one, other])), place)?;
        }
        Ok(all.list)
    }

    /// The terms of `expr`, which `is_added` unless it follows a minus.
    fn terms(&mut self, expr: &Expr, is_added: bool) -> Checked<Vec<Term>> {
        match &expr.node {
            Node::Number(number) if [0.0, 1.0].contains(number) => {
                self.intercept = (*number == 1.0) == is_added;
                Ok(Vec::new())
            }
            Node::Brackets(inner) | Node::Unary("+", inner) => self.terms(inner, is_added),
            Node::Unary("-", inner) => self.terms(inner, !is_added).map(|_| Vec::new()),
            Node::Dot => {
                self.spend(self.dot.len(), expr)?;
                let columns = self.dot.iter().map(|&name| Node::Column(name.into()));
                let mut all = Terms::default();
                all.add(columns.map(|column| self.variable(expr.with(column))), expr)?;
                Ok(all.list)
            }
            Node::Call(function, _) if function == "offset" => {
                if !is_added {
                    let fault = "an offset cannot be removed; to subtract x, write + offset(-x)";
                    return Err(expr.fault(fault));
                }
                let (value, text) = (only(expr)?, |expr: &Expr| expr.to_string());
                self.spend(10 * self.offsets.len(), expr)?;
                if !self.offsets.iter().any(|known| text(known) == text(value)) {
                    self.offsets.push(value.clone());
                }
                Ok(Vec::new())
            }
            Node::Column(_) | Node::Call(..) | Node::Unary(..) => {
                Ok(vec![self.variable(expr.clone())])
            }
            Node::Chain(first, rest) => match rest[0].0 {
                "+" | "-" => self.sum(first, rest, is_added),
                "^" => self.power(first, &rest[0].1, is_added),
                "|" => Err(expr.fault(
                    "| stands once, outside brackets, before the fixed effects; there are no \
                     random effects, and a logical or goes in I()",
                )),
                ":" | "*" | "/" | "%in%"
                    if rest.iter().all(|(o, _)| !matches!(*o, "%%" | "%/%")) =>
                {
                    self.product(first, rest, is_added)
                }
                _ => Ok(vec![self.variable(expr.clone())]),
            },
            _ => Err(expr.fault(
                "this is no term; arithmetic goes in I(), and an unusual name in `backticks`",
            )),
        }
    }

    fn sum(&mut self, first: &Expr, rest: &[(&str, Expr)], is_added: bool) -> Checked<Vec<Term>> {
        let mut all = Terms::default();
        all.add(self.terms(first, is_added)?, first)?;
        for (operator, next) in rest {
            let terms = self.terms(next, is_added == (*operator == "+"))?;
            if *operator == "+" {
                all.add(terms, next)?;
                continue;
            }
            self.spend(all.list.len(), next)?;
            terms.iter().for_each(|term| _ = all.known.remove(term));
            all.list.retain(|term| all.known.contains(term));
        }
        Ok(all.list)
    }

    /// A part of an interaction. R would drop one that is no term, and the others with it.
    fn operand(&mut self, expr: &Expr, is_added: bool) -> Checked<Vec<Term>> {
        let offsets = self.offsets.len();
        let terms = self.terms(expr, is_added)?;
        if self.offsets.len() > offsets {
            return Err(expr.fault("an offset cannot be part of an interaction"));
        }
        match terms.is_empty() {
            true => Err(expr.fault("this has no term to interact; arithmetic goes in I()")),
            false => Ok(terms),
        }
    }

    fn product(
        &mut self,
        first: &Expr,
        rest: &[(&str, Expr)],
        is_added: bool,
    ) -> Checked<Vec<Term>> {
        let mut left = self.operand(first, is_added)?;
        for (operator, next) in rest {
            let right = self.operand(next, is_added)?;
            let parts = match *operator {
                ":" => vec![self.cross(&left, &right, next)?],
                "%in%" => vec![self.cross(&left, &[union(&right)], next)?],
                "/" => vec![left.clone(), self.cross(&[union(&left)], &right, next)?],
                _ => vec![
                    left.clone(),
                    right.clone(),
                    self.cross(&left, &right, next)?,
                ],
            };
            let mut all = Terms::default();
            all.add(parts.into_iter().flatten(), next)?;
            left = all.list;
        }
        Ok(left)
    }

    fn power(&mut self, base: &Expr, exponent: &Expr, is_added: bool) -> Checked<Vec<Term>> {
        let degree = match exponent.unbracketed().node {
            Node::Number(degree) if degree >= 1.0 && degree.fract() == 0.0 => degree as usize,
            _ => return Err(exponent.fault("^ takes a whole number here; arithmetic goes in I()")),
        };
        let terms = self.operand(base, is_added)?;
        let mut all = terms.clone();
        for _ in 1..degree.min(terms.len()) {
            all = self.cross(&terms, &all, exponent)?;
        }
        Ok(all)
    }
}
