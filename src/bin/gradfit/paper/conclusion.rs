//! Section 4: the paper's conclusion, which it asserts and we measure.

use anyhow::Context;
use gradfit::internal::output::{Align, Table, count, describe_device, duration, short};
use gradfit::{Dataset, Device, Family, Fit, FitOptions, Response, Solver, Synthetic};
use serde::Serialize;
use serde_json::{Value, json};

use super::document::Document;
use crate::plot::{Axis, Chart, Series};
use crate::progress::Bar;

pub const SMALL_ROWS: usize = 200;
const COLUMNS: usize = 10;
const REPEATS: usize = 3;
/// Differences below this are the rounding of float32 coefficients.
const FLOOR: f64 = 1e-12;
const LARGE_BATCH: usize = 64;

/// Each method, with the iterations or epochs after which it is measured.
const METHODS: [(Solver, &[usize]); 3] = [
    (Solver::Gd, &[1, 2, 4, 8, 16, 32, 64, 128]),
    (Solver::Sgd, &[1, 2, 4, 8, 16, 32]),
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

#[derive(Serialize)]
struct Point {
    passes: f64,
    /// `None` within the first epoch, where recording the loss after each update would be timed.
    seconds: Option<f64>,
    excess_loss: f64,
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
         A pass uses every row once. Each point is a fit of its own, and its time is the least of \
         {REPEATS} runs of the solver on data already in place. The excess is the float64 loss less \
         that of the optimum."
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
                    points.push(Point {
                        passes: (updates * batch_size) as f64 / rows as f64,
                        seconds: None,
                        excess_loss: course
                            .excess(&course.fit(options.clone().max_updates(updates))?)?,
                    });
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
    fn row(&self, rows: usize) -> Option<[String; 6]> {
        let first = self.points.iter().find(|point| point.passes >= 1.0)?;
        let last = self.points.last()?;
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
            duration(last.seconds? / last.passes),
        ])
    }
}

/// One data set, with its optimum.
struct Course {
    data: Dataset<'static>,
    on_cpu: Dataset<'static>,
    response: Response<'static>,
    optimum: Fit,
}

impl Course {
    fn new(
        generated: &gradfit::Features<'_>,
        response: Response<'static>,
        device: &Device,
    ) -> anyhow::Result<Self> {
        // Stored rows, so that generating them again is no part of any timing.
        let values = (0..generated.rows())
            .filter_map(|row| generated.row(row))
            .flatten();
        let values = values.map(|value| value as f32).collect();
        let rows = ndarray::Array2::from_shape_vec((generated.rows(), COLUMNS), values)?;
        let data = Dataset::new(rows).on(device.clone());
        let optimum = FitOptions::new(Family::Logistic)
            .tol(1e-10)
            .fit(&data, &response)?;
        Ok(Self {
            on_cpu: data.clone().on(Device::cpu()),
            data,
            response,
            optimum,
        })
    }

    fn fit(&self, options: FitOptions) -> gradfit::Result<Fit> {
        options.fit(&self.data, &self.response)
    }

    fn excess(&self, fit: &Fit) -> anyhow::Result<f64> {
        let loss = fit.model.score(&self.on_cpu, &self.response)?.log_loss;
        Ok(loss.context("a logistic model has no log loss")? - self.optimum.report.objective)
    }

    fn timed(&self, options: FitOptions) -> anyhow::Result<Point> {
        let fit = self.fit(options.clone())?;
        let mut seconds = fit.report.seconds.solve;
        for _ in 1..REPEATS {
            seconds = seconds.min(self.fit(options.clone())?.report.seconds.solve);
        }
        Ok(Point {
            passes: fit.report.iterations as f64,
            seconds: Some(seconds),
            excess_loss: self.excess(&fit)?,
        })
    }
}
