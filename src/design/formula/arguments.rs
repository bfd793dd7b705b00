//! Matching a call's arguments to a function's parameters.

use super::fault::Checked;
use super::syntax::{Expr, Node};
use crate::base::wording::quote;

/// The argument for each parameter: by its name or the start of it, then by position.
/// The first parameter is required, and comes back apart.
pub fn bind<'e, const N: usize>(
    call: &'e Expr,
    first: &str,
    others: [&str; N],
) -> Checked<(&'e Expr, [Option<&'e Expr>; N])> {
    let Node::Call(function, arguments) = &call.node else {
        return Err(call.fault("a function belongs here"));
    };
    let parameters = Vec::from_iter([first].into_iter().chain(others));
    let takes = || format!("{function}() takes only {}", parameters.join(", "));
    let mut bound = vec![None; parameters.len()];
    for (name, value) in arguments
        .iter()
        .filter_map(|a| Some((a.name.as_ref()?, &a.value)))
    {
        let fitting = (0..bound.len()).filter(|&at| parameters[at].starts_with(name.as_str()));
        let [at] = Vec::from_iter(fitting)[..] else {
            return Err(value.fault(format!("{}, not {}", takes(), quote(name))));
        };
        if bound[at].replace(value).is_some() {
            return Err(value.fault(format!("{} is given twice", parameters[at])));
        }
    }
    for argument in arguments.iter().filter(|a| a.name.is_none()) {
        let free = bound.iter_mut().find(|slot| slot.is_none());
        *free.ok_or_else(|| argument.value.fault(takes()))? = Some(&argument.value);
    }
    Ok((
        required(call, bound[0], first)?,
        std::array::from_fn(|at| bound[at + 1]),
    ))
}

pub fn required<'e>(call: &Expr, argument: Option<&'e Expr>, name: &str) -> Checked<&'e Expr> {
    let function = call.function().unwrap_or_default();
    argument.ok_or_else(|| call.fault(format!("{function}() needs its argument {name}")))
}

/// The argument of a function that has one.
pub fn only(call: &Expr) -> Checked<&Expr> {
    Ok(bind(call, "x", [])?.0)
}
