//! The paper's two data sets, or generated ones of the same shape.

use std::path::Path;

use anyhow::{Context, bail};
use gradfit::internal::design::{Roles, Training};
use gradfit::internal::io::{ReadOptions, open};
use gradfit::{Dataset, Device, Family, Features, Response, Synthetic};
use ndarray::Array2;

const HOUSES: usize = 47;
const STUDENTS: usize = 80;
const ORIGIN: &str = "exercises 3 and 4 of Andrew Ng's Deep Learning course at Stanford \
    OpenClassroom (openclassroom.stanford.edu)";

pub struct Examples {
    pub houses: Example,
    pub students: Example,
    pub are_original: bool,
}

pub struct Example {
    pub data: Dataset<'static>,
    pub response: Response<'static>,
}

type Rows = (Features<'static>, Vec<f64>);

impl Examples {
    pub fn load(folder: Option<&Path>, device: &Device) -> anyhow::Result<Self> {
        let (houses, students) = match folder {
            Some(folder) => (
                read(folder, "ex3", HOUSES, Family::Linear)?,
                read(folder, "ex4", STUDENTS, Family::Logistic)?,
            ),
            None => (invent(HOUSES, house)?, invent(STUDENTS, student)?),
        };
        let named = |features, names: [&str; 2]| {
            Dataset::new(features).with_names(names).on(device.clone())
        };
        Ok(Self {
            houses: Example {
                data: named(houses.0, ["area", "bedrooms"]),
                response: Response::new(houses.1).named("price"),
            },
            students: Example {
                data: named(students.0, ["Exam 1 score", "Exam 2 score"]),
                response: (Response::new(students.1).named("admission"))
                    .with_classes(["not admitted", "admitted"]),
            },
            are_original: folder.is_some(),
        })
    }

    /// Says where the data are from.
    pub fn provenance(&self) -> String {
        if self.are_original {
            return format!("The houses and the students are the paper's data, from {ORIGIN}.");
        }
        format!(
            "The houses and the students here are GENERATED, in the shape of the paper's data, so \
             the results are not the paper's. The originals cannot be redistributed. They are \
             ex3x.dat, ex3y.dat, ex4x.dat and ex4y.dat, from {ORIGIN}. Put them in a folder and \
             add --data DIR."
        )
    }

    /// A title that admits to generated data, since a figure may travel alone.
    pub fn title(&self, title: &str) -> String {
        let label = if self.are_original {
            ""
        } else {
            " (generated data)"
        };
        format!("{title}{label}")
    }
}

fn read(folder: &Path, exercise: &str, rows: usize, family: Family) -> anyhow::Result<Rows> {
    let [x, y] = ["x", "y"].map(|part| folder.join(format!("{exercise}{part}.dat")));
    let options = ReadOptions {
        target_file: Some(y),
        ..ReadOptions::default()
    };
    let training = open(&x, &options, None)
        .and_then(|source| Training::load(source, &Roles::default(), Some(family)))
        .with_context(|| format!("--data needs the files of {ORIGIN}"))?;
    let features = training.data.features().clone();
    if (features.rows(), features.columns()) != (rows, 2) {
        bail!(
            "{} has {} usable rows of {} columns, and the paper's has {rows} of 2",
            x.display(),
            features.rows(),
            features.columns()
        );
    }
    Ok((features, training.response.target().to_vec()))
}

/// Makes each row's two features and target from three independent standard normal numbers.
pub fn invent(rows: usize, make: fn([f64; 3]) -> [f64; 3]) -> gradfit::Result<Rows> {
    let (normal, _) = Synthetic::new(rows, 3).correlation(0.0).generate()?;
    let draws = (0..rows).filter_map(|row| normal.row(row)?.try_into().ok());
    let made: Vec<[f64; 3]> = draws.map(make).collect();
    let features = Array2::from_shape_fn((made.len(), 2), |(row, column)| made[row][column]);
    Ok((features.into(), made.iter().map(|row| row[2]).collect()))
}

fn house([size, layout, luck]: [f64; 3]) -> [f64; 3] {
    let area = (2000.0 + 600.0 * size).max(600.0).round();
    let bedrooms = (3.0 + 0.4 * size + 0.7 * layout).max(1.0).round();
    [
        area,
        bedrooms,
        (150.0 * area + 4000.0 * bedrooms + 50_000.0 * luck).round(),
    ]
}

fn student([first, second, luck]: [f64; 3]) -> [f64; 3] {
    let admitted = first + second + luck > 0.0;
    [
        (40.0 + 10.0 * first).round(),
        (65.0 + 10.0 * second).round(),
        f64::from(admitted),
    ]
}
