//! The model file. docs/model-format.md describes it, and every release must read every earlier version.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use super::Model;
use super::compact::{Compact, Tables};
use super::effects::Effect;
use super::statistics::Statistics;
use crate::base::column_list::FeatureNames;
use crate::base::settings::{POWER, SAVE, THETA};
use crate::base::wording::quote_all;
use crate::base::write_atomically;
use crate::design::Design;
use crate::family::Loss;
use crate::table::{is_usual_marker, units};
use crate::{Error, Family, Link, Result, StopReason};

const FORMAT: &str = "gradfit-model";
const NEWEST_VERSION: u64 = 2;
const COMPACT: &str = "compact";
const MOST_BYTES: u64 = 64 << 30;

/// Whether a model needs something.
type Need = fn(&Model) -> bool;

/// What a reader of version 1 would pass over, and so predict wrongly.
const REQUIREMENTS: &[(&str, Need)] = &[
    ("link", |model| model.loss.notable_link().is_some()),
    ("power", |model| model.power().is_some()),
    ("theta", |model| model.theta().is_some()),
    ("effects", |model| !model.effects.is_empty()),
    (COMPACT, Compact::is_needed),
    ("formula", |model| model.encoding.needs_formula()),
    ("targets", Model::has_several_targets),
    ("second_offset", |model| {
        model.encoding.second_offset.is_some()
    }),
    ("time_units", |model| {
        model
            .encoding
            .units
            .values()
            .any(|unit| units::is_time(unit))
    }),
    ("spelt_exactly", |model| {
        model.encoding.categories().any(|c| c.spelt_exactly)
    }),
    ("markers_as_labels", |model| {
        let mut labels = model.encoding.categories().flat_map(|c| c.labels());
        labels.any(|label| is_usual_marker(label))
    }),
];

#[derive(Serialize, Deserialize)]
pub(super) struct ModelFile {
    format: String,
    version: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requires: Vec<String>,
    family: Family,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    link: Option<Link>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    power: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    theta: Option<f64>,
    target: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    targets: Vec<String>,
    classes: Option<Vec<String>>,
    converged: bool,
    stop_reason: StopReason,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    compact: Option<Compact>,
    features: FeatureNames,
    intercepts: Vec<f64>,
    coefficients: Vec<Vec<f64>>,
    encoding: Design,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    effects: Vec<Effect>,
    /// No prediction depends on these, so a reader of version 1 may pass over them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    statistics: Option<Statistics>,
}

/// The part that every version has.
#[derive(Deserialize)]
struct Stamp {
    format: Option<serde_json::Value>,
    version: Option<serde_json::Value>,
    #[serde(default)]
    requires: Vec<String>,
}

/// Those of these requirements that this release cannot meet.
fn unknown(requires: &[String]) -> Vec<&String> {
    let is_known = |name: &str| REQUIREMENTS.iter().any(|(known, _)| *known == name);
    requires.iter().filter(|name| !is_known(name)).collect()
}

fn are_distinct<'l>(labels: impl IntoIterator<Item = &'l String>) -> bool {
    let mut seen = HashSet::new();
    labels.into_iter().all(|label| seen.insert(label))
}

impl From<Model> for ModelFile {
    fn from(model: Model) -> Self {
        let (is_wide, mut file) = (Compact::is_needed(&model), Self::spelt_out(model));
        file.compact = is_wide.then(|| Compact::pack(file.tables()));
        file
    }
}

impl ModelFile {
    fn tables(&mut self) -> Tables<'_> {
        (
            &mut self.features,
            &mut self.coefficients,
            &mut self.encoding,
        )
    }

    fn spelt_out(model: Model) -> Self {
        let coefficients = model.coefficients();
        let needed = REQUIREMENTS
            .iter()
            .filter(|(_, is_needed)| is_needed(&model));
        let requires: Vec<String> = needed.map(|(name, _)| name.to_string()).collect();
        Self {
            format: FORMAT.into(),
            version: if requires.is_empty() { 1 } else { 2 },
            requires,
            family: model.family(),
            link: model.loss.notable_link(),
            power: model.power(),
            theta: model.theta(),
            converged: model.stop_reason == StopReason::Converged,
            stop_reason: model.stop_reason,
            intercepts: model.intercepts().to_vec(),
            coefficients: coefficients.outer_iter().map(|row| row.to_vec()).collect(),
            target: model.target().into(),
            targets: if model.has_several_targets() {
                model.targets
            } else {
                Vec::new()
            },
            classes: model.classes,
            compact: None,
            features: model.feature_names,
            encoding: model.encoding,
            effects: model.effects,
            statistics: model.statistics.map(|own| own.within_limit()),
        }
    }
}

