//! Section 4: the paper's conclusion, which it asserts and we measure.

use gradfit::internal::output::{Align, Table, count, describe_device, duration, short};
use gradfit::{Device, Family, FitOptions, Solver, Synthetic};
use serde::Serialize;
use serde_json::{Value, json};

use super::course::{Course, Point, REPEATS};
use super::document::Document;
use crate::plot::{Axis, Chart, Series};
use crate::progress::Bar;

pub const SMALL_ROWS: usize = 200;
const COLUMNS: usize = 10;

/// Differences below this are the rounding of float32 coefficients.
const FLOOR: f64 = 1e-12;
const LARGE_BATCH: usize = 64;

/// Each method, with the iterations or epochs after which it is measured.
const METHODS: [(Solver, &[usize]); 3] = [
    (Solver::Gd, &[1, 2, 4, 8, 16, 32, 64, 128]),
    (Solver::Sgd, &[1, 2, 4, 8, 16]),
    (Solver::Newton, &[1, 2, 3, 4, 5, 6, 7, 8]),
];
/// `sgd` is also measured within its first epoch, after these updates.
const EARLY_UPDATES: [usize; 3] = [4, 16, 64];

#[derive(Serialize)]
struct Race {
    rows: usize,
    columns: usize,
    batch_size: usize,
    optimum: f64,
    methods: Vec<Method>,
    #[serde(skip)]
    device: String,
}

#[derive(Serialize)]
struct Method {
    solver: Solver,
    points: Vec<Point>,
}

pub fn run(
    large_rows: usize,
    device: &Device,
    document: &mut Document,
    bar: &Bar,
) -> anyhow::Result<Value> {
    let small = Race::run(SMALL_ROWS, 1, device, bar)?;
    let large = Race::run(large_rows, LARGE_BATCH, device, bar)?;

    document.heading("Section 4: the conclusion, measured");
    document.paragraph(
        "The paper concludes, without measuring, that Newton's method needs few iterations but \
         costly ones, and that stochastic descent is noisy on small data but gets near the optimum \
         of large data in few updates.",
    );
    document.paragraph(format!(
        "Here each method fits two generated logistic sets of {COLUMNS} columns, at the rates that \
         gradfit chooses. sgd takes one row a step on the small set, and {LARGE_BATCH} on the large. \
         A pass uses every row once. Each point is a fit of its own, and its time is the least of up to \
         {REPEATS} runs of the iterations alone, with the loss measured after each pass. The excess \
         is the float64 loss less that of the optimum."
    ));
    let mut table = Table::new([
        ("Rows", Align::Right),
        ("Method", Align::Left),
        ("Excess after 1 pass", Align::Right),
        ("Passes in all", Align::Right),
        ("Excess then", Align::Right),
        ("Time a pass", Align::Right),
    ]);
    for race in [&small, &large] {
        race.methods
            .iter()
            .filter_map(|method| method.row(race.rows))
            .for_each(|row| table.push(row));
    }
    document.table("Table 3. The methods side by side", table);
    large
        .findings()
        .into_iter()
        .for_each(|text| document.paragraph(text));
    for (size, race) in [("Small", &small), ("Large", &large)] {
        let passes = race.chart(&format!("{size} set: loss by passes"), "Passes", |at| {
            Some(at.passes)
        });
        document.figure(format!("{size} set, by rows read."), passes);
        let time = race.chart(&format!("{size} set: loss by time"), "Seconds", |at| {
            at.seconds
        });
        document.figure(format!("{size} set, by time."), time);
    }
    Ok(json!({ "small": small, "large": large }))
}

impl Race {
    fn run(rows: usize, batch_size: usize, device: &Device, bar: &Bar) -> anyhow::Result<Self> {
        let (generated, response) = Synthetic::new(rows, COLUMNS).generate()?;
        let course = Course::new(&generated, response, device)?;
        let mut methods = Vec::new();
        for (solver, budgets) in METHODS {
            let mut options = FitOptions::new(Family::Logistic).solver(solver);
            options = options.tol(0.0).verify(false).metrics(false);
            let mut points = Vec::new();
            if solver == Solver::Sgd {
                options = options.batch_size(batch_size);
                for updates in EARLY_UPDATES.into_iter().filter(|n| n * batch_size < rows) {
                    let passes = (updates * batch_size) as f64 / rows as f64;
                    points.push(course.untimed(options.clone().max_updates(updates), passes)?);
                }
            }
            for (done, &budget) in budgets.iter().enumerate() {
                bar.show(
                    &format!("{solver} on {} rows", count(rows)),
                    done,
                    Some(budgets.len()),
                );
                let point = course.timed(options.clone().max_iter(budget))?;
                let finished = point.excess_loss <= FLOOR || point.passes < budget as f64;
                points.push(point);
                if finished {
                    break;
                }
            }
            // A longer run does all that a shorter one does, so its time is a bound on theirs too.
            let mut least = f64::INFINITY;
            for seconds in points.iter_mut().rev().flat_map(|point| &mut point.seconds) {
                least = least.min(*seconds);
                *seconds = least;
            }
            methods.push(Method { solver, points });
        }
        Ok(Self {
            rows,
            columns: COLUMNS,
            batch_size,
            optimum: course.optimum.report.objective,
            methods,
            device: describe_device(course.optimum.report.device.as_ref()),
        })
    }

    fn findings(&self) -> Option<String> {
        let [gd, sgd, newton] = self.methods.as_array()?;
        let after_an_epoch = sgd.first_pass()?.excess_loss;
        let to_match = |method: &Method| {
            let mut points = method.points.iter();
            match points.find(|point| point.excess_loss <= after_an_epoch) {
                Some(point) => format!("by pass {}", point.passes),
                None => "in none of its runs".into(),
            }
        };
        Some(format!(
            "On the large set, gd matches the first pass of sgd {}, and Newton's method {}. A pass \
             of Newton's method takes {} times as long as one of gd.",
            to_match(gd),
            to_match(newton),
            short(newton.seconds_a_pass()? / gd.seconds_a_pass()?, 2)
        ))
    }

    fn chart(&self, title: &str, unit: &str, x: fn(&Point) -> Option<f64>) -> Chart {
        let lines = self.methods.iter().map(|method| {
            let place = |at: &Point| Some((x(at)?, at.excess_loss.max(FLOOR)));
            Series::marked_line(
                method.solver.to_string(),
                method.points.iter().filter_map(place),
            )
        });
        let x_axis = Axis::log(format!("{unit} (log scale)"));
        Chart::new(
            title,
            x_axis,
            Axis::log("Loss above the optimum (log scale)"),
        )
        .subtitle(format!(
            "{} x {COLUMNS} generated; {}",
            count(self.rows),
            self.device
        ))
        .with(lines)
    }
}

impl Method {
    fn first_pass(&self) -> Option<&Point> {
        self.points.iter().find(|point| point.passes >= 1.0)
    }

    fn seconds_a_pass(&self) -> Option<f64> {
        let last = self.points.last()?;
        Some(last.seconds? / last.passes)
    }

    fn row(&self, rows: usize) -> Option<[String; 6]> {
        let (first, last) = (self.first_pass()?, self.points.last()?);
        let excess = |point: &Point| match point.excess_loss {
            ..=FLOOR => format!("<{FLOOR:e}"),
            excess => format!("{excess:.1e}"),
        };
        Some([
            count(rows),
            self.solver.to_string(),
            excess(first),
            short(last.passes, 3),
            excess(last),
            duration(self.seconds_a_pass()?),
        ])
    }
}
