//! Something for each column, which for millions of numbered ones is made only if it is asked for.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The names of the features.
pub type FeatureNames = ColumnList<String>;

/// It dereferences to a vector. Cloning shares that.
#[derive(Clone)]
pub struct ColumnList<T> {
    numbers: Option<Range<usize>>,
    items: Arc<OnceLock<Vec<T>>>,
}

/// What a column has when nothing is known of it but its number.
pub trait OfNumber: Clone {
    fn of_number(number: usize) -> Self;
}

impl OfNumber for String {
    fn of_number(number: usize) -> Self {
        number.to_string()
    }
}

impl<T: OfNumber> ColumnList<T> {
    pub fn numbered(numbers: Range<usize>) -> Self {
        Self {
            numbers: Some(numbers),
            items: Arc::default(),
        }
    }

    /// Present if the list was made by [`Self::numbered`], and has not changed.
    pub fn numbers(&self) -> Option<Range<usize>> {
        self.numbers.clone()
    }

    pub fn len(&self) -> usize {
        (self.numbers.as_ref()).map_or_else(|| self.deref().len(), Range::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One item, without making the others.
    pub fn at(&self, column: usize) -> Cow<'_, T> {
        match &self.numbers {
            Some(numbers) => Cow::Owned(T::of_number(numbers.start + column)),
            None => Cow::Borrowed(&self[column]),
        }
    }

    /// The items that are more than a number: all, or none.
    pub fn listed(&self) -> &[T] {
        if self.numbers.is_some() { &[] } else { self }
    }
}

impl<T: OfNumber> Deref for ColumnList<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        (self.items).get_or_init(|| self.numbers().unwrap_or(0..0).map(T::of_number).collect())
    }
}

impl<T: OfNumber> DerefMut for ColumnList<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        _ = Deref::deref(self);
        self.numbers = None;
        (Arc::make_mut(&mut self.items).get_mut()).expect("the items have just been made")
    }
}

impl<T> From<Vec<T>> for ColumnList<T> {
    fn from(items: Vec<T>) -> Self {
        Self {
            numbers: None,
            items: Arc::new(items.into()),
        }
    }
}

impl<T> Default for ColumnList<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> FromIterator<T> for ColumnList<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<'l, T: OfNumber> IntoIterator for &'l ColumnList<T> {
    type Item = &'l T;
    type IntoIter = std::slice::Iter<'l, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: OfNumber + PartialEq> PartialEq for ColumnList<T> {
    fn eq(&self, other: &Self) -> bool {
        self.numbers.is_some() && self.numbers == other.numbers
            || self.len() == other.len() && (0..self.len()).all(|j| self.at(j) == other.at(j))
    }
}

impl<T: OfNumber + fmt::Debug> fmt::Debug for ColumnList<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}

impl<T: OfNumber + Serialize> Serialize for ColumnList<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.deref().serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ColumnList<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from)
    }
}