impl TryFrom<ModelFile> for Model {
    type Error = String;

    fn try_from(mut file: ModelFile) -> Result<Self, String> {
        let require = |holds: bool, fault: &str| holds.then_some(()).ok_or(fault.to_owned());
        let is_known = file.format == FORMAT && (1..=NEWEST_VERSION).contains(&file.version);
        require(is_known, "its format or version is unknown")?;
        require(
            unknown(&file.requires).is_empty(),
            "it requires a newer gradfit",
        )?;
        if let Some(compact) = file.compact.take() {
            compact.unpack(file.tables())?;
        }
        require(
            are_distinct(file.classes.iter().flatten()),
            "it repeats a class",
        )?;
        let has_distinct_levels = file.encoding.categories().all(|c| are_distinct(c.labels()));
        require(has_distinct_levels, "it repeats a level")?;
        let loss = Loss::chosen(file.family, file.link, file.power, file.theta);
        let loss = loss.map_err(|_| "its link, power or theta does not suit its family")?;
        let is_whole = (loss.parameter(POWER), loss.parameter(THETA)) == (file.power, file.theta)
            && (file.link.is_some() || !file.requires.iter().any(|name| name == "link"));
        require(is_whole, "it lacks its link, power or theta")?;
        let targets = match file.targets.is_empty() {
            true => vec![file.target.clone()],
            false => file.targets,
        };
        require(are_distinct(&targets), "it repeats a target")?;
        require(
            targets[0] == file.target,
            "its target is not the first of its targets",
        )?;
        require(
            targets.len() == 1 || loss.is_quadratic(),
            "only a linear model has several targets",
        )?;
        let outputs = match file.classes.as_ref().map(Vec::len) {
            None if !loss.has_classes() => targets.len(),
            Some(2) if loss.is_binary() => 1,
            Some(classes @ 2..) if loss.is_softmax() => classes,
            _ => return Err(format!("its classes do not suit a {} model", file.family)),
        };
        let columns = file.features.len();
        require(
            file.intercepts.len() == outputs && file.coefficients.len() == outputs,
            "it has the wrong number of intercepts or of rows of coefficients",
        )?;
        require(
            file.coefficients.iter().all(|row| row.len() == columns),
            "it does not have one coefficient for each feature",
        )?;
        require(
            file.encoding.gives(&file.features),
            "its encoding does not give its features",
        )?;
        require(
            file.converged == (file.stop_reason == StopReason::Converged),
            "converged contradicts stop_reason",
        )?;
        require(
            (file.statistics.as_ref()).is_none_or(|own| own.is_sound(outputs * (1 + columns))),
            "its statistics do not suit its coefficients",
        )?;
        Effect::check(&file.effects, &file.encoding.effects, outputs)?;
        let parameter = |(output, j): (usize, usize)| match j {
            0 => file.intercepts[output],
            _ => file.coefficients[output][j - 1],
        };
        Ok(Self {
            parameters: Array2::from_shape_fn((outputs, 1 + columns), parameter),
            loss,
            targets,
            classes: file.classes,
            feature_names: file.features,
            stop_reason: file.stop_reason,
            encoding: file.encoding,
            effects: file.effects,
            statistics: file.statistics.map(Into::into),
        })
    }
}

