//! Which columns of a source to read, and what each is for.

use std::collections::{HashMap, HashSet};

use super::formula::Formula;
use super::formula_columns::{columns_of, read_formula};
use super::roles::Roles;
use super::several_targets::named_targets;
use crate::base::settings::{
    ALL_TARGETS, CATEGORICAL, CLUSTER, DECIMAL, DELIMITER, FEATURES, IGNORE, REFERENCE, Setting,
    TARGET, TRIALS, WEIGHTS,
};
use crate::base::wording::{count, quote, quote_all};
use crate::table::{Names, Opener, Reading, Source, Table, Wanted};
use crate::{Error, Family, Result, Warning};

/// Indices are into `wanted`, and so into the table that is read. The features come first, so that
/// they lie side by side.
#[derive(Default)]
pub struct Selection {
    pub wanted: Vec<Wanted>,
    /// The number of features of a fit.
    pub features: usize,
    /// `None` where it is in a table of its own.
    pub target: Option<usize>,
    /// Those after the first, in a linear model of several.
    pub more_targets: Vec<usize>,
    pub target_is_default: bool,
    pub weights: Option<usize>,
    pub trials: Option<usize>,
    /// Columns, each with whether it is an exposure.
    pub offsets: Vec<(usize, bool)>,
    pub group: Option<usize>,
    pub clusters: Vec<usize>,
    /// For each fixed effect, the columns of its groups, each with the model's name for it.
    pub effects: Vec<Vec<(usize, String)>>,
    /// Columns, each with its reference level.
    pub references: Vec<(usize, String)>,
    /// The reference level of the target.
    pub reference_class: Option<String>,
    /// For new rows, the columns of numbers, each with the name that the model knows it by.
    pub learnt_names: Vec<(usize, String)>,
    pub formula: Option<Formula>,
    /// The columns that a formula computes its target from, each with its name there.
    pub target_columns: Vec<(usize, String)>,
    /// The features that a formula names itself, those that it makes factors of, and those that
    /// its offsets read.
    pub(super) named: HashSet<usize>,
    pub(super) factors: HashSet<usize>,
    pub(super) in_offsets: HashSet<usize>,
    /// Whether new rows count their columns from 0, and the model from 1.
    pub(super) counts_from_zero: bool,
    /// Doubts about whether these are the right columns.
    pub warnings: Vec<Warning>,
}

