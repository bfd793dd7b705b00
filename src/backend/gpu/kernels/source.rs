//! A shader's whole text: its own file, all that it imports, and the host's constants.
//!
//! A line `#import shared/rows` brings in that file, once. A name in braces is the host's choice.

use std::fmt::Display;

/// Each file's name within `shaders/`, and its text.
pub const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/shaders.rs"));

/// Empty for an unknown name, so that the compiler says what is missing.
pub fn file(name: &str) -> &'static str {
    let found = FILES.iter().find(|(other, _)| *other == name);
    found.map_or("", |(_, text)| text)
}

pub struct Source {
    declarations: String,
    choices: Vec<(&'static str, &'static str)>,
}

impl Source {
    pub fn new(threads: u32) -> Self {
        Self {
            declarations: format!("const THREADS = {threads}u;\n"),
            choices: Vec::new(),
        }
    }

    pub fn declare(mut self, declaration: impl Display) -> Self {
        self.declarations += &format!("{declaration};\n");
        self
    }

    pub fn constant(self, name: &str, value: impl Display) -> Self {
        self.declare(format_args!("const {name} = {value}"))
    }

    pub fn counts<const N: usize>(self, counts: [(&str, u32); N]) -> Self {
        let add = |source: Self, (name, count)| source.constant(name, format_args!("{count}u"));
        counts.into_iter().fold(self, add)
    }

    pub fn choose(mut self, name: &'static str, text: &'static str) -> Self {
        self.choices.push((name, text));
        self
    }

    pub fn link(mut self, kernel: &str, subgroups: bool) -> String {
        let twin = if subgroups { "subgroup" } else { "portable" };
        self = self.choose("{lanes}", file(&format!("shared/lanes_{twin}")));
        let (mut names, mut next, mut text) = (vec![kernel], 0, String::new());
        while let Some(&name) = names.get(next) {
            let chosen = self.choices.iter().find(|(other, _)| *other == name);
            for line in chosen.map_or(file(name), |(_, text)| text).lines() {
                match line.strip_prefix("#import ") {
                    Some(import) if names.contains(&import) => {}
                    Some(import) => names.push(import),
                    // Only the start of a shader may enable extensions.
                    None if line.starts_with("enable ") => text.insert_str(0, &format!("{line}\n")),
                    None => text.extend([line, "\n"]),
                }
            }
            next += 1;
        }
        text + &self.declarations + &file(&format!("shared/entry_{twin}")).replace("KERNEL", kernel)
    }
}
