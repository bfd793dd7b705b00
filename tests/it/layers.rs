//! The shape of the library, read from its source: what may import what.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use gradfit::Family;

/// Each may import only from those before it.
const LAYERS: &str = "base math family data table design backend device dataset solver inference \
                      metrics model analysis fit cv cluster io output plot";

type Name = Vec<String>;

fn name(path: &str) -> Name {
    path.split("::").map(String::from).collect()
}

/// The source of each module, less its unit tests.
fn modules() -> BTreeMap<Name, String> {
    fn walk(path: &Path, module: Name, found: &mut BTreeMap<Name, String>) {
        for entry in fs::read_dir(path).unwrap() {
            let path = entry.unwrap().path();
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let mut inner = module.clone();
            inner.extend((stem != "mod" && stem != "lib").then(|| stem.to_owned()));
            if path.is_dir() {
                walk(&path, inner, found);
            } else if path.extension().is_some_and(|end| end == "rs") && stem != "tests" {
                let text = fs::read_to_string(&path).unwrap();
                let code = text.split("mod tests {").next().unwrap();
                found.insert(inner, code.to_owned());
            }
        }
    }
    let (source, mut found) = (Path::new(env!("CARGO_MANIFEST_DIR")), BTreeMap::new());
    walk(&source.join("src"), Vec::new(), &mut found);
    found
}

/// Spells out the paths of one `use`, whose braces may nest.
fn paths(tree: &str) -> Vec<Name> {
    let (mut prefixes, mut found) = (vec![String::new()], Vec::new());
    for piece in format!("{tree},").split_inclusive(['{', '}', ',']) {
        let (item, mark) = piece.split_at(piece.len() - 1);
        let item = item.split_whitespace().next().unwrap_or_default();
        let path = format!("{}{item}", prefixes.last().unwrap());
        if mark == "{" {
            prefixes.push(path);
            continue;
        }
        found.extend((!item.is_empty()).then(|| name(path.trim_end_matches("::self"))));
        prefixes.truncate(prefixes.len() - usize::from(mark == "}"));
    }
    found
}

/// What each module of the library imports from it, each item named where it is defined.
fn imports() -> BTreeMap<Name, Vec<Name>> {
    let mut modules = modules();
    modules.retain(|module, _| module.first().is_none_or(|top| top != "bin"));
    let absolute = |module: &Name, path: Name| {
        let mut whole = module.clone();
        for (place, part) in path.into_iter().enumerate() {
            match &*part {
                "crate" => whole.clear(),
                "super" => _ = whole.pop(),
                "self" => {}
                _ => {
                    whole.push(part);
                    (place > 0 || modules.contains_key(&whole)).then_some(())?;
                }
            }
        }
        Some(whole)
    };
    let mut written = BTreeMap::new();
    for (module, code) in &modules {
        let starts = [
            "\nuse ",
            "\npub use ",
            "\npub(crate) use ",
            "\npub(super) use ",
        ];
        let trees = starts.iter().flat_map(|start| code.split(start).skip(1));
        let all = trees.flat_map(|tree| paths(tree.split(';').next().unwrap()));
        let own = all.filter_map(|path| absolute(module, path));
        written.insert(module.clone(), own.collect::<Vec<_>>());
    }
    let defined = |path: &Name| {
        let mut path = path.clone();
        while let Some(length) = (1..=path.len()).find(|&n| !modules.contains_key(&path[..n])) {
            let mut passed_on = written[&path[..length - 1]].iter();
            match passed_on.find(|item| item.last() == Some(&path[length - 1])) {
                Some(origin) => path = [origin, &path[length..]].concat(),
                None => break,
            }
        }
        path
    };
    let resolved = |(module, items): (&Name, &Vec<Name>)| {
        (module.clone(), items.iter().map(defined).collect())
    };
    let inner = written.iter().filter(|(module, _)| !module.is_empty());
    inner.map(resolved).collect()
}

#[test]
fn each_layer_imports_only_from_those_below() {
    let rank = |module: &Name| {
        let found = LAYERS.split(' ').position(|layer| layer == module[0]);
        found.unwrap_or_else(|| panic!("{} is not among the layers", module[0]))
    };
    let imports = imports();
    assert!(imports[&name("fit::plan")].contains(&name("base::error::Error")));
    for (module, items) in &imports {
        for item in items {
            assert!(rank(item) <= rank(module), "{module:?} imports {item:?}");
        }
    }
}

#[test]
fn the_files_of_a_folder_form_no_circle() {
    let mut edges = BTreeSet::new();
    for (module, items) in imports() {
        for item in items {
            let fork = module.iter().zip(&item).position(|(a, b)| a != b);
            let sibling = |fork| (module[..=fork].join("::"), item[..=fork].join("::"));

            edges.extend(fork.map(sibling));
        }
    }
    assert!(edges.contains(&("solver::methods".into(), "solver::steps".into())));
    // An import lies on no circle if nothing leads to it, or nothing goes on from it.
    for _ in 0..edges.len() {
        let (starts, ends): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        edges.retain(|(from, to)| ends.contains(from) && starts.contains(to));
    }
    assert!(edges.is_empty(), "{edges:#?}");
}

#[test]
fn only_sources_and_kernels_know_how_rows_are_stored() {
    let insiders = ["data", "table", "design", "backend::cpu", "backend::gpu"].map(name);
    let storage = ["Block", "Element", "RowSource", "Scratch"];
    let storage = storage.map(|item| name(&format!("data::features::{item}")));
    let (imports, modules) = (imports(), modules());
    assert!(imports[&name("backend::cpu::reader")].contains(&storage[0]));
    for (module, items) in &imports {
        let knows = items.iter().any(|item| storage.contains(item))
            || modules[module].contains("features.resident()");
        let may_know = insiders.iter().any(|insider| module.starts_with(insider));
        assert!(may_know || !knows, "{module:?}");
    }
}

#[test]
fn nothing_asks_which_family_it_has() {
    for (module, code) in modules() {
        for line in code.lines() {
            for family in Family::ALL {
                let Some((before, after)) = line.split_once(&format!("Family::{family:?}")) else {
                    continue;
                };
                let before = before.trim_end_matches("Some(");
                let asks = ["== ", "!= "].iter().any(|sign| before.ends_with(sign))
                    || before.contains("matches!")
                    || [" =>", " |", " = "].iter().any(|sign| after.contains(sign));
                assert!(!asks, "{module:?}: {line}");
            }
        }
    }
}
