//! Numbers as spreadsheets write them.

use serde_json::Number;

use crate::options::DecimalMark;

/// These divide thousands whatever the decimal mark.
const THIN_SEPARATORS: [char; 4] = ['\u{a0}', '\u{202f}', '\'', '’'];

/// JSON's grammar decides, which leaves out codes such as `007` and `+33`. Integers beyond 64 bits would lose digits.
pub(super) fn read(cell: &str, mark: DecimalMark) -> Option<Number> {
    let (decimal, thousands) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    // Accounts put a loss in brackets or the minus last, but without a fraction (2019) is more likely a year.
    let loss = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).or(cell.strip_suffix('-'));
    let negated = cell.strip_prefix(['-', '−']).or(loss.filter(|loss| loss.contains(decimal)));
    let (sign, unsigned) = negated.map_or(("", cell), |rest| ("-", rest));
    let (whole, fraction) = unsigned.split_once(decimal).map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    // Without a fraction, digits in groups with spaces are as likely a telephone number.
    let divides = |c: char| c == thousands || THIN_SEPARATORS.contains(&c) || c == ' ' && fraction.is_some();
    let groups: Vec<&str> = whole.split(divides).collect();
    if let [first, later @ ..] = &groups[..]
        && !later.is_empty()
        && !((1..=3).contains(&first.len()) && later.iter().all(|group| group.len() == 3))
    {
        return None;
    }
    let plain = match fraction {
        Some(fraction) if whole.is_empty() => format!("{sign}0.{fraction}"),
        Some(fraction) => format!("{sign}{}.{fraction}", groups.concat()),
        None => format!("{sign}{}", groups.concat()),
    };
    plain.parse().ok().filter(|number: &Number| !number.is_f64() || plain.contains(['.', 'e', 'E']))
}
