//! The time zone.

use super::{Clues, Factor, Proposal, Variation, one_by_one};
use crate::contrast::Contrast;
use crate::machine::Machine;
use crate::pattern;

/// Far apart, and with and without summer time.
const ZONES: [&str; 5] = ["UTC", "America/Los_Angeles", "Asia/Tokyo", "Europe/Berlin", "Pacific/Auckland"];

pub fn propose(clues: &Clues<'_>) -> Proposal {
    let own = clues.machine.offset_minutes;
    let reported = of_report(clues.machine);
    let apart = match clues.contrast {
        Some(Contrast::Hours(minutes)) => {
            [minutes, -minutes, 24 * 60 - minutes, minutes - 24 * 60].map(|it| own + it).to_vec()
        }
        _ => Vec::new(),
    };
    // Most tests are written for UTC.
    let first = (clues.seeks_a_pass && own != 0).then(|| "UTC".to_owned());
    let zones = first.into_iter().chain(reported.clone()).chain(apart.into_iter().filter_map(zone_at));
    let zones = zones.chain(ZONES.map(str::to_owned)).filter(|it| *it != clues.machine.time_zone);
    let is_hinted = reported.is_some()
        || matches!(clues.contrast, Some(Contrast::Hours(_) | Contrast::Dates))
        || pattern!(r"(?i)time_? ?zone|\b(utc|gmt|dst)\b|tzinfo|localtime|get(Date|Hours|Day)\(")
            .is_match(&clues.said);
    Proposal { factor: Factor::TimeZone, is_hinted, tries: one_by_one(zones.map(Variation::TimeZone)) }
}

/// That of the machine which wrote the report, if it is another.
pub fn of_report(machine: &Machine) -> Option<String> {
    offset_in(machine.reported_at.as_deref()?).filter(|it| *it != machine.offset_minutes).and_then(zone_at)
}

/// In minutes. A time in `Z` says nothing of the machine that wrote it.
fn offset_in(stamp: &str) -> Option<i64> {
    let (_, [sign, hours, minutes]) = pattern!(r":[\d.]+([-+])(\d\d):?(\d\d)$").captures(stamp)?.extract();
    Some((60 * hours.parse::<i64>().ok()? + minutes.parse::<i64>().ok()?) * if sign == "-" { -1 } else { 1 })
}

fn zone_at(minutes: i64) -> Option<String> {
    match minutes {
        0 => Some("UTC".to_owned()),
        330 => Some("Asia/Kolkata".to_owned()),
        570 => Some("Australia/Darwin".to_owned()),
        // The signs of these names are the other way round.
        -720..=840 if minutes % 60 == 0 => Some(format!("Etc/GMT{:+}", -minutes / 60)),
        _ => None,
    }
}
