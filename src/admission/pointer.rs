//! JSON Pointers that cost nothing until an operation needs one.

use std::io::Write;

#[derive(Clone, Copy)]
pub enum Path<'a> {
    Root(&'static str),
    Field(&'a Path<'a>, &'static str),
    Key(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    /// A step of Usher's own, spelled as in a pointer.
    pub fn field(&'a self, name: &'static str) -> Self {
        Self::Field(self, name)
    }

    /// A step that may hold any text.
    pub fn key(&'a self, key: &'a str) -> Self {
        Self::Key(self, key)
    }

    pub fn item(&'a self, index: usize) -> Self {
        Self::Item(self, index)
    }

    /// Writes the pointer as the inside of a JSON string.
    pub fn write_to(&self, json: &mut Vec<u8>) {
        match *self {
            Self::Root(pointer) => json.extend(pointer.as_bytes()),
            Self::Field(parent, name) => {
                parent.write_to(json);
                json.push(b'/');
                json.extend(name.as_bytes());
            }
            Self::Key(parent, key) => {
                parent.write_to(json);
                let quoted = serde_json::Value::from(key.replace('~', "~0").replace('/', "~1")).to_string();
                let _ = write!(json, "/{}", &quoted[1..quoted.len() - 1]);
            }
            Self::Item(parent, index) => {
                parent.write_to(json);
                json.push(b'/');
                super::append(json, &index);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_stays_one_step_whatever_it_holds() {
        let mut json = b"\"".to_vec();
        Path::Root("/spec")
            .field("labels")
            .key("a/b~1é\"\\\n")
            .item(10)
            .write_to(&mut json);
        json.push(b'"');
        assert_eq!(
            serde_json::from_slice::<String>(&json).unwrap(),
            "/spec/labels/a~1b~01é\"\\\n/10"
        );
    }
}
