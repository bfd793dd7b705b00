//! The options that say how to read a file, and what its columns are for.

use std::path::{Path, PathBuf};

use clap::Args;
use gradfit::WeightKind;
use gradfit::internal::base::settings::Setting;
use gradfit::internal::design::{Missing, Offset, Roles, Training};
use gradfit::internal::io::{self, Format, ReadOptions, display_name};
use gradfit::internal::table::Notation;

use super::model::ModelArgs;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Columns")]
pub struct DataArgs {
    /// Delimited text (also gzipped, or - for standard input), Excel, Stata, Parquet, .npy or LIBSVM
    #[arg(required = true, help_heading = None)]
    pub data: Option<PathBuf>,
    /// The target and the terms, by R's rules: "y ~ a*b + log(x) + ns(age, df = 4)"
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["target", "target_file", "features"])]
    formula: Option<String>,
    #[command(flatten)]
    labels: LabelArgs,
    /// The columns to fit on [default: all that have no other use]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    features: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns to treat as labels, whatever they hold
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
    /// The level that gets no indicator, or the target's reference class [default: the first in byte order]
    #[arg(long, value_name = "COL=LEVEL")]
    reference: Vec<String>,
    /// Take labels such as Yes and yes to be the same
    #[arg(long)]
    ignore_case: bool,
    /// The class whose probability is modelled [default: the larger, or the later]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    positive: Option<String>,
    #[command(flatten)]
    offset: OffsetArgs,
    /// What to do with a row that has a missing value
    #[arg(long, value_enum, default_value_t = Missing::Drop)]
    missing: Missing,
    #[command(flatten)]
    file: FileArgs,
    /// Set by the commands that give standard errors.
    #[arg(skip)]
    pub clusters: Vec<String>,
}

/// The options of labelled rows.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Columns")]
pub struct LabelArgs {
    /// The column to predict, or A,B for a linear fit of several [default: the last, or for `score` the model's own]
    #[arg(long, value_name = "COL")]
    target: Option<String>,
    /// A file with the target of each row
    #[arg(long, value_name = "FILE")]
    target_file: Option<PathBuf>,
    /// Take every column of the target file for a target
    #[arg(long, requires = "target_file", conflicts_with = "target")]
    all_targets: bool,
    /// Each row's weight; by default, 2 equals a repeated row
    #[arg(long, value_name = "COL")]
    weights: Option<String>,
    /// What the weights are: frequency, precision (inverse variances) or sampling (of a survey)
    #[arg(long, value_name = "KIND", requires = "weights", default_value_t)]
    weight_kind: WeightKind,
    /// The trials that a binomial target counts the successes among
    #[arg(long, value_name = "COL")]
    trials: Option<String>,
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Columns")]
pub struct OffsetArgs {
    /// A column to add to the linear predictor
    #[arg(long, value_name = "COL")]
    offset: Option<String>,
    /// A column whose logarithm is the offset, under a log link
    #[arg(long, value_name = "COL")]
    exposure: Option<String>,
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "File (inferred unless given)")]
pub struct FileArgs {
    /// The kind of file; csv is any delimited text
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// The sheet of a workbook, by name or by number [default: the first]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// One character, or tab, or space for aligned columns
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark, . or , (the other may then separate thousands)
    #[arg(long, value_name = "CHAR", value_parser = parse_decimal)]
    decimal: Option<Notation>,
    /// The first row names the columns
    #[arg(long, overrides_with = "no_header")]
    header: bool,
    /// The first row is data, and the columns are named 1, 2, ...
    #[arg(long)]
    no_header: bool,
    /// The encoding of text, such as windows-1252 [default: UTF-8, or by the byte-order mark]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Lines to pass over before the table
    #[arg(long, value_name = "LINES")]
    skip: Option<usize>,
    /// New names for all the columns, in order
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    names: Option<Vec<String>>,
    /// More values that mean missing, besides empty, NA, N/A, NaN, null and ?
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    na: Vec<String>,
}

impl DataArgs {
    /// Without a `family`, the target decides. Rows of the same `group` share a fold.
    pub fn load(
        &self,
        model: &ModelArgs,
        group: Option<(&str, Setting)>,
    ) -> anyhow::Result<Training> {
        let family = model.family;
        let roles = Roles {
            formula: self.formula.clone(),
            no_intercept: model.no_intercept,
            link: model.link,
            features: self.features.clone(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            references: self.reference.clone(),
            positive: self.positive.clone(),
            group: group.map(|(name, setting)| (name.into(), setting)),
            clusters: self.clusters.clone(),
            missing: self.missing,
            ignore_case: self.ignore_case,
            ..self.labels.add_to(self.offset.roles())
        };
        roles.check(family)?;
        let source = io::open(self.path(), &self.labels.options(&self.file), None)?;
        Ok(Training::load(source, &roles, family)?)
    }

    fn path(&self) -> &Path {
        self.data.as_deref().unwrap_or(Path::new("-"))
    }

    /// What to call the data in a report.
    pub fn source(&self) -> String {
        display_name(self.path())
    }

    /// The files that will be read.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        [self.path()]
            .into_iter()
            .chain(self.labels.target_file.as_deref())
    }
}

impl LabelArgs {
    pub fn options(&self, file: &FileArgs) -> ReadOptions {
        ReadOptions {
            target_file: self.target_file.clone(),
            ..file.options()
        }
    }

    pub fn add_to(&self, roles: Roles) -> Roles {
        Roles {
            target: self.target.clone(),
            all_targets: self.all_targets,
            weights: self.weights.clone(),
            weight_kind: self.weight_kind,
            trials: self.trials.clone(),
            ..roles
        }
    }
}

impl OffsetArgs {
    pub fn roles(&self) -> Roles {
        let given = [(self.exposure.clone(), true), (self.offset.clone(), false)].into_iter();
        let offsets = given.map(|(column, log)| Offset { column, log });
        Roles {
            offsets: offsets.filter(|offset| offset.column.is_some()).collect(),
            ..Roles::default()
        }
    }
}

impl FileArgs {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            format: self.format,
            sheet: self.sheet.clone(),
            delimiter: self.delimiter,
            notation: self.decimal,
            header: (self.header || self.no_header).then_some(self.header),
            encoding: self.encoding.clone(),
            skip: self.skip.unwrap_or(0),
            names: self.names.clone(),
            missing_markers: self.na.iter().map(|marker| marker.trim().into()).collect(),
            ..ReadOptions::default()
        }
    }
}

fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" | b"spaces" | b"whitespace" => Ok(b' '),
        b"comma" => Ok(b','),
        b"semicolon" => Ok(b';'),
        &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n.+-".contains(&byte) => Ok(byte),
        _ => {
            Err("give tab, space, or one ASCII character that is no quote and no part of a number")
        }
    }
}

fn parse_decimal(text: &str) -> Result<Notation, &'static str> {
    match text {
        "." | "point" => Ok(Notation::POINT),
        "," | "comma" => Ok(Notation::COMMA),
        _ => Err("give . or ,"),
    }
}
