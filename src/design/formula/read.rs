//! A formula whose names have been found among a source's columns.

use std::collections::HashSet;

use super::expand::{Expansion, expand};
use super::factors::Factor;
use super::fault::{Checked, Fault, suggestion};
use super::parse::parse_sides;
use super::syntax::{Expr, Node};
use crate::base::wording::{quote, quote_all};
use crate::table::Names;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Formula {
    pub text: String,
    /// One, or the parts of a `cbind()`.
    pub targets: Vec<Expr>,
    /// Whether the target is a column within `factor()`.
    pub target_is_factor: bool,
    pub side: Expansion,
    /// What follows `|`: for each fixed effect, the columns whose values make its groups.
    pub effects: Vec<Vec<String>>,
    /// Doubts about what was meant.
    pub doubts: Vec<String>,
}

impl Formula {
    /// Refuses text that is no formula, whatever the columns.
    pub fn check(text: &str) -> Result<()> {
        parse_sides(text)
            .map(drop)
            .map_err(|fault| fault.in_text(text))
    }

    /// `is_spare` says whether `.` may stand for a column.
    pub fn read(text: &str, names: &Names, is_spare: impl Fn(usize) -> bool) -> Result<Self> {
        Self::try_read(text, names, is_spare).map_err(|fault| fault.in_text(text))
    }

    fn try_read(text: &str, names: &Names, is_spare: impl Fn(usize) -> bool) -> Checked<Self> {
        let (mut left, mut right) = parse_sides(text)?;
        left.rewrite(&mut |expr| find_column(expr, names))?;
        right.rewrite(&mut |expr| find_column(expr, names))?;
        let (right, effects) = match &right.node {
            Node::Chain(side, rest) if rest[0].0 == "|" => match &rest[..] {
                [(_, effects)] => (&**side, fixed_effects(effects)?),
                _ => return Err(rest[1].1.fault("there can be only one |")),
            },
            _ => (&right, Vec::new()),
        };
        let factor = Factor::of(&left)?;
        let target_is_factor =
            factor.is_declared && factor.value.column().is_some() && factor.has_usual_order();
        let targets = match left.unbracketed() {
            _ if target_is_factor => vec![factor.value],
            call if call.function() == Some("cbind") => call.children(),
            only => vec![only],
        };
        if targets.is_empty() || targets.iter().any(|target| target.columns().is_empty()) {
            return Err(left.fault("the target must be made from a column"));
        }

        let mut taken = HashSet::<&str>::from_iter(left.columns());
        taken.extend(effects.iter().flatten().map(String::as_str));
        let all = names.all().iter().map(String::as_str).enumerate();
        let dot = all.filter(|&(column, name)| is_spare(column) && !taken.contains(name));
        let side = expand(right, &Vec::from_iter(dot.map(|(_, name)| name)))?;
        let target_names = HashSet::<String>::from_iter(targets.iter().map(ToString::to_string));
        for variable in &side.variables {
            if target_names.contains(&variable.to_string()) {
                return Err(variable.fault("the target cannot be a term too"));
            }
            if variable.columns().is_empty() {
                return Err(variable.fault("a term must be made from a column"));
            }
        }
        let mut doubts = Vec::new();
        idle_powers(right, &mut doubts);
        Ok(Self {
            text: text.into(),
            targets: targets.into_iter().cloned().collect(),
            target_is_factor,
            side,
            effects,
            doubts,
        })
    }

    /// The target's name, if it is a column as it stands.
    pub fn plain_target(&self) -> Option<&str> {
        match &self.targets[..] {
            [only] => only.column(),
            _ => None,
        }
    }

    /// The columns that the terms and the offsets read, with repeats.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        (self.side.variables.iter().chain(&self.side.offsets)).flat_map(Expr::columns)
    }

    pub fn offset_inputs(&self) -> impl Iterator<Item = &str> {
        self.side.offsets.iter().flat_map(Expr::columns)
    }

    /// The columns that the target is computed from, if it is.
    pub fn target_inputs(&self) -> impl Iterator<Item = &str> {
        let computed = self
            .targets
            .iter()
            .filter(|_| self.plain_target().is_none());
        computed.flat_map(Expr::columns)
    }

    /// The columns that it declares to be factors.
    pub fn factors(&self) -> impl Iterator<Item = &str> {
        let factors = self
            .side
            .variables
            .iter()
            .filter_map(|v| Factor::of(v).ok());
        factors.filter_map(|factor| factor.value.column().filter(|_| factor.is_declared))
    }

    /// The columns that it names, as against those that only `.` brings in.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        let is_dot = |expr: &Expr| self.text.get(expr.span.clone()) == Some(".");
        let all = self.side.variables.iter().chain(&self.side.offsets);
        all.filter(move |expr| !is_dot(expr))
            .flat_map(Expr::columns)
    }
}

/// Gives a name the spelling of its column, so that each column has one name.
fn find_column(expr: &mut Expr, names: &Names) -> Checked<()> {
    let Node::Column(name) = &expr.node else {
        return Ok(());
    };
    let found = names.matches(name);
    let is_exact = found.iter().any(|&column| names.all()[column] == *name);
    let constant = ["T", "F", "pi"].into_iter().find(|word| word == name);
    expr.node = match constant {
        Some(word) if !is_exact => Node::Constant(word),
        _ if found.is_empty() => {
            let advice = suggestion(name, names.all().iter().map(String::as_str));
            let advice = advice.unwrap_or_else(|| match names.are_numbered() {
                true => format!("; its columns are `1` to `{}`", names.all().len()),
                false => format!("; its columns are {}", quote_all(names.all())),
            });
            let fault = format!("{} is no column of {}{advice}", quote(name), names.file);
            return Err(Fault::of_kind(Error::Data, &expr.span, fault));
        }
        _ => Node::Column(names.all()[names.find(name, "")?].clone()),
    };
    Ok(())
}

fn fixed_effects(side: &Expr) -> Checked<Vec<Vec<String>>> {
    fn joined_by<'e>(expr: &'e Expr, operator: &str) -> Vec<&'e Expr> {
        let expr = expr.unbracketed();
        match &expr.node {
            Node::Chain(_, rest) if rest.iter().all(|(own, _)| *own == operator) => {
                let parts = expr.children().into_iter();
                parts.flat_map(|part| joined_by(part, operator)).collect()
            }
            _ => vec![expr],
        }
    }
    let (mut effects, mut seen) = (Vec::new(), HashSet::new());
    for effect in joined_by(side, "+") {
        let name = |part: &Expr| {
            let fault = "a fixed effect is a column, or a^b for each pair of values of two";
            part.column()
                .map(String::from)
                .ok_or_else(|| part.fault(fault))
        };
        let columns = joined_by(effect, "^").into_iter().map(name);
        let columns = columns.collect::<Checked<Vec<_>>>()?;
        let mut key = columns.clone();
        key.sort();
        if seen.insert(key) {
            effects.push(columns);
        }
    }
    Ok(effects)
}

/// `x^2` is `x`, in R too, but it is never what was meant.
fn idle_powers(expr: &Expr, doubts: &mut Vec<String>) {
    match &expr.node {
        Node::Call(..) => {}
        Node::Chain(base, rest)
            if rest[0].0 == "^" && matches!(base.node, Node::Column(_) | Node::Call(..)) =>
        {
            doubts.push(format!(
                "in a formula ^ crosses terms, so {expr} is merely {base}; the power is I({expr})"
            ));
        }
        _ => (expr.children().into_iter()).for_each(|child| idle_powers(child, doubts)),
    }
}
