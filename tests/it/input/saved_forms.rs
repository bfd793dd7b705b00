//! A table gives the same fit however it was saved.

use std::fmt::Write;

use gradfit::internal::design::Roles;

use super::{HOUSES, fit, gzip, load, model, rows};
use crate::command::{Outcome, Sandbox};

fn each_line(edit: impl Fn(&str) -> String) -> String {
    HOUSES.lines().map(|line| edit(line) + "\n").collect()
}

fn each_cell(delimiter: &str, edit: impl Fn(usize, &str) -> String) -> String {
    each_line(|line| {
        let cells = line.split(',').enumerate().map(|(j, cell)| edit(j, cell));
        cells.collect::<Vec<_>>().join(delimiter)
    })
}

/// With a separator before the hundreds of each number that has thousands.
fn grouped(cell: &str, separator: &str, decimal: &str) -> String {
    let mut cell = cell.replace('.', decimal);
    let whole = cell.find(decimal).unwrap_or(cell.len());
    if cell[..whole].parse().is_ok_and(|x: i32| x.abs() >= 1000) {
        cell.insert_str(whole - 3, separator);
    }
    cell
}

fn utf16(to_bytes: fn(u16) -> [u8; 2], mark: &str) -> Vec<u8> {
    let text = format!("{mark}{HOUSES}");
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn forms_that_need_no_word_give_the_clean_fit() {
    let clean = model(fit(HOUSES, ""));
    let truth = |j, cell: &str| match (j, cell) {
        (3, "1") => "TRUE".into(),
        (3, "0") => "false".into(),
        _ => cell.to_owned(),
    };
    let texts = [
        ("byte-order mark", format!("\u{feff}{HOUSES}")),
        ("CRLF", HOUSES.replace('\n', "\r\n")),
        ("CR", HOUSES.replace('\n', "\r")),
        ("doubled CR", HOUSES.replace('\n', "\r\r\n")),
        ("no last line end", HOUSES.trim_end().into()),
        ("DOS end mark", format!("{HOUSES}\u{1a}")),
        ("semicolons", HOUSES.replace(',', ";")),
        ("tabs", HOUSES.replace(',', "\t")),
        ("bars", HOUSES.replace(',', "|")),
        ("aligned", each_cell(" ", |_, cell| format!("{cell:>9}"))),
        ("decimal commas", HOUSES.replace(',', ";").replace('.', ",")),
        (
            "quoted decimal commas",
            each_cell(";", |_, c| format!("\"{}\"", c.replace('.', ","))),
        ),
        ("quoted", each_cell(",", |_, cell| format!("\"{cell}\""))),
        ("padded", each_cell(",", |_, cell| format!(" {cell}\t"))),
        ("padded quotes", each_cell(", ", |_, c| format!("\"{c}\" "))),
        (
            "blank rows",
            HOUSES.replace("\n9", "\n\n  \n,,,,\n9") + "\n,,,,\n",
        ),
        ("comments", format!("# exported, \"today\n#\n{HOUSES}")),
        ("commented header", format!("# {HOUSES}")),
        ("Excel's hint", format!("sep=,\n{HOUSES}")),
        ("trailing delimiter", each_line(|line| format!("{line},"))),
        ("in the header alone", HOUSES.replace("price", "price,")),
        (
            "in the rows alone",
            each_line(|l| format!("{l},")).replace("price,", "price"),
        ),
        ("spacer column", each_line(|line| format!(",{line}"))),
        ("truth values", each_cell(",", truth)),
        ("typographic minus", HOUSES.replace('-', "\u{2212}")),
        ("decomposed accent", HOUSES.replacen('ü', "u\u{308}", 1)),
        (
            "thousands commas",
            each_cell("\t", |_, c| grouped(c, ",", ".")),
        ),
        (
            "thousands points",
            each_cell(";", |_, c| grouped(c, ".", ",")),
        ),
        (
            "thousands spaces",
            each_cell(";", |_, c| grouped(c, "\u{a0}", ",")),
        ),
    ];
    let texts = texts.map(|(form, text)| (form, text.into_bytes()));
    let (start, end) = HOUSES.as_bytes().split_at(100);
    let binaries = [
        ("UTF-16LE", utf16(u16::to_le_bytes, "\u{feff}")),
        ("UTF-16BE", utf16(u16::to_be_bytes, "\u{feff}")),
        ("gzip", gzip(HOUSES.as_bytes())),
        ("gzip in two members", [gzip(start), gzip(end)].concat()),
    ];
    for (form, bytes) in texts.into_iter().chain(binaries) {
        let outcome = fit(bytes, "");
        assert_eq!(outcome.stderr, "", "{form}");
        assert_eq!(model(outcome), clean, "{form}");
    }
}

#[test]
fn titles_and_comments_are_skipped_aloud() {
    let clean = model(fit(HOUSES, ""));
    for title in [
        "House prices\n\n",
        "House prices,,,,\n,,,,\n",
        "Exported,2024-01-31\nRows,8\n\n",
        "Exported by,Ada,,,\nRows,8,,,\n",
        "Building,,Place,,Sale\n",
    ] {
        let outcome = fit(format!("{title}{HOUSES}"), "");
        assert_eq!(model(outcome.says("line 1 (").says("is skipped")), clean);
    }
    let noted = fit(HOUSES.replace("\n990", "\n# second survey\n990"), "");
    assert_eq!(model(noted.says("1 comment line, from line 7")), clean);
}

#[test]
fn the_flag_in_each_message_settles_its_doubt() {
    let clean = model(fit(HOUSES, ""));
    let latin1 = HOUSES.chars().map(|c| c as u8).collect();
    let cases: [(Vec<u8>, &str, &str); 5] = [
        (
            latin1,
            "line 2: the text is not UTF-8",
            "--encoding windows-1252",
        ),
        (utf16(u16::to_le_bytes, ""), "UTF-16", "--encoding utf-16le"),
        (
            HOUSES.replace("2100", "\"2,100\"").into(),
            "\"2,100\" on line 3",
            "--decimal .",
        ),
        (
            HOUSES.replacen("Bern", "bern", 1).into(),
            "\"Bern\" beside \"bern\"",
            "--ignore-case",
        ),
        (
            HOUSES.replace("rooms", "size").into(),
            "duplicate",
            "--names size,rooms,town,garden,price",
        ),
    ];
    for (bytes, cause, flag) in cases {
        let option = flag.split(' ').next().unwrap();
        fit(&bytes, "").exits(1).says(cause).says(option);
        assert_eq!(model(fit(&bytes, flag)), clean, "{flag}");
    }
}

#[test]
fn a_doubtful_first_line_is_never_taken_in_silence() {
    let body = "0.5,1.5,2\n1.5,0.25,3\n2.5,4,1\n3.5,1,7\n";
    fit(format!("0,1,2\n{body}"), "")
        .exits(1)
        .says("--header or --no-header");
    fit(format!("2019,2020,2021\n{body}"), "").says("add --header");
    fit(format!("x,2,3\n{body}"), "").says("add --no-header");
    fit(format!("7,8\n{body}"), "")
        .exits(1)
        .says("line 1")
        .says("--skip 1");
    assert_eq!(
        model(fit(format!("7,8\n{body}"), "--skip 1")),
        model(fit(body, ""))
    );
    assert_eq!(
        model(fit(body.replace(',', "  ").replace('.', ","), "")),
        model(fit(body, ""))
    );
    let quoted = each_cell(",", |_, cell| match cell.contains('.') {
        true => format!("\"{}\"", cell.replace('.', ",")),
        false => cell.into(),
    });
    assert_eq!(
        model(fit(quoted, "").says("is read as 1204.5")),
        model(fit(HOUSES, ""))
    );
    fit("a;y\n1.200;1\n950;2\n3.400;4\n", "").says("is read as 1200");
}

#[test]
fn standard_input_reads_like_a_file() {
    let folder = Sandbox::new();
    let file = std::fs::File::open(folder.write("in", gzip(HOUSES.as_bytes())).path("in"));
    let piped = Outcome::of(folder.command("fit - --json").stdin(file.unwrap()));
    assert_eq!(model(piped), model(fit(HOUSES, "")));
}

#[test]
fn a_file_of_many_chunks_keeps_its_rows_words_and_line_numbers() {
    let (mut text, mut expected, mut lines) = ("x,note,y\r\n".to_owned(), Vec::new(), 1);
    for row in 0..150_000u32 {
        // Levels first appear in different chunks, and some hold a line end.
        let level = (row / 40_000 + row % 2) as usize;
        let note = ["a", "\"b\r\n1,2\"", "\"c \"\"q\"\"\"", "d 5\" pipe", "e"][level];
        let gap = if row % 997 == 0 { "\r\n" } else { "" };
        write!(text, "{row}.5,{note},{}\r\n{gap}", row % 7).unwrap();
        lines += 1 + usize::from(level == 1) + gap.len() / 2;
        let indicators = (1..5).map(|j| f64::from(j == level));
        let cells = [f64::from(row) + 0.5].into_iter().chain(indicators);
        expected.push(cells.chain([f64::from(row % 7)]).collect::<Vec<_>>());
    }
    let training = load(&text, &Roles::default()).unwrap();
    assert_eq!(training.data.names()[1..3], ["note=b\n1,2", "note=c \"q\""]);
    assert!(rows(&training) == expected);
    let error = load(text + "inf,a,1", &Roles::default()).err().unwrap();
    assert!(
        error.to_string().contains(&format!("line {}:", lines + 1)),
        "{error}"
    );
}
