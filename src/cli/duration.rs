//! A duration or a time on the command line.

use std::time::Duration;

use jiff::Timestamp;

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let signed = if text == "0" {
        Ok(jiff::SignedDuration::ZERO)
    } else {
        text.parse()
    };
    let unsigned = signed.ok().and_then(|signed| Duration::try_from(signed).ok());
    unsigned
        .filter(|&given| given <= Duration::from_hours(24 * 366 * 100))
        .ok_or("write a duration of up to 100 years, such as 90s, 10m or 720h")
}

/// A date stands for its start, in UTC.
pub fn time(text: &str) -> Result<Timestamp, &'static str> {
    let of_date = || format!("{text}T00:00:00Z").parse().ok();
    let from_now = || Timestamp::now().checked_add(duration(text).ok()?).ok();
    text.parse().ok().or_else(of_date).or_else(from_now).ok_or(
        "write a date such as 2030-01-31, a time with its zone such as 2030-01-31T18:00:00Z, or a duration such as 48h",
    )
}