impl Selection {
    /// The columns of a fit.
    pub fn new(source: &Source, roles: &Roles, family: Option<Family>) -> Result<Self> {
        let names = &source.names;
        let mut taken: Vec<(usize, Setting)> = Vec::new();
        let mut claim = |name: Option<&String>, option: Setting| {
            let Some(name) = name else { return Ok(None) };
            let column = names.find(name, &format!("for {option}"))?;
            if let Some((_, other)) = taken.iter().find(|(known, _)| *known == column) {
                let fault = format!("{other} and {option} both name {}", quote(name));
                return Err(Error::Options(fault));
            }
            taken.push((column, option));
            Ok(Some(column))
        };
        let formula = read_formula(source, roles)?;
        let in_formula = formula
            .as_ref()
            .map(|own| own.plain_target().map(String::from));
        let has_target = source.targets.is_none() && in_formula != Some(None);
        let named = in_formula.flatten().or(roles.target.clone());
        let (named, mut targets) = (named.as_ref().filter(|_| has_target), Vec::new());
        match named
            .map(|text| named_targets(names, text))
            .transpose()?
            .flatten()
        {
            Some(columns) => {
                for column in columns {
                    targets.extend(claim(Some(&names.all()[column]), TARGET)?);
                }
            }
            None => targets.extend(claim(named, TARGET)?),
        }
        let mut target = targets.first().copied();
        let weights = claim(roles.weights.as_ref(), WEIGHTS)?;
        let trials = claim(roles.trials.as_ref(), TRIALS)?;
        let mut offsets = Vec::new();
        for offset in &roles.offsets {
            let column = claim(offset.column.as_ref(), offset.setting())?;
            offsets.extend(column.map(|column| (column, offset.log)));
        }
        let group = match &roles.group {
            Some((name, setting)) => claim(Some(name), *setting)?,
            None => None,
        };
        let list = |pieces, option: Setting| names.find_all(pieces, &format!("for {option}"));
        let mut ignored = HashSet::<_>::from_iter(list(&roles.ignore, IGNORE)?);
        let mut categorical = HashSet::<_>::from_iter(list(&roles.categorical, CATEGORICAL)?);
        let listed = match &formula {
            Some(formula) => columns_of(names, formula.inputs())?,
            None => list(&roles.features, FEATURES)?,
        };
        categorical.extend(target.filter(|_| formula.as_ref().is_some_and(|f| f.target_is_factor)));

        let clusters = list(&roles.clusters, CLUSTER)?;

        let is_free = |column: &usize| {
            taken.iter().all(|(known, _)| known != column) && !clusters.contains(column)
        };
        let all = 0..names.all().len();
        let target_is_default = has_target && target.is_none() && source.target.is_none();
        if target_is_default {
            let is_single = |c: &usize| !source.index.contains(c) && !names.is_in_block(*c);
            let mut unused = all.clone().filter(|c| is_free(c) && !ignored.contains(c));
            let last = unused.clone().rfind(is_single).or(unused.next_back());
            let none_left = || Error::Options("no column is left to be the target".into());
            target = Some(last.ok_or_else(none_left)?);
        } else if target.is_none() && has_target {
            target = source.target;
        }
        ignored.extend(source.target.filter(|_| formula.is_none()));

        if let Some(&column) = listed
            .iter()
            .find(|&&column| Some(column) == target || targets.contains(&column))
            .filter(|_| formula.is_none())
        {
            let why = target_is_default.then_some(", as the last column");
            return Err(Error::Options(format!(
                "{} is the target{}, and so cannot be in {FEATURES}; {TARGET} chooses another",
                quote(&names.all()[column]),
                why.unwrap_or_default()
            )));
        }
        let (mut selection, is_listed) = (Self::default(), !listed.is_empty() || formula.is_some());
        let mut features = match !is_listed {
            true => all.filter(|c| is_free(c) && Some(*c) != target).collect(),
            false => listed,
        };
        // Inserting also removes a column that is listed twice.
        features.retain(|&column| ignored.insert(column));
        if features.is_empty() && formula.is_none() {
            return Err(Error::Data(format!(
                "{}: no column is left to be a feature, of the {} found; if there should be more, \
                 name the separator with {DELIMITER}",
                names.file,
                names.all().len(),
            )));
        }
        for &column in features.iter().chain(&target) {
            names.find(&names.all()[column], "")?;
        }

        let candidates = Vec::from_iter(features.iter().copied().chain(target));
        let references = roles
            .references
            .iter()
            .map(|pair| reference(names, &candidates, pair));
        let references = references.collect::<Result<Vec<_>>>()?;
        categorical.extend(references.iter().map(|(column, _)| column));
        let is_index =
            |column: &usize| source.index.contains(column) && !categorical.contains(column);
        if !is_listed && features.iter().any(is_index) && !features.iter().all(is_index) {
            let index = features.iter().filter(|column| is_index(column));
            let index = Vec::from_iter(index.map(|&column| &names.all()[column]));
            selection.warnings.push(Warning::input(format!(
                "{} is the index of the rows, and is left out; {FEATURES} can name it",
                quote_all(&index)
            )));
            features.retain(|column| !is_index(column));
        }
        let of_target = references
            .iter()
            .rfind(|(column, _)| Some(*column) == target);
        selection.reference_class = of_target.map(|(_, class)| class.clone());
        let place = |(column, level)| Some((features.iter().position(|&f| f == column)?, level));
        selection.references = references.into_iter().filter_map(place).collect();
        let reading = |column| match categorical.contains(&column) {
            true => (column, Reading::LABELS),
            false if Some(column) == target => (column, target_reading(roles, family)),
            false => (column, Reading::Inferred),
        };
        selection.wanted = features.iter().copied().map(reading).collect();
        selection.features = features.len();
        if let [first, more @ ..] = &targets[..]
            && !more.is_empty()
        {
            selection.target = Some(selection.add((*first, Reading::Numbers)));
            selection.more_targets = more
                .iter()
                .map(|&column| selection.add((column, Reading::Numbers)))
                .collect();
        } else {
            selection.target = target.map(|column| selection.add(reading(column)));
        }
        selection.target_is_default = target_is_default;
        selection.add_numbers([weights, trials], &offsets);
        selection.group = group.map(|column| selection.add((column, Reading::LABELS)));
        selection.add_clusters(&clusters);
        if let Some(formula) = formula {
            selection.add_formula(formula, names)?;
        }
        Ok(selection)
    }

    fn add_formula(&mut self, formula: Formula, names: &Names) -> Result<()> {
        let features = self.wanted[..self.features]
            .iter()
            .map(|&(column, _)| column);
        let places: HashMap<_, _> = features.zip(0..).collect();
        let among_features = |columns: Vec<usize>| columns.iter().map(|c| places[c]).collect();
        self.named = among_features(columns_of(names, formula.named())?);
        self.factors = among_features(columns_of(names, formula.factors())?);
        self.in_offsets = among_features(columns_of(names, formula.offset_inputs())?);
        for column in columns_of(names, formula.target_inputs())? {
            let index = self.add((column, Reading::Inferred));
            self.target_columns
                .push((index, names.all()[column].clone()));
        }
        self.warnings
            .extend(formula.doubts.iter().cloned().map(Warning::input));
        self.add_effects(&formula.effects, names)?;
        self.formula = Some(formula);
        Ok(())
    }

