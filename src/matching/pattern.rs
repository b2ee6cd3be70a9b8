//! Names with `*` in them.

use std::cmp::max_by_key;

/// A name in which `*` stands for any run of characters, and nothing else is special.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern {
    text: String,
    first_star: Option<usize>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            first_star: text.find('*'),
        }
    }

    pub fn all(texts: &[impl std::ops::Deref<Target = str>]) -> Vec<Self> {
        texts.iter().map(|text| Self::new(text)).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// A pattern for the names that match both, if any do. It may be narrower than all of those.
    pub fn and(&self, other: &Self) -> Option<Self> {
        let mut ways = vec![self.text.clone(), other.text.clone()];
        if let [Some((a, own)), Some((b, others))] = [self, other].map(|one| one.text.split_once('*')) {
            let [(c, y), (d, z)] = [own, others].map(|rest| rest.rsplit_once('*').unwrap_or(("", rest)));
            let [start, end] = [(a, b), (y, z)].map(|(left, right)| max_by_key(left, right, |part| part.len()));
            ways.push(format!("{start}*{c}*{d}*{end}"));
        }
        ways.iter()
            .find(|way| self.matches(way) && other.matches(way))
            .map(|way| Self::new(way))
    }

    pub fn is_exact(&self) -> bool {
        self.first_star.is_none()
    }

    pub fn matches(&self, name: &str) -> bool {
        super::work::count(1);
        let Some(star) = self.first_star else {
            return self.text == name;
        };
        let Some(name) = name.strip_prefix(&self.text[..star]) else {
            return false;
        };
        let rest = &self.text[star + 1..];
        let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
        name.strip_suffix(tail).is_some_and(|inner| {
            middle
                .split('*')
                .try_fold(inner, |left, part| Some(left.split_once(part)?.1))
                .is_some()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_star_is_special() {
        for (pattern, name, expected) in [
            ("a", "a", true),
            ("a", "ab", false),
            ("*", "", true),
            ("a-*", "a-", true),
            ("a*a", "a", false),
            ("*b*d*", "abcde", true),
            ("*d*b*", "abcde", false),
            ("a.?", "abc", false),
        ] {
            assert_eq!(Pattern::new(pattern).matches(name), expected, "{pattern} {name}");
        }
    }
}
