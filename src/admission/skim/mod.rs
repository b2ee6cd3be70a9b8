//! A quick reader for JSON as the API server writes it.
//!
//! Four fifths of a review are fields that Usher only has to step over, and this does that in under
//! half of `serde_json`'s instructions. It accepts less than `serde_json`, never more, and gives no
//! reasons: where it gives up, the caller asks `serde_json`.

mod tokens;

use serde::de::{self, DeserializeSeed, Visitor};

/// Far deeper than any field that Usher reads, and too shallow to exhaust the stack.
const MAX_DEPTH: u8 = 32;

pub fn read<'a, T: de::Deserialize<'a>>(json: &'a str) -> Option<T> {
    let mut reader = Reader {
        json,
        rest: json.as_bytes(),
        depth: 0,
    };
    let value = T::deserialize(&mut reader).ok()?;
    reader.rest.iter().all(|byte| b" \n".contains(byte)).then_some(value)
}

#[derive(Debug, thiserror::Error)]
#[error("the quick reader gave up")]
struct GaveUp;

impl de::Error for GaveUp {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

struct Reader<'a> {
    json: &'a str,
    /// The end of `json` that is still to be read.
    rest: &'a [u8],
    depth: u8,
}

impl<'a> Reader<'a> {
    #[inline]
    fn take(&mut self, token: &[u8]) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Takes a comma or a colon, and the space that some writers put after it.
    #[inline]
    fn separator(&mut self, separator: u8) -> Result<(), GaveUp> {
        self.rest = self.rest.strip_prefix(&[separator]).ok_or(GaveUp)?;
        self.take(b" ");
        Ok(())
    }

    fn offset_of(&self, end: &[u8]) -> usize {
        self.json.len() - end.len()
    }

    /// What is between a string's quotes, and whether it has an escape.
    fn string(&mut self) -> Result<(&'a str, bool), GaveUp> {
        let inside = self.rest.strip_prefix(b"\"").ok_or(GaveUp)?;
        let (rest, has_escape) = tokens::after_string(inside).ok_or(GaveUp)?;
        self.rest = rest;
        Ok((
            self.json
                .get(self.offset_of(inside)..self.offset_of(rest) - 1)
                .ok_or(GaveUp)?,
            has_escape,
        ))
    }

    /// A number, `true`, `false` or `null`.
    fn scalar(&mut self) -> Result<&'a str, GaveUp> {
        let start = self.offset_of(self.rest);
        self.rest = tokens::after_scalar(self.rest).ok_or(GaveUp)?;
        self.json.get(start..self.offset_of(self.rest)).ok_or(GaveUp)
    }

    /// Reads what is between two brackets.
    #[inline]
    fn within<T>(
        &mut self,
        [open, close]: [u8; 2],
        read: impl FnOnce(Items<'_, 'a>) -> Result<T, GaveUp>,
    ) -> Result<T, GaveUp> {
        if self.depth == MAX_DEPTH || !self.take(&[open]) {
            return Err(GaveUp);
        }
        self.depth += 1;
        let value = read(Items {
            reader: self,
            close,
            is_first: true,
        })?;
        self.depth -= 1;
        if self.take(&[close]) { Ok(value) } else { Err(GaveUp) }
    }
}

impl<'a> de::Deserializer<'a> for &mut Reader<'a> {
    type Error = GaveUp;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, GaveUp> {
        match self.rest.first() {
            Some(b'"') => self.deserialize_str(visitor),
            Some(b'{') => self.deserialize_map(visitor),
            Some(b'[') => self.deserialize_seq(visitor),
            _ => match self.scalar()? {
                "null" => visitor.visit_unit(),
                word @ ("true" | "false") => visitor.visit_bool(word == "true"),
                number if number.starts_with('-') => visitor.visit_i64(number.parse().or(Err(GaveUp))?),
                number => visitor.visit_u64(number.parse().or(Err(GaveUp))?),
            },
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, GaveUp> {
        match self.string()? {
            (text, false) => visitor.visit_borrowed_str(text),
            (text, true) => visitor.visit_string(tokens::unescaped(text).ok_or(GaveUp)?),
        }
    }

    fn deserialize_string<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, GaveUp> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_identifier<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, GaveUp> {
        self.deserialize_str(visitor)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, GaveUp> {
        self.within(*b"[]", |items| visitor.visit_seq(items))
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, GaveUp> {
        self.within(*b"{}", |items| visitor.visit_map(items))
    }

    fn deserialize_struct<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, GaveUp> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value, GaveUp> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, GaveUp> {
        if self.take(b"null") {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, GaveUp> {
        // `deserialize_option` would have missed a `null` behind it.
        if self.rest.starts_with(b" ") {
            return Err(GaveUp);
        }
        self.rest = tokens::after_value(self.rest).ok_or(GaveUp)?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct enum
    }
}

/// The items of a list, or the fields of an object.
struct Items<'r, 'a> {
    reader: &'r mut Reader<'a>,
    close: u8,
    is_first: bool,
}

impl Items<'_, '_> {
    #[inline]
    fn has_next(&mut self) -> Result<bool, GaveUp> {
        if self.reader.rest.first() == Some(&self.close) {
            return Ok(false);
        }
        if !std::mem::take(&mut self.is_first) {
            self.reader.separator(b',')?;
        }
        Ok(true)
    }
}

impl<'a> de::SeqAccess<'a> for Items<'_, 'a> {
    type Error = GaveUp;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, GaveUp> {
        self.has_next()?
            .then(|| seed.deserialize(&mut *self.reader))
            .transpose()
    }
}

impl<'a> de::MapAccess<'a> for Items<'_, 'a> {
    type Error = GaveUp;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, GaveUp> {
        self.has_next()?.then(|| seed.deserialize(Key(self.reader))).transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, GaveUp> {
        self.reader.separator(b':')?;
        seed.deserialize(&mut *self.reader)
    }
}

/// A field's name is a string, whatever the caller would take.
struct Key<'r, 'a>(&'r mut Reader<'a>);

impl<'a> de::Deserializer<'a> for Key<'_, 'a> {
    type Error = GaveUp;

    #[inline]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, GaveUp> {
        self.0.deserialize_str(visitor)
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

#[cfg(test)]
mod tests;
