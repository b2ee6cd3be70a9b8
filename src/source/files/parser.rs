//! The YAML parser, and the one input that it must not be given.

use std::io::{Chain, Read};

use libyaml_safer::{Error, EventData, Parser};

/// The deepest real objects, which are CRDs, nest about 40 deep.
pub const MAX_DEPTH: usize = 120;

pub type YamlParser<'t> = Parser<Chain<&'t [u8], &'t [u8]>>;

pub fn parser_of(text: &[u8]) -> YamlParser<'_> {
    let mut parser = Parser::new();
    // kubectl ends the last line too.
    let line_end = if text.ends_with(b"\n") { "" } else { "\n" };
    parser.set_input(text.chain(line_end.as_bytes()));
    parser
}

/// libyaml-safer panics at a tag that a comma ends, as in `[!a, b]`. Only the parser can tell a tag from
/// text, so it reads a copy with `@` for each `!` in doubt. That is text too, but an error where a tag would start.
pub fn first_tag_before_comma(text: &str) -> Option<usize> {
    let in_doubt = marks_before_commas(text);
    if in_doubt.is_empty() {
        return None;
    }
    let mut copy = text.as_bytes().to_vec();
    for &at in &in_doubt {
        copy[at] = b'@';
    }
    let error = first_error(&copy)?;
    // The parser does not count a byte order mark.
    let uncounted = text.strip_prefix('\u{feff}').map_or(0, |rest| text.len() - rest.len());
    let at = uncounted + usize::try_from(error.problem_mark()?.index).ok()?;
    in_doubt.contains(&at).then_some(at)
}

/// It stops where reading would stop anyway, since the parser's work grows with the square of the depth.
fn first_error(text: &[u8]) -> Option<Error> {
    let mut depth = 0;
    for event in parser_of(text) {
        match event.map(|event| event.data) {
            Err(error) => return Some(error),
            Ok(EventData::SequenceStart { .. } | EventData::MappingStart { .. }) => depth += 1,
            Ok(EventData::SequenceEnd | EventData::MappingEnd) => depth -= 1,
            Ok(_) => {}
        }
        // The items of a List do not count their list.
        if depth > MAX_DEPTH + 2 {
            break;
        }
    }
    None
}

/// Where a word has a `!`, and later a comma. A tag of the form `!<...>` may hold commas itself.
fn marks_before_commas(text: &str) -> Vec<usize> {
    let mut found = Vec::new();
    for word in text.split_ascii_whitespace().filter(|word| word.contains('!')) {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let (last_comma, last_after_bracket) = (word.rfind(','), word.rfind(">,"));
        for (at, _) in word.match_indices('!') {
            let comma = if word[at..].starts_with("!<") {
                last_after_bracket
            } else {
                last_comma
            };
            if comma > Some(at) {
                found.push(start + at);
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_in_text_or_in_a_whole_tag_is_no_fault() {
        for text in [
            "a: hi!, b",
            "[hi !x, b]",
            "['!a,', \"!b,\"] # !c,",
            "a: |\n  [!b, c]",
            "[!<tag:yaml.org,2002:str> 1, !!str 2]",
        ] {
            assert_eq!(first_tag_before_comma(text), None, "{text}");
        }
        assert_eq!(first_tag_before_comma("[é!, !<a,b>, c]"), Some(6));
    }

    #[test]
    fn nothing_is_read_past_the_limit_on_nesting() {
        let nested = |depth| format!("{}\n!a,", "[\n".repeat(depth));
        assert!(first_tag_before_comma(&nested(MAX_DEPTH + 2)).is_some());
        assert_eq!(first_tag_before_comma(&nested(10 * MAX_DEPTH)), None);
    }

    #[test]
    fn the_parser_does_not_panic_on_what_passes() {
        const PARTS: [&str; 25] = [
            "\u{feff}", "!", "!", "!!", "!<", ">", ",", ",", "[", "[", "]", "{", "}", " ", "\n", ": ", ":", "?", "a",
            "é", "'", "\"", "&", "%21", "#",
        ];
        let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..30_000 {
            let text: String = (0..random.usize(1..10))
                .map(|_| PARTS[random.usize(..PARTS.len())])
                .collect();
            if first_tag_before_comma(&text).is_some() {
                refused += 1;
            } else {
                parser_of(text.as_bytes()).find_map(Result::err);
            }
        }
        assert!(refused > 500, "{refused}");
    }
}
