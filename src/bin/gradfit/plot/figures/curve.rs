//! A loss curve in block characters.

use gradfit::internal::output::{Align, Table, count, significant};

use super::data::range;
use super::loss::suits_logarithms;

const WIDTH: usize = 60;
const HEIGHT: usize = 6;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// `step` names what the history counts.
pub fn terminal_curve(history: &[f64], step: &str) -> String {
    let Some(last) = history.len().checked_sub(1) else {
        return String::new();
    };
    let (low, high) = range(history.iter().copied());
    let logarithmic = suits_logarithms(history);
    let place = |loss: f64| if logarithmic { loss.ln() } else { loss };
    let eighths_at = |column: usize| {
        let first = column * history.len() / WIDTH;
        let end = ((column + 1) * history.len() / WIDTH).max(first + 1);
        let (_, peak) = range(history[first..end].iter().copied());
        // A flat history gives NaN, which becomes 0.
        let share = (place(peak) - place(low)) / (place(high) - place(low));
        1 + (share * (8 * HEIGHT - 1) as f64).round() as usize
    };
    let columns: Vec<usize> = (0..WIDTH).map(eighths_at).collect();

    let scale = if logarithmic { " (log scale)" } else { "" };
    let heading = format!("Loss{scale} by {}", step.to_lowercase());
    let mut table = Table::new([("", Align::Right), (&heading, Align::Left)]);
    for line in (0..HEIGHT).rev() {
        let block = |eighths: &usize| EIGHTHS[eighths.saturating_sub(8 * line).min(8)];
        let label = match line {
            0 => significant(low, 4),
            _ if line == HEIGHT - 1 => significant(high, 4),
            _ => String::new(),
        };
        table.push([label, columns.iter().map(block).collect()]);
    }
    table.push([String::new(), format!("0{:>1$}", count(last), WIDTH - 1)]);
    table.render()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_falls_from_the_top_left() {
        let curve = terminal_curve(&[2.0, 1.0], "Iteration");
        let lines: Vec<_> = curve.lines().collect();
        assert_eq!(lines[1], format!("2.000  {}", "█".repeat(30)));
        assert_eq!(
            lines[6],
            format!("1.000  {}{}", "█".repeat(30), "▁".repeat(30))
        );
    }

    #[test]
    fn a_single_loss_is_a_flat_line() {
        assert!(terminal_curve(&[0.0], "Epoch").contains(&"▁".repeat(WIDTH)));
    }
}
