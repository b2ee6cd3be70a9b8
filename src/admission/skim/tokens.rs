//! Steps over JSON. Each function returns the text after what it passed, or `None` where that is no
//! JSON or is spelled in a way that the API server never spells it.

#![expect(clippy::inline_always, reason = "a call costs as much as passing a usual string")]

use wide::u8x16;

/// Passes any one value, and checks its syntax all the way down.
pub fn after_value(mut text: &[u8]) -> Option<&[u8]> {
    let mut open = Brackets::NONE;
    loop {
        text = match text {
            [b'"', rest @ ..] => after_string(rest)?.0,
            [b'{', b'}', rest @ ..] | [b'[', b']', rest @ ..] => rest,
            [b'{', rest @ ..] => {
                (open, text) = (open.push(true)?, after_key(rest)?);
                continue;
            }
            [b'[', rest @ ..] => {
                (open, text) = (open.push(false)?, rest);
                continue;
            }
            [b' ', rest @ ..] => {
                text = rest;
                continue;
            }
            _ => after_scalar(text)?,
        };
        text = loop {
            match (text, open.is_in_object()) {
                _ if open == Brackets::NONE => return Some(text),
                ([b',', rest @ ..], true) => break after_key(rest)?,
                ([b',', rest @ ..], false) => break rest,
                ([b'}', rest @ ..], true) | ([b']', rest @ ..], false) => (open, text) = (open.pop(), rest),
                _ => return None,
            }
        };
    }
}

/// A bit for each open bracket, set for an object's, below a leading one.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Brackets(u64);

impl Brackets {
    const NONE: Self = Self(1);

    fn push(self, is_object: bool) -> Option<Self> {
        Some(Self(self.0.checked_mul(2)? | u64::from(is_object)))
    }

    fn pop(self) -> Self {
        Self(self.0 >> 1)
    }

    fn is_in_object(self) -> bool {
        self.0 & 1 == 1
    }
}

#[inline(always)]
fn after_key(text: &[u8]) -> Option<&[u8]> {
    let ([b'"', name @ ..] | [b' ', b'"', name @ ..]) = text else {
        return None;
    };
    after_string(name)?.0.strip_prefix(b":")
}

/// Starts after the opening quote. Also tells whether the string has an escape.
#[inline(always)]
pub fn after_string(mut text: &[u8]) -> Option<(&[u8], bool)> {
    let mut has_escape = false;
    loop {
        let block = u8x16::from(text.first_chunk().copied().unwrap_or_else(|| padded(text)));
        let is = |byte| block.cmp_eq(u8x16::splat(byte));
        let is_control = block.min(u8x16::splat(0x1f)).cmp_eq(block);
        let stops = (is(b'"') | is(b'\\') | is_control).move_mask();
        if stops == 0 {
            text = text.get(16..)?;
            continue;
        }
        match text.get(stops.trailing_zeros() as usize..)? {
            [b'"', rest @ ..] => return Some((rest, has_escape)),
            [b'\\', rest @ ..] => (text, has_escape) = (after_escape(rest)?, true),
            _ => return None,
        }
    }
}

#[cold]
fn padded(end: &[u8]) -> [u8; 16] {
    std::array::from_fn(|index| end.get(index).copied().unwrap_or(0))
}

fn after_escape(text: &[u8]) -> Option<&[u8]> {
    match text {
        [b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => Some(rest),
        [b'u', a, b, c, d, rest @ ..] if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit) => Some(rest),
        _ => None,
    }
}

/// The text of a string that [`after_string`] has passed.
pub fn unescaped(inside: &str) -> Option<String> {
    let (mut text, mut bytes) = (Vec::with_capacity(inside.len()), inside.bytes());
    while let Some(byte) = bytes.next() {
        // JSON in an annotation, such as Usher's own record, has many escapes and all of this kind.
        match if byte == b'\\' {
            bytes.next().filter(|escaped| b"\"\\".contains(escaped))
        } else {
            Some(byte)
        } {
            Some(byte) => text.push(byte),
            None => return serde_json::from_str(&format!("\"{inside}\"")).ok(),
        }
    }
    String::from_utf8(text).ok()
}

/// Of a number it passes only the whole part, so whatever follows a fraction is refused.
pub fn after_scalar(text: &[u8]) -> Option<&[u8]> {
    match text {
        [b'0', rest @ ..] => Some(rest),
        [b'1'..=b'9', rest @ ..] | [b'-', b'1'..=b'9', rest @ ..] => {
            rest.get(rest.iter().take_while(|byte| byte.is_ascii_digit()).count()..)
        }
        _ => text
            .strip_prefix(b"true")
            .or_else(|| text.strip_prefix(b"false"))
            .or_else(|| text.strip_prefix(b"null")),
    }
}
