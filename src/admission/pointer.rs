//! JSON Pointers that cost nothing until an operation needs one.

use std::fmt::Write;

use json_patch::jsonptr::PointerBuf;

#[derive(Clone, Copy)]
pub enum Path<'a> {
    /// A whole pointer, already escaped.
    Root(&'a str),
    Key(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub fn key(&'a self, key: &'a str) -> Self {
        Self::Key(self, key)
    }

    pub fn item(&'a self, index: usize) -> Self {
        Self::Item(self, index)
    }

    pub fn to_pointer(self) -> PointerBuf {
        let mut text = String::with_capacity(128);
        self.write_to(&mut text);
        PointerBuf::parse(text).expect("every key is escaped")
    }

    fn write_to(self, text: &mut String) {
        match self {
            Self::Root(pointer) => text.push_str(pointer),
            Self::Key(parent, key) => {
                parent.write_to(text);
                text.push('/');
                let mut rest = key;
                while let Some(at) = memchr::memchr2(b'~', b'/', rest.as_bytes()) {
                    text.extend([&rest[..at], if rest.as_bytes()[at] == b'~' { "~0" } else { "~1" }]);
                    rest = &rest[at + 1..];
                }
                text.push_str(rest);
            }
            Self::Item(parent, index) => {
                parent.write_to(text);
                let _ = write!(text, "/{index}");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_stays_one_step_whatever_it_holds() {
        assert_eq!(Path::Root("/spec").key("a/b~1é").item(10).to_pointer().as_str(), "/spec/a~1b~01é/10");
    }
}
