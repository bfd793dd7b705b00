//! Which columns of a file to read for a fit, and what each is for.

use std::collections::HashSet;
use std::path::Path;

use crate::base::wording::{count, quote};
use crate::io::cell::Reading;
use crate::io::source::Source;
use crate::io::table::{Table, Wanted};
use crate::io::{ReadOptions, Roles};
use crate::{Error, Result};

/// Indices are into `wanted`, and so into the table that is read. The features come first, so that
/// they lie side by side.
#[derive(Default)]
pub struct Selection {
    pub wanted: Vec<Wanted>,
    pub features: usize,
    /// `None` where it is in a file of its own.
    pub target: Option<usize>,
    pub target_is_default: bool,
    pub weights: Option<usize>,
    /// The column, and whether it is an exposure.
    pub offset: Option<(usize, bool)>,
    pub group: Option<usize>,
    /// Columns, each with its reference level.
    pub references: Vec<(usize, String)>,
}

impl Selection {
    pub fn new(source: &Source, roles: &Roles) -> Result<Self> {
        let names = &source.names;
        let mut taken: Vec<(usize, &str)> = Vec::new();
        let mut claim = |name: Option<&String>, option: &'static str| {
            let Some(name) = name else { return Ok(None) };
            let column = names.find(name, &format!("for {option}"))?;
            if let Some((_, other)) = taken.iter().find(|(known, _)| *known == column) {
                let fault = format!("{other} and {option} both name {}", quote(name));
                return Err(Error::Options(fault));
            }
            taken.push((column, option));
            Ok(Some(column))
        };
        let has_target = roles.target_file.is_none();
        let mut target = claim(roles.target.as_ref().filter(|_| has_target), "--target")?;
        let weights = claim(roles.weights.as_ref(), "--weights")?;
        let offset = claim(roles.offset.as_ref(), "--offset")?;
        let exposure = claim(roles.exposure.as_ref(), "--exposure")?;
        let group = claim(roles.group.as_ref(), "--group")?;
        let set = |pieces: &[String], purpose| -> Result<HashSet<usize>> {
            Ok(names.find_all(pieces, purpose)?.into_iter().collect())
        };
        let mut ignored = set(&roles.ignore, "for --ignore")?;
        let mut categorical = set(&roles.categorical, "for --categorical")?;
        let listed = names.find_all(&roles.features, "for --features")?;

        let is_free = |column: &usize| taken.iter().all(|(known, _)| known != column);
        let all = 0..names.all().len();
        let target_is_default = has_target && target.is_none() && source.target().is_none();
        if target_is_default {
            let last = all.clone().rfind(|c| is_free(c) && !ignored.contains(c));
            let none_left = || Error::Options("no column is left to be the target".into());
            target = Some(last.ok_or_else(none_left)?);
        } else if target.is_none() && has_target {
            target = source.target();
        }
        ignored.extend(source.target());

        if let Some(&column) = listed.iter().find(|&&column| Some(column) == target) {
            let why = if target_is_default {
                ", as the last column"
            } else {
                ""
            };
            return Err(Error::Options(format!(
                "{} is the target{why}, and so cannot be in --features; --target chooses another",
                quote(&names.all()[column])
            )));
        }
        let mut features = match listed.is_empty() {
            true => all.filter(|c| is_free(c) && Some(*c) != target).collect(),
            false => listed,
        };
        // Inserting also removes a column that is listed twice.
        features.retain(|&column| ignored.insert(column));
        if features.is_empty() {
            return Err(Error::Data(format!(
                "{}: no column is left to be a feature, of the {} found; if there should be more, \
                 name the separator with --delimiter",
                source.file,
                names.all().len(),
            )));
        }
        for &column in features.iter().chain(&target) {
            names.find(&names.all()[column], "")?;
        }

        let mut references = Vec::new();
        for pair in &roles.references {
            let (feature, level) = reference(source, &features, pair)?;
            categorical.insert(features[feature]);
            references.push((feature, level));
        }
        let reading = |column| match categorical.contains(&column) {
            true => (column, Reading::Labels),
            false => (column, Reading::Numbers),
        };
        let mut wanted: Vec<Wanted> = features.iter().copied().map(reading).collect();
        let mut add = |column: Wanted| {
            wanted.push(column);
            wanted.len() - 1
        };
        Ok(Self {
            features: features.len(),
            target: target.map(|column| add(reading(column))),
            target_is_default,
            weights: weights.map(|column| add((column, Reading::Numbers))),
            offset: (exposure.or(offset)).map(|c| (add((c, Reading::Numbers)), exposure.is_some())),
            group: group.map(|column| add((column, Reading::Labels))),
            references,
            wanted,
        })
    }

    pub fn is_categorical(&self, column: usize) -> bool {
        self.wanted[column].1 == Reading::Labels
    }
}

/// Splits `column=level`, either of which may hold `=`.
fn reference(source: &Source, features: &[usize], pair: &str) -> Result<(usize, String)> {
    let split = |(at, _)| {
        let column = *source.names.matches(&pair[..at]).first()?;
        let feature = features.iter().position(|&feature| feature == column)?;
        Some((feature, pair[at + 1..].to_owned()))
    };
    pair.match_indices('=').find_map(split).ok_or_else(|| {
        Error::Options(format!(
            "--reference takes COLUMN=LEVEL, where the column is a feature, and not {}",
            quote(pair)
        ))
    })
}

/// The one column of `--target-file`, or the one that `name` picks. It must have `rows` rows.
pub fn read_target_file(
    path: &Path,
    name: Option<&str>,
    options: &ReadOptions,
    (features_file, rows): (&str, usize),
) -> Result<Table> {
    let options = ReadOptions {
        decimal: options.decimal,
        encoding: options.encoding.clone(),
        missing_markers: options.missing_markers.clone(),
        ..ReadOptions::default()
    };
    let source = Source::open(path, &options, true)?;
    let column = match (name, source.names.all()) {
        (Some(name), _) => source.names.find(name, "for --target")?,
        (None, [_]) => 0,
        (None, names) => {
            let (file, columns) = (&source.file, names.len());
            return Err(Error::Data(format!(
                "{file}: a target file has one column, but this has {columns}; choose one with \
                 --target, or add --decimal , if its commas are decimal marks"
            )));
        }
    };
    let mut table = source.read(&[(column, Reading::Numbers)])?;
    if table.rows() != rows {
        return Err(Error::Data(format!(
            "{features_file} has {}, but the target file {} has {}",
            count(rows, "row"),
            table.file,
            table.rows()
        )));
    }
    // Its position would be mistaken for the name of a feature.
    if table.columns[0].name == (column + 1).to_string() {
        table.columns[0].name = "y".into();
    }
    Ok(table)
}
