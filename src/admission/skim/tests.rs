use serde::de::IgnoredAny;
use serde_json::Value;

use super::read;

const SAMPLE: &str = r#"{"a": [0, -12,true,false,null,{},[],[[3]]],"k:{\"é\u00e9\"}":{"a name of over sixteen bytes":"\\\n/"}, "":"\"\\"}"#;

#[test]
fn it_reads_what_the_api_server_writes_and_spaces_after_separators() {
    assert_eq!(read::<Value>(SAMPLE), Some(serde_json::from_str(SAMPLE).unwrap()));
    assert!(read::<IgnoredAny>(SAMPLE).is_some());
}

#[test]
fn whatever_it_accepts_serde_json_reads_alike() {
    let alphabet: Vec<_> = "{}[]\",:\\ \n\t\0-+.01eEuntfé".chars().collect();
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..30_000 {
        let mut text: Vec<_> = SAMPLE.chars().collect();
        for _ in 0..random.usize(1..=3) {
            let (at, inserted) = (
                random.usize(..text.len()),
                random.choice(&alphabet).filter(|_| random.bool()),
            );
            text.splice(at..at + random.usize(..=1), inserted.copied());
        }
        let text = String::from_iter(text);
        if let Some(value) = read::<Value>(&text) {
            assert_eq!(serde_json::from_str(&text).ok(), Some(value), "{text}");
            accepted += 1;
        }
        assert!(
            read::<IgnoredAny>(&text).is_none() || serde_json::from_str::<IgnoredAny>(&text).is_ok(),
            "{text}"
        );
    }
    assert!((3000..27_000).contains(&accepted), "{accepted}");
}

#[test]
fn it_gives_up_on_text_that_is_cut_short_or_nested_deeply() {
    let nested = |depth| "[".repeat(depth) + "0" + &"]".repeat(depth);
    assert!(read::<IgnoredAny>(&nested(63)).is_some() && read::<Value>(&nested(32)).is_some());
    let beginnings = SAMPLE.char_indices().map(|(end, _)| SAMPLE[..end].to_owned());
    for text in beginnings.chain([nested(64), nested(100_000)]) {
        assert!(
            read::<IgnoredAny>(&text).is_none() && read::<Value>(&text).is_none(),
            "{text:.200}"
        );
    }
}

#[test]
fn a_null_is_never_taken_for_a_value() {
    let is_there = |text| read::<Vec<Option<IgnoredAny>>>(text).map(|items| items[1].is_some());
    assert_eq!(
        ["[0,1]", "[0,null]", "[0, null]", "[0,  null]"].map(is_there),
        [Some(true), Some(false), Some(false), None]
    );
}
