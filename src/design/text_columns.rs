//! Telling a column of labels from text that would make a senseless model.

use crate::Error;
use crate::base::settings::{CATEGORICAL, DECIMAL, FEATURES, IGNORE, MISSING_MARKERS};
use crate::base::wording::{count, quote};
use crate::table::units::Amount;
use crate::table::{
    ColumnView, Declared, Distinct, FEW_VALUES as FEW, Notation, Value, is_mostly_unique,
};

/// Why a text column is not taken as labels unless the user says so.
pub struct Trouble {
    pub name: String,
    /// Follows the column's name.
    pub cause: String,
    /// Whether it looks like numbers that failed to be read, rather than something to leave out.
    pub is_numbers: bool,
}

/// What is wrong with a word where a number belongs, to follow a column's name.
pub fn stray_word(word: &str) -> String {
    let (shown, remedy) = (quote(word), remedy(word));
    format!("has {shown} where a number belongs; {remedy}")
}

fn remedy(word: &str) -> String {
    let reading = |mark: char, number: f64| format!("{} to read it as {number}", DECIMAL.to(mark));
    let amount = Amount::of(word);
    match (amount.value(Notation::POINT), amount.value(Notation::COMMA)) {
        (Some(a), Some(b)) if a == b && amount.digits != word => {
            "write all of the column's numbers alike, with one symbol or none".into()
        }
        (Some(a), Some(b)) if a != b => format!("add {}, or {}", reading('.', a), reading(',', b)),
        (Some(number), _) => format!("add {}", reading('.', number)),
        (_, Some(number)) => format!("add {}", reading(',', number)),
        _ if is_dressed_number(word) => {
            "write it as a plain number, with no unit, symbol or brackets".into()
        }
        _ => format!(
            "correct it, or add {} if it means missing",
            MISSING_MARKERS.listing(&[word])
        ),
    }
}

/// A number with a currency, a unit, a percent sign or an accountant's minus.
fn is_dressed_number(word: &str) -> bool {
    let bare = word.trim_start_matches(|c: char| "-+$€£¥₹(".contains(c) || c.is_whitespace());
    let bare = bare.trim_end_matches(|c: char| !c.is_ascii_digit());
    Notation::any_reads(bare)
}

/// A number such as 20210301.
pub fn is_compact_date(number: f64) -> bool {
    let digits = number as u32;
    f64::from(digits) == number
        && (1900..2100).contains(&(digits / 10_000))
        && (1..=12).contains(&(digits / 100 % 100))
        && (1..=31).contains(&(digits % 100))
}

fn is_date(word: &str) -> bool {
    const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
    let parts = word.split(|c: char| !c.is_ascii_digit());
    let lengths: Vec<usize> = parts.map(str::len).filter(|&length| length > 0).collect();
    let is_month = |part: &str| {
        let start = part.get(..3).unwrap_or_default();
        MONTHS.split(' ').any(|m| m.eq_ignore_ascii_case(start))
    };
    let has_only_marks = !word.chars().take(10).any(char::is_alphabetic);
    match lengths[..] {
        [4, 1..=2, 1..=2, ..] | [1..=2, 1..=2, 2 | 4, ..] if has_only_marks => true,
        // ISO's compact form, 20210301T120000.
        [8, 2 | 4 | 6, ..] => {
            word.get(8..9).is_some_and(|mark| "T _-".contains(mark))
                && word[..8].parse().is_ok_and(is_compact_date)
        }
        [1..=2, 2 | 4, ..] => word.split(|c: char| !c.is_alphabetic()).any(is_month),
        _ => false,
    }
}

impl Trouble {
    pub fn new(column: ColumnView<'_>, cause: String) -> Self {
        Self {
            name: column.name.clone(),
            cause,
            is_numbers: false,
        }
    }

    pub fn of_infinity(column: ColumnView<'_>, live: &[bool]) -> Option<Self> {
        let is_infinite = |&row: &usize| live[row] && column.cell(row).is_infinite();
        let place = column.table.place((0..live.len()).find(is_infinite)?);
        let cause = format!("is infinite on {place}: correct it, or empty the cell");
        Some(Self::new(column, cause))
    }

