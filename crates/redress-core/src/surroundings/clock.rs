//! The date, and the time of day.

use jiff::civil::{Date, DateTime, Weekday};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::{Clues, Factor, Proposal, Variation, one_by_one, time_zone};
use crate::contrast::Contrast;
use crate::pattern;

pub fn propose(clues: &Clues<'_>) -> Proposal {
    let now = moment(&clues.machine.now).unwrap_or_default();
    let is_apart = |it: &DateTime| it.duration_since(now).abs() > SignedDuration::from_mins(30);
    let reported = clues.machine.reported_at.as_deref().and_then(moment).filter(is_apart);
    let moments = if clues.seeks_a_pass {
        calmer(clues, now)
    } else {
        [Vec::from_iter(reported), edges(clues, now)].concat()
    };
    let is_hinted = clues.contrast == Some(Contrast::Dates)
        || reported.is_some() && clues.machine.reads_clock
        || pattern!(r"(?i)expir|today|tomorrow|yesterday|\bnow\(|days? ago|out of range for month")
            .is_match(&clues.said);
    let variation = |it: DateTime| Variation::Clock(it.strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
    let mut tries = one_by_one(moments.into_iter().filter(is_apart).map(variation));
    // A package may read it for the project.
    tries.truncate(if is_hinted || clues.machine.reads_clock { usize::MAX } else { 1 });
    if let Some(first) = tries.first_mut().filter(|_| reported.is_some() && !clues.seeks_a_pass) {
        first.extend(time_zone::of_report(clues.machine).map(Variation::TimeZone));
    }
    Proposal { factor: Factor::Clock, is_hinted, tries }
}

/// In UTC, which a time without an offset is taken for.
fn moment(stamp: &str) -> Option<DateTime> {
    stamp.parse::<Timestamp>().map(|it| TimeZone::UTC.to_datetime(it)).or_else(|_| stamp.parse()).ok()
}

fn dates_in(text: &str) -> Vec<Date> {
    let written = pattern!(r"\b(20\d\d)(?:-|/|, ?)(\d\d?)(?:-|/|, ?)(\d\d?)").captures_iter(text);
    let date = |it: regex::Captures<'_>| {
        Date::new(it[1].parse().ok()?, it[2].parse().ok()?, it[3].parse().ok()?).ok()
    };
    written.filter_map(date).collect()
}

/// When the test was written, an ordinary noon, and the days around its own latest date.
fn calmer(clues: &Clues<'_>, now: DateTime) -> Vec<DateTime> {
    let written =
        clues.machine.written.get(&clues.test.path).into_iter().flatten().filter_map(|it| moment(it));
    let ordinary = |months: i32| {
        let day = now.date().checked_sub(months.months()).ok()?.nth_weekday_of_month(2, Weekday::Wednesday);
        Some(day.ok()?.at(12, 0, 0, 0))
    };
    let latest =
        dates_in(&format!("{}\n{}", clues.said, clues.code)).into_iter().filter(|it| *it < now.date()).max();
    let around = |days: i32| Some(latest?.checked_add(days.days()).ok()?.at(12, 0, 0, 0));
    let others = [ordinary(1), around(0), around(-2), ordinary(6), ordinary(15), ordinary(60)];
    written.filter(|it| it.date() != now.date()).chain(others.into_iter().flatten()).collect()
}

/// The dates that the failure shows, the ends of a year, a month and a day, a leap day, and the starts of summer time.
fn edges(clues: &Clues<'_>, now: DateTime) -> Vec<DateTime> {
    let shown = dates_in(&clues.said).into_iter().take(2).map(|it| it.at(12, 0, 0, 0));
    let day = |year, month, day| Date::new(year, month, day).ok();
    let year = now.year();
    let sunday = |nth| day(year, 3, 1)?.nth_weekday_of_month(nth, Weekday::Sunday).ok();
    let edges = [
        (day(year - 1, 12, 31), 23),
        (day(year, 1, 1), 0),
        (day(year, 3, 31), 12),
        (day(year - year % 4, 2, 29), 12),
        (sunday(2), 6),
        (sunday(-1), 0),
    ];
    edges
        .into_iter()
        .filter_map(|(date, hour)| Some(date?.at(hour, if hour == 0 { 0 } else { 59 }, 10, 0)))
        .chain(shown)
        .collect()
}
