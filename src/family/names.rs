//! Families and links by name, and which of them go together.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::distribution::Family;
use super::link::Link;
use super::loss::Loss;
use crate::base::settings::{FAMILY, POWER, THETA};
use crate::{Error, Result};

/// "a, b or c".
fn either(choices: impl IntoIterator<Item: ToString>) -> String {
    let mut names: Vec<String> = choices.into_iter().map(|name| name.to_string()).collect();
    match names.pop().unwrap_or_default() {
        only if names.is_empty() => only,
        last => format!("{} or {last}", names.join(", ")),
    }
}

impl Loss {
    /// The loss that these settings choose, unless they do not go together.
    pub fn chosen(
        family: Family,
        link: Option<Link>,
        power: Option<f64>,
        theta: Option<f64>,
    ) -> Result<Self> {
        if let Some(link) = link.filter(|&link| !family.links().any(|own| own == link)) {
            let links = either(family.links());
            let fault = format!("the {family} family has no {link} link; use {links}");
            return Err(Error::Options(fault));
        }
        for (setting, value) in [(POWER, power), (THETA, theta)] {
            let Some(value) = value else { continue };
            let takes_it = |family: &&Family| family.loss().parameter(setting).is_some();
            let fault = match family.distribution().refuses(value) {
                _ if !takes_it(&&family) => {
                    let owners = Family::ALL.iter().filter(takes_it);
                    let owners = either(owners.map(|owner| FAMILY.to(owner)));
                    format!("{setting} applies only to {owners}")
                }
                Some(rule) => format!("{setting} {rule}, not {value}"),
                None => continue,
            };
            return Err(Error::Options(fault));
        }
        Ok(Self::new(family, link, power.or(theta)))
    }

    /// The link, unless it is the family's own and its only common one.
    pub fn notable_link(&self) -> Option<Link> {
        let is_plain = self.is_canonical() && *self == self.family().loss();
        (!is_plain).then_some(self.link())
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.family().fmt(f)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.distribution().facts().names[0])
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Family {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let wanted = name.to_lowercase();
        let is_called = |family: &&Self| family.distribution().facts().names.contains(&&*wanted);
        Self::ALL.iter().find(is_called).copied().ok_or_else(|| {
            let known = either(Self::ALL);
            Error::Options(format!("no family is called {name:?}; use {known}"))
        })
    }
}

impl FromStr for Link {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        serde_json::from_value(name.into()).map_err(|_| {
            let known = either(Self::ALL);
            Error::Options(format!("no link is called {name:?}; use {known}"))
        })
    }
}