    /// Judges a column that holds some words.
    pub fn find(column: ColumnView<'_>, distinct: &Distinct) -> Option<Self> {
        if column.declared == Declared::OrderedLabels {
            return None;
        }
        let (table, values) = (column.table, &distinct.values);
        let cells = |test: &dyn Fn(&Value) -> bool| -> usize {
            values.iter().filter(|v| test(v)).map(|v| v.count).sum()
        };
        let present = cells(&|_| true);
        let mostly = |test: &dyn Fn(&Value) -> bool| 2 * cells(test) > present;
        let word = values.iter().find(|value| value.number.is_none())?;
        let example = |v: &Value| format!("{} on {}", quote(&v.label), table.place(v.first_row));
        let words = values.iter().filter(|v| v.number.is_none()).count();
        let numbers = values.len() - words;

        let is_unique = is_mostly_unique(values.len(), present);
        // A few values such as `1st` or `36 months` are labels. `45%` and `1,234` never are.
        let is_amount = |v: &Value| {
            let has_letters = v.label.contains(char::is_alphabetic) || v.label.ends_with('+');
            v.number.is_some()
                || is_dressed_number(&v.label) && (values.len() > FEW || is_unique || !has_letters)
        };
        let strays = values.iter().filter(|v| !is_amount(v)).count();
        let has_few_strays = strays <= FEW || 20 * cells(&|v| !is_amount(v)) < present;
        let is_numbers = mostly(&is_amount) && (has_few_strays || !is_unique)
            || has_few_strays && (numbers > FEW || numbers > words);
        // Declared text is doubted only where it has many numbers beside some words.
        let is_plain = |value: &Value| value.label.parse::<f64>().is_ok();
        let is_believed = column.declared.is_labels()
            && (values.iter().all(is_plain)
                || values.len() <= FEW && !mostly(&|v| is_amount(v) && !is_plain(v)));
        // Two spellings of a number, such as 3.1 and 3.10, are a sign of labels.
        let has_twins = values.iter().any(|v| v.number.is_none() && is_plain(v));
        let has_twins = has_twins && !column.declared.is_labels() && numbers > 0;
        let is_numbers = is_numbers && !is_believed && !has_twins;
        let stray = values.iter().find(|value| !is_amount(value));

        let cause = if is_numbers {
            let word = stray.unwrap_or(word);
            let is_second_header = words == 1 && word.count == 1 && word.first_row == 0;
            let remedy = match is_second_header && !is_dressed_number(&word.label) {
                true => remedy(&word.label) + "; if the line holds units or more names, remove it",
                false => remedy(&word.label),
            };
            format!("has {} where a number belongs: {remedy}", example(word))
        } else if mostly(&|value| is_date(&value.label)) {
            let example = example(word);
            format!("holds dates, such as {example}; to use them, write them as numbers of days")
        } else if is_unique {
            let (distinct, rows) = (values.len(), count(present, "row"));
            format!("is mostly unique text, with {distinct} different values in {rows}")
        } else {
            return None;
        };
        Some(Self {
            name: column.name.clone(),
            cause,
            is_numbers,
        })
    }

    /// One message for all the columns, with the setting that gets past all of them.
    pub fn refuse(file: &str, troubles: &[Self]) -> Error {
        const SHOWN: usize = 500;
        let line = |trouble: &Self| format!("{} {}", quote(&trouble.name), trouble.cause);
        let mut message = match troubles {
            [only] => format!("{file}: column {}", line(only)),
            _ => {
                let lines: Vec<_> = troubles.iter().take(SHOWN).map(line).collect();
                let columns = count(troubles.len(), "column");
                format!(
                    "{file}: {columns} cannot be used as they are\n  {}",
                    lines.join("\n  ")
                )
            }
        };
        if troubles.len() > SHOWN {
            message += &format!("\n  and {} more", troubles.len() - SHOWN);
        }
        let names: Vec<&str> = troubles.iter().map(|t| t.name.as_str()).collect();
        let ignore = IGNORE.listing(&names);
        message += &match troubles {
            [only] => format!(
                ". {} {ignore} to leave it out, or {} for an indicator of each value",
                if only.is_numbers {
                    "Otherwise add"
                } else {
                    "Add"
                },
                CATEGORICAL.listing(&names)
            ),
            _ if names.len() > SHOWN => format!("\n{FEATURES} chooses the columns to use."),
            _ => format!(
                "\nTo leave them out, add {ignore} (a column named in {CATEGORICAL} gets an \
                 indicator of each value instead)"
            ),
        };
        Error::Data(message)
    }
}