impl Model {
    /// The text of a model file, which every later release can read.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a model has only strings as keys") + "\n"
    }

    /// Reads the text of a model file.
    pub fn from_json(json: &str) -> Result<Self> {
        Self::parse(json.as_bytes(), "the text").map_err(Error::ModelFile)
    }

    /// The model file, less what its parameters and the rest of it imply. Pickles hold this beside
    /// the parameters, so every later release must read it too.
    #[doc(hidden)]
    pub fn to_outline(&self) -> String {
        let mut file = ModelFile::spelt_out(self.clone());
        (file.intercepts, file.coefficients) = (Vec::new(), Vec::new());
        if file.encoding.formula.is_some() {
            return serde_json::json!(file).to_string();
        }
        if file.encoding.inputs == Design::plain(&file.features, false).inputs {
            file.encoding.inputs = Default::default();
        }
        let numbered = FeatureNames::numbered(1..file.features.len() + 1);
        if !file.encoding.inputs.is_empty() || file.features == numbered {
            file.features = FeatureNames::default();
        }
        serde_json::json!(file).to_string()
    }

    #[doc(hidden)]
    pub fn from_outline(outline: &str, parameters: ArrayView2<'_, f64>) -> Result<Self> {
        let damaged = |cause| Error::ModelFile(format!("the model is damaged: {cause}"));
        let mut file: ModelFile =
            serde_json::from_str(outline).map_err(|cause| damaged(cause.to_string()))?;
        for row in parameters.outer_iter() {
            file.intercepts.extend(row.first());
            file.coefficients
                .push(row.iter().skip(1).copied().collect());
        }
        if file.encoding.formula.is_some() {
            return file.try_into().map_err(damaged);
        }
        if file.encoding.inputs.is_empty() {
            if file.features.is_empty() {
                file.features = FeatureNames::numbered(1..parameters.ncols().max(1));
            }
            file.encoding.inputs = Design::plain(&file.features, false).inputs;
        }
        file.features = file.encoding.names();
        file.try_into().map_err(damaged)
    }

    /// Writes a model file. If that fails, an existing file stays as it was.
    ///
    /// ```
    /// use gradfit::{Family, FitOptions, Model};
    /// use ndarray::array;
    ///
    /// let fit = FitOptions::new(Family::Linear).fit(array![[1.0], [2.0], [4.0]], vec![3.0, 4.0, 9.0])?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("model.json");
    /// fit.model.save(&path)?;
    /// assert_eq!(Model::load(&path)?, fit.model);
    /// # Ok::<(), gradfit::Error>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        if !self.parameters.iter().all(|value| value.is_finite()) {
            let fault = "the model cannot be saved, since some coefficients are not finite";
            return Err(Error::Data(fault.into()));
        }
        write_atomically(path.as_ref(), |out| {
            out.write_all(self.to_json().as_bytes())
        })
    }

    /// Reads a model file, from the library, the command line or Python.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut json) = (path.as_ref(), Vec::new());
        let read = |file: std::fs::File| {
            // Editors and shells on Windows add a byte-order mark, or save as UTF-16.
            let mut decoder = encoding_rs_io::DecodeReaderBytes::new(file);
            // A table given by mistake may be huge, and shows what it is at once.
            decoder.by_ref().take(1024).read_to_end(&mut json)?;
            match json.trim_ascii_start().first() {
                Some(b'{') | None => decoder.take(MOST_BYTES).read_to_end(&mut json),
                Some(_) => Ok(0),
            }
        };
        (std::fs::File::open(path).and_then(read)).map_err(Error::io(path))?;
        Self::parse(&json, &path.display().to_string()).map_err(Error::ModelFile)
    }

    fn parse(json: &[u8], subject: &str) -> Result<Self, String> {
        let foreign = || format!("{subject} is not a gradfit model; {SAVE} saves one");
        let damaged = |cause: serde_json::Error| {
            format!("{subject} is a damaged model: {cause}; restore it, or fit the model again")
        };
        if !json.trim_ascii_start().starts_with(b"{") {
            return Err(foreign());
        }
        let stamp: Stamp = serde_json::from_slice(json).map_err(damaged)?;
        if stamp.format.is_none_or(|format| format != FORMAT) {
            return Err(foreign());
        }
        match stamp.version.and_then(|version| version.as_u64()) {
            Some(version) if version > NEWEST_VERSION => Err(format!(
                "{subject} has format version {version}, from a newer gradfit; this one ({}) \
                 reads up to version {NEWEST_VERSION}, so upgrade it",
                env!("CARGO_PKG_VERSION")
            )),
            _ if !unknown(&stamp.requires).is_empty() => Err(format!(
                "{subject} requires {}, from a newer gradfit than this one ({}), so upgrade it",
                quote_all(&unknown(&stamp.requires)),
                env!("CARGO_PKG_VERSION")
            )),
            _ => serde_json::from_slice(json).map_err(damaged),
        }
    }
}
