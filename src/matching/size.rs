//! About how many bytes each part of a pod takes in a patch.
//!
//! Short items count for more than their JSON, since each costs time and memory whatever its length.

use super::{
    labels::Labels,
    selector::{PreferredTerm, Requirement, Term},
    toleration::Toleration,
    wire::UnknownFields,
};

const PER_OBJECT: usize = 64;
const PER_VALUE: usize = 8;

pub trait Size {
    fn size(&self) -> usize;
}

impl<T: Size> Size for [T] {
    fn size(&self) -> usize {
        self.iter().map(T::size).sum()
    }
}

impl Size for UnknownFields {
    fn size(&self) -> usize {
        PER_VALUE * self.json_length()
    }
}

impl Size for Requirement {
    fn size(&self) -> usize {
        let values: usize = self.values.iter().map(|value| PER_VALUE + value.len()).sum();
        PER_OBJECT + self.key.len() + self.operator.as_str().len() + values + self.unknown.size()
    }
}

impl Size for Term {
    fn size(&self) -> usize {
        PER_OBJECT + self.expressions.size() + self.fields.size() + self.unknown.size()
    }
}

impl Size for PreferredTerm {
    fn size(&self) -> usize {
        PER_OBJECT + self.preference.size() + self.unknown.size()
    }
}

impl Size for Toleration {
    fn size(&self) -> usize {
        let words = [&self.key, self.operator().as_str(), &self.value, self.effect.as_str()];
        PER_OBJECT + words.map(str::len).iter().sum::<usize>() + self.unknown.size()
    }
}

impl Size for Labels {
    fn size(&self) -> usize {
        self.iter()
            .map(|(key, value)| 2 * PER_VALUE + key.len() + value.len())
            .sum()
    }
}
