//! The one shader of all composed losses: every family and link, and a switch among them.

use std::sync::LazyLock;

use super::distribution::Family;
use super::link::Link;

/// `family_terms` calls `family_NAME`, and `link_curve` calls `link_NAME`, by a place in its list.
pub static COMPOSED: LazyLock<String> = LazyLock::new(|| {
    let families = Family::ALL.iter().map(|family| {
        let own = family.distribution();
        (own.facts().names[0].replace('-', "_"), own.shader())
    });
    let links = (Link::ALL.iter()).map(|link| {
        (
            format!("{link:?}").to_lowercase(),
            link.curve().facts().shader,
        )
    });
    [
        include_str!("../../shaders/family/composed.wgsl"),
        "fn family_terms(mean: f32, log_mean: f32, y: f32, parameter: f32) -> vec4f {\n",
        &switch("family", families, "mean, log_mean, y, parameter", "vec4f"),
        "fn link_curve(eta: f32) -> Curve {\n",
        &switch("link", links, "eta", "Curve"),
    ]
    .concat()
});

/// The rest of a function that chooses among these, and then their own texts.
fn switch(
    kind: &str,
    cases: impl Iterator<Item = (String, &'static str)>,
    arguments: &str,
    result: &str,
) -> String {
    let mut body = format!("    var found: {result};\n    switch job.law.{kind} {{\n");
    let mut texts = String::new();
    for (index, (name, text)) in cases.enumerate().filter(|(_, case)| !case.1.is_empty()) {
        body += &format!("        case {index}u: {{ found = {kind}_{name}({arguments}); }}\n");
        texts += text;
    }
    body + "        default: {}\n    }\n    return found;\n}\n" + &texts
}
