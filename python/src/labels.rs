//! A number for each of a few labels.

use gradfit::internal::data::MAX_CLASSES;

/// Zero has two forms as a float, and one more label shows that there are too many.
pub const MOST_LABELS: usize = MAX_CLASSES + 2;
const SLOTS: usize = (2 * MOST_LABELS).next_power_of_two();

/// Open addressing in a table that never grows. A lookup is one multiplication and a branch that
/// is rarely missed, whatever the order of the labels, so a pass keeps up with memory.
pub struct LabelTable {
    slots: Box<[Option<(u64, f64)>; SLOTS]>,
}

impl LabelTable {
    /// Sums the values of each label, and stops once it holds [`MOST_LABELS`].
    pub fn of(rows: impl IntoIterator<Item = (u64, f64)>) -> Self {
        let mut table = Self {
            slots: Box::new([None; SLOTS]),
        };
        let mut labels = 0;
        for (label, value) in rows {
            match &mut table.slots[table.place(label)] {
                Some((_, total)) => *total += value,
                empty => {
                    *empty = Some((label, value));
                    labels += 1;
                    if labels == MOST_LABELS {
                        break;
                    }
                }
            }
        }
        table
    }

    #[inline]
    pub fn value(&self, label: impl Into<u64>) -> f64 {
        self.slots[self.place(label.into())].map_or(0.0, |(_, value)| value)
    }

    pub fn entries(&self) -> Vec<(u64, f64)> {
        self.slots.iter().flatten().copied().collect()
    }

    /// The label's slot, or the empty one where it belongs.
    #[inline]
    fn place(&self, label: u64) -> usize {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        // Whole floats differ only in their high bits, which a product would not spread.
        let hash = (label ^ (label >> 32)).wrapping_mul(GOLDEN_RATIO);
        let mut place = (hash >> (u64::BITS - SLOTS.ilog2())) as usize;
        while self.slots[place].is_some_and(|(other, _)| other != label) {
            place = (place + 1) % SLOTS;
        }
        place
    }
}
