//! Saved models that are shown together.

use std::path::{Path, PathBuf};

use clap::Args;
use gradfit::Model;
use gradfit::internal::output::counted;

use super::show::split_names;
use crate::console::usage;

#[derive(Args)]
pub struct SavedModels {
    /// Models saved by `fit -o`
    #[arg(required = true)]
    models: Vec<PathBuf>,
    /// What to call each [default: its file's name]
    #[arg(long, value_name = "A,B")]
    labels: Vec<String>,
}

impl SavedModels {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.models.iter().map(PathBuf::as_path)
    }

    /// Each with its label.
    pub fn load(&self) -> anyhow::Result<Vec<(String, Model)>> {
        let stem = |path: &Path| {
            path.file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let labels = match self.labels.len() {
            0 => self.paths().map(stem).collect(),
            each if each == self.models.len() && each > 1 => self.labels.clone(),
            _ => split_names(&self.labels),
        };
        if labels.len() != self.models.len() {
            let (given, models) = (
                counted(labels.len(), "label"),
                counted(self.models.len(), "model"),
            );
            return Err(usage(format!("--labels has {given} for {models}")));
        }
        let load = |(label, path)| Ok((label, Model::load(path)?));
        labels.into_iter().zip(self.paths()).map(load).collect()
    }
}
