//! The Test Anything Protocol, with subtests and YAML diagnostics.

use super::source::Source;
use super::{Error, Heading, Problem, Record, Sink, Status};
use crate::pattern;

/// A test point, whose diagnostics may still follow.
struct Point {
    record: Record,
    status: Status,
    indent: usize,
    notes: Vec<String>,
    is_in_yaml: bool,
}

pub(super) fn starts_at(line: &str) -> bool {
    pattern!(r"^(TAP version \d+|1\.\.\d+( *#.*)?|(not )?ok( \d+( .*)?| - .*)?|# Subtest: .*|Bail out!.*)$")
        .is_match(line)
}

pub(super) fn read(source: &mut Source<'_>, sink: Sink<'_>) -> Result<Heading, Error> {
    let test_point = pattern!(concat!(
        r"^(not )?ok\b *(\d*) *(?:- *)?((?:[^#\\]|\\.?|#\S)*?)(?:(?:\s+|\B)# *((?i:skip|todo))\S*.*",
        r"| *# time=([\d.]+)ms| *\{)?$|^(not )?ok\b *(\d*) *(?:- *)?(.*)"
    ));
    let mut last: Option<Point> = None;
    // The subtests that are open, by indent.
    let mut parents: Vec<(usize, String)> = Vec::new();
    let (mut planned, mut points, mut has_failure, mut has_bailed, mut has_version) =
        (None, 0, false, false, false);
    while let Some((line, _)) = source.line()? {
        let (text, indent) = (line.trim(), line.len() - line.trim_start().len());
        let plan_line = pattern!(r"^1\.\.(\d+)");
        if let Some(point) =
            last.as_mut().filter(|point| point.is_in_yaml || text == "---" && point.notes.is_empty())
        {
            point.is_in_yaml = !(text == "..." && indent <= point.indent + 4);
            point.notes.push(line.get(point.indent.min(indent)..).unwrap_or_default().to_owned());
        } else if let Some(found) = test_point.captures(text).filter(|_| indent.is_multiple_of(2)) {
            finish(last.take(), sink);
            let group = |one, other| found.get(one).or(found.get(other)).map_or("", |group| group.as_str());
            let name =
                Some(group(3, 8).replace("\\#", "#").replace("\\\\", "\\")).filter(|name| !name.is_empty());
            let name = name.unwrap_or_else(|| format!("test {}", group(2, 7)));
            parents
                .retain(|(depth, other)| *depth < indent || *depth == indent && *other != name && indent > 0);
            let titles: Vec<&str> =
                parents.iter().map(|(_, name)| name.as_str()).chain([name.as_str()]).collect();
            let status = match (found.get(4), group(1, 6)) {
                (Some(_), _) => Status::Skipped,
                (None, "") => Status::Passed,
                (None, _) => Status::Failed,
            };
            let seconds = found
                .get(5)
                .and_then(|millis| millis.as_str().parse::<f64>().ok())
                .map(|millis| millis / 1000.0);
            let record = Record { seconds, ..Record::named(titles.join(" › ")) };
            last = Some(Point { record, status, indent, notes: Vec::new(), is_in_yaml: false });
            points += usize::from(indent == 0);
            has_failure |= status == Status::Failed;
        } else if let Some(name) = text.strip_prefix("# Subtest: ") {
            finish(last.take(), sink);
            parents.retain(|(depth, _)| *depth < indent);
            parents.push((indent, name.replace("\\#", "#").replace("\\\\", "\\")));
        } else if let Some(count) = plan_line.captures(&line) {
            planned = Some(planned.unwrap_or(0_usize).saturating_add(count[1].parse().unwrap_or(usize::MAX)));
        } else if let Some(reason) = text.strip_prefix("Bail out!") {
            finish(last.take(), sink);
            if !std::mem::replace(&mut has_failure, true) {
                sink(Record::outside("Bail out!", Problem::new("", reason, "")));
            }
            has_bailed = true;
        } else if let (Some(point), Some(note)) = (last.as_mut(), text.strip_prefix('#')) {
            point.notes.push(note.trim().to_owned());
        } else {
            has_version |= text.starts_with("TAP version");
        }
    }
    let is_in_yaml = last.as_ref().is_some_and(|point| point.is_in_yaml);
    finish(last, sink);
    match planned {
        _ if has_bailed => {}
        None if !has_version && points < 2 => return Err(Error::NotAReport(String::new())),
        None => return Err(Error::CutOff(": it has no plan, such as `1..5`".to_owned())),
        Some(planned) if points < planned => {
            return Err(Error::CutOff(format!(": it plans {planned} tests and has {points}")));
        }
        Some(_) if is_in_yaml => return Err(Error::CutOff(" in a test's diagnostics".to_owned())),
        Some(_) => {}
    }
    Ok(Heading::new("tap", None))
}

fn finish(point: Option<Point>, sink: Sink<'_>) {
    let Some(Point { mut record, status, notes, .. }) = point else { return };
    let field = |keys: &[&str]| keys.iter().find_map(|key| yaml_field(&notes, key)).unwrap_or_default();
    record.seconds = record.seconds.or_else(|| Some(field(&["duration_ms"]).parse::<f64>().ok()? / 1000.0));
    let path_line_and_column = pattern!(r"^(?:file://)?(.+?):(\d+):\d+$");
    if let Some(place) = path_line_and_column.captures(&field(&["location"])) {
        (record.file, record.line) = (place[1].to_owned(), place[2].parse().ok());
    }
    let problem = || {
        let stack = field(&["stack"]);
        let stack: Vec<String> =
            stack.lines().map(|frame| format!("    at {}", frame.trim().trim_start_matches("at "))).collect();
        let trace = if stack.is_empty() { &notes } else { &stack }.join("\n");
        let message =
            Some(field(&["error", "message"])).filter(|message| !message.is_empty() || stack.is_empty());
        let values = Some((field(&["expected", "wanted"]), field(&["actual", "found", "got"])));
        let values = values.filter(|(expected, actual)| !expected.is_empty() || !actual.is_empty());
        Problem {
            values,
            ..Problem::new(&field(&["name"]), message.as_ref().unwrap_or(&record.name), &trace)
        }
    };
    let problem = (status == Status::Failed).then(problem);
    sink(record.ended(status, problem));
}

/// A scalar of a YAML block. Producers write too much broken YAML for a real parser.
fn yaml_field(lines: &[String], key: &str) -> Option<String> {
    let indent_of = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let indent = indent_of(lines.first().filter(|first| first.trim() == "---")?);
    let value_in =
        |line: &'_ String| Some(line.get(indent..)?.strip_prefix(key)?.strip_prefix(':')?.trim().to_owned());
    let (position, value) =
        lines.iter().enumerate().find_map(|(position, line)| Some((position, value_in(line)?)))?;
    if value.is_empty() || value.starts_with(['|', '>']) {
        let block = lines[position + 1..]
            .iter()
            .take_while(|line| line.trim().is_empty() || indent_of(line) > indent);
        return Some(block.map(|line| line.trim()).collect::<Vec<_>>().join("\n"));
    }
    let unquoted =
        ['\'', '"', '`'].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    Some(unquoted.unwrap_or(&value).to_owned())
}
