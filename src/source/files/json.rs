//! Streams JSON, so that a dump of any size needs memory for one object only.
//!
//! `serde_json` parses each value. Its own streaming gives no line for an item, so this walks the List.

use std::{io::Read, ops::Range};

use serde::de::IgnoredAny;

use super::{
    dispatch::{Dispatcher, NO_LIST, TypeMeta},
    document::Origin,
    place::FileError,
    tree::MAX_OBJECT_BYTES,
};
use crate::{objects::without_position, place::Place};

const CHUNK_BYTES: usize = 1 << 20;

pub fn read(input: impl Read, dispatcher: &mut Dispatcher<'_, '_>) -> Result<(), FileError> {
    let file = dispatcher.file.clone();
    let mut stream = Stream {
        file: &file,
        input,
        buffer: Vec::new(),
        kept: 0,
        taken: 0,
        line: 1,
        column: 1,
    };
    while stream.peek()?.is_some() {
        stream.forget();
        read_object(&mut stream, dispatcher)?;
        stream.forget();
    }
    Ok(())
}

fn read_object(stream: &mut Stream<'_, impl Read>, dispatcher: &mut Dispatcher<'_, '_>) -> Result<(), FileError> {
    let mut list_type = TypeMeta::default();
    let [mut is_list, mut has_spec, mut has_odd_items] = [false; 3];
    stream.sequence(b'{', b'}', |stream| {
        let key = stream.string()?;
        stream.expect(b':')?;
        match (key.as_str(), stream.peek()?) {
            ("items", Some(b'[')) => {
                is_list = true;
                dispatcher.start_list(list_type.clone());
                stream.sequence(b'[', b']', |stream| {
                    stream.peek()?;
                    stream.forget();
                    stream.value()?;
                    dispatcher.item(stream.kept_text()?, stream.origin())
                })?;
            }
            ("apiVersion", Some(b'"')) => list_type.api_version = stream.string()?,
            ("kind", Some(b'"')) => list_type.kind = stream.string()?,
            (key, first) => {
                has_odd_items |= key == "items" && first != Some(b'n');
                has_spec |= key == "spec";
                stream.value()?;
            }
        }
        Ok(())
    })?;
    let is_named_list = list_type.is_list(has_spec);
    if is_named_list && has_odd_items {
        Err(stream.error_at(0, NO_LIST))
    } else if is_list || is_named_list {
        dispatcher.end_list(list_type)
    } else {
        dispatcher.object(stream.kept_text()?, stream.origin())
    }
}

struct Stream<'f, R> {
    file: &'f str,
    input: R,
    buffer: Vec<u8>,
    /// Where the text that is still wanted starts in the buffer, and how much of it has been read.
    kept: usize,
    taken: usize,
    /// The place of the kept text in the file.
    line: usize,
    column: usize,
}

impl<R: Read> Stream<'_, R> {
    fn rest(&self) -> &[u8] {
        &self.buffer[self.kept + self.taken..]
    }

    /// Reads more, and says whether there was any.
    fn refill(&mut self) -> Result<bool, FileError> {
        self.buffer.drain(..self.kept);
        self.kept = 0;
        if self.buffer.len() > MAX_OBJECT_BYTES {
            return Err(self.error_at(0, "this object is over 16 MiB"));
        }
        let read = self
            .input
            .by_ref()
            .take(CHUNK_BYTES as u64)
            .read_to_end(&mut self.buffer);
        Ok(read.map_err(|error| FileError::of_file(self.file, error))? > 0)
    }

    fn place_at(&self, offset: usize) -> (usize, usize) {
        let passed = &self.buffer[self.kept..self.kept + offset];
        let characters = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
        match memchr::memrchr(b'\n', passed) {
            Some(last) => (
                self.line + memchr::memchr_iter(b'\n', passed).count(),
                characters(&passed[last..]),
            ),
            None => (self.line, self.column + characters(passed)),
        }
    }

    fn forget(&mut self) {
        (self.line, self.column) = self.place_at(self.taken);
        (self.kept, self.taken) = (self.kept + self.taken, 0);
    }

    fn error_at(&self, offset: usize, message: &str) -> FileError {
        let (line, column) = self.place_at(offset);
        FileError::at(Place::new(self.file, line, column), message)
    }

    fn origin(&self) -> Origin {
        Origin::Json {
            line: self.line,
            column: self.column,
        }
    }

    fn kept_text(&self) -> Result<&str, FileError> {
        std::str::from_utf8(&self.buffer[self.kept..self.kept + self.taken])
            .map_err(|error| self.error_at(error.valid_up_to(), "this is not UTF-8; save the file as UTF-8"))
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<Option<u8>, FileError> {
        loop {
            self.taken += self.rest().len() - self.rest().trim_ascii_start().len();
            if !self.rest().is_empty() || !self.refill()? {
                return Ok(self.rest().first().copied());
            }
        }
    }

    fn skip(&mut self, byte: u8) -> Result<bool, FileError> {
        let is_there = self.peek()? == Some(byte);
        self.taken += usize::from(is_there);
        Ok(is_there)
    }

    fn expect(&mut self, byte: u8) -> Result<(), FileError> {
        if self.skip(byte)? {
            return Ok(());
        }
        Err(self.error_at(
            self.taken,
            &format!("this is not valid JSON: expected `{}`", char::from(byte)),
        ))
    }

    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut each: impl FnMut(&mut Self) -> Result<(), FileError>,
    ) -> Result<(), FileError> {
        self.expect(open)?;
        if self.skip(close)? {
            return Ok(());
        }
        loop {
            each(self)?;
            if !self.skip(b',')? {
                return self.expect(close);
            }
        }
    }

    /// Passes over one value, and returns where it is in the kept text.
    fn value(&mut self) -> Result<Range<usize>, FileError> {
        loop {
            let mut values = serde_json::Deserializer::from_slice(self.rest()).into_iter::<IgnoredAny>();
            let (result, length) = (values.next(), values.byte_offset());
            // At the buffer's end even a whole number may go on, and half of one looks invalid.
            let error = result.and_then(Result::err);
            if error.is_none() && length < self.rest().len() {
                self.taken += length;
                return Ok(self.taken - length..self.taken);
            }
            if let Some(error) = error.filter(|error| !error.is_eof()) {
                let lines_before = self
                    .rest()
                    .split_inclusive(|&byte| byte == b'\n')
                    .take(error.line().saturating_sub(1));
                let at = lines_before.map(<[u8]>::len).sum::<usize>() + error.column();
                if at < self.rest().len() {
                    let message = format!("this is not valid JSON: {}", without_position(&error));
                    return Err(self.error_at(self.taken + at.saturating_sub(1), &message));
                }
            }
            if !self.refill()? {
                return Err(self.error_at(
                    self.taken,
                    "the file ends before this value does; was the dump cut short?",
                ));
            }
        }
    }

    fn string(&mut self) -> Result<String, FileError> {
        let range = self.value()?;
        serde_json::from_slice(&self.buffer[self.kept..][range.clone()])
            .map_err(|_| self.error_at(range.start, "this is not valid JSON: expected a string"))
    }
}