    /// A mean is no level of a factor, and no stand-in for an exposure.
    pub(super) fn is_never_imputed(&self, feature: usize) -> bool {
        self.factors.contains(&feature) || self.in_offsets.contains(&feature)
    }

    /// Gives the column's index in the table that is read.
    pub fn add(&mut self, column: Wanted) -> usize {
        self.wanted.push(column);
        self.wanted.len() - 1
    }

    pub fn add_clusters(&mut self, columns: &[usize]) {
        let add = |&column| self.add((column, Reading::LABELS));
        self.clusters = columns.iter().map(add).collect();
    }

    pub(super) fn add_numbers(
        &mut self,
        weights_and_trials: [Option<usize>; 2],
        offsets: &[(usize, bool)],
    ) {
        [self.weights, self.trials] =
            weights_and_trials.map(|own| own.map(|column| self.add((column, Reading::Numbers))));
        let add = |&(column, log)| (self.add((column, Reading::Numbers)), log);
        self.offsets = offsets.iter().map(add).collect();
    }

    /// All the targets, if there are several: here, or else in their own table.
    pub fn several_targets(&self, own: Option<&Table>) -> Option<Vec<usize>> {
        let columns = match own {
            Some(own) => Vec::from_iter(0..own.columns.len()),
            None => self
                .target
                .iter()
                .chain(&self.more_targets)
                .copied()
                .collect(),
        };
        (columns.len() > 1).then_some(columns)
    }

    pub fn is_categorical(&self, column: usize) -> bool {
        matches!(self.wanted[column].1, Reading::Labels(_))
    }
}

/// A family without classes takes the digits of a text column, and the codes of a labelled one.
pub fn target_reading(roles: &Roles, family: Option<Family>) -> Reading {
    let has_no_classes = family.map_or(roles.has_exposure(), |family| !family.has_classes());
    match has_no_classes || roles.trials.is_some() {
        true => Reading::Numbers,
        false => Reading::Inferred,
    }
}

/// Splits `column=level`, either of which may hold `=`.
fn reference(names: &Names, candidates: &[usize], pair: &str) -> Result<(usize, String)> {
    let split = |(at, _)| {
        let column = *names.matches(&pair[..at]).first()?;
        (candidates.contains(&column)).then(|| (column, pair[at + 1..].to_owned()))
    };
    pair.match_indices('=').find_map(split).ok_or_else(|| {
        Error::Options(format!(
            "{REFERENCE} takes COLUMN=LEVEL, where the column is a feature or the target, and not {}",
            quote(pair)
        ))
    })
}

/// The one column of a table of targets, or those that `roles` picks, for the rows of `features`.
pub fn read_targets(
    open: Opener,
    roles: &Roles,
    reading: Reading,
    features: &Table,
) -> Result<Table> {
    let source = open()?;
    let columns = match (&roles.target, source.names.all()) {
        (Some(name), _) => match named_targets(&source.names, name)? {
            Some(columns) => columns,
            None => vec![source.names.find(name, &format!("for {TARGET}"))?],
        },
        (None, names) if roles.all_targets || names.len() == 1 => (0..names.len()).collect(),
        (None, names) => {
            let (file, columns, comma) = (&source.names.file, names.len(), DECIMAL.to(","));
            return Err(Error::Data(format!(
                "{file}: a target file has one column, but this has {columns}; choose one with \
                 {TARGET}, fit them all with {ALL_TARGETS}, or add {comma} \
                 if its commas are decimal marks"
            )));
        }
    };
    let reading = if columns.len() > 1 {
        Reading::Numbers
    } else {
        reading
    };
    let mut table = source.read(&Vec::from_iter(
        columns.iter().map(|&column| (column, reading)),
    ))?;
    if table.rows() != features.rows() {
        return Err(Error::Data(format!(
            "{} has {}, but the target file {} has {}",
            features.file,
            count(features.rows(), "row"),
            table.file,
            table.rows()
        )));
    }
    // Its position would be mistaken for the name of a feature.
    for (own, position) in table.columns.iter_mut().zip(&columns) {
        if own.name == (position + 1).to_string() {
            own.name = format!("y{}", if columns.len() > 1 { &own.name } else { "" });
        }
    }
    Ok(table)
}
