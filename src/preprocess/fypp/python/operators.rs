//! Python's binary operators and subscripts.

use std::cmp::Ordering;

use super::text::interpolate;
use super::value::{HEAVIEST, Value};

pub fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
        _ => Some(left.integer()?.cmp(&right.integer()?)),
    }
}

pub fn compare(operator: &str, left: &Value, right: &Value) -> Option<bool> {
    Some(match operator {
        "==" | "is" => left.equals(right)?,
        "!=" | "is not" => !left.equals(right)?,
        "in" => contains(right, left)?,
        "not in" => !contains(right, left)?,
        "<" => order(left, right)?.is_lt(),
        "<=" => order(left, right)?.is_le(),
        ">" => order(left, right)?.is_gt(),
        _ => order(left, right)?.is_ge(),
    })
}

fn contains(whole: &Value, part: &Value) -> Option<bool> {
    match whole {
        Value::Text(text) => Some(text.contains(part.as_text()?)),
        _ => whole.items()?.iter().map(|item| item.equals(part)).find(|is| *is != Some(false)).unwrap_or(Some(false)),
    }
}

pub fn calculate(operator: &str, left: &Value, right: &Value) -> Option<Value> {
    if let (Some(a), Some(b)) = (left.integer(), right.integer()) {
        // Python rounds a quotient down.
        let quotient = || Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)));
        return Some(Value::Integer(match operator {
            "+" => a.checked_add(b)?,
            "-" => a.checked_sub(b)?,
            "*" => a.checked_mul(b)?,
            "//" => quotient()?,
            "%" => a.checked_sub(quotient()?.checked_mul(b)?)?,
            _ => a.checked_pow(b.try_into().ok()?)?,
        }));
    }
    let times =
        || Some(right.integer()?.max(0) as usize).filter(|times| times.saturating_mul(left.weight()) <= HEAVIEST);
    Some(match (operator, left, right) {
        ("+", Value::Text(a), Value::Text(b)) => Value::text([&**a, b].concat()),
        ("+", Value::Collection(a), _) => Value::collection(a.kind, [left.sequence()?, right.sequence()?].concat()),
        ("*", Value::Integer(_), Value::Text(_) | Value::Collection(_)) => return calculate(operator, right, left),
        ("*", Value::Text(text), _) => Value::text(text.repeat(times()?)),
        ("*", Value::Collection(list), _) => {
            Value::collection(list.kind, std::iter::repeat_n(left.sequence()?, times()?).flatten().cloned())
        }
        ("%", Value::Text(format), _) => interpolate(format, right.sequence().unwrap_or(std::slice::from_ref(right)))?,
        _ => return None,
    })
}

pub fn element(whole: &Value, index: &Value) -> Option<Value> {
    if let Some(pairs) = whole.pairs() {
        return pairs.rev().find(|(key, _)| key.equals(index) == Some(true)).map(|(_, value)| value.clone());
    }
    let (items, index) = (whole.items()?, index.integer()?);
    items.get(usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok()?).cloned()
}

/// A bound that was left out is `None`.
pub fn slice(whole: &Value, [from, to, step]: &[Value; 3]) -> Option<Value> {
    let step = if matches!(step, Value::None) { 1 } else { step.integer().filter(|&step| step != 0)? };
    let indices = |length: usize| {
        let (length, is_back) = (length as i64, i64::from(step < 0));
        let (lowest, highest) = (-is_back, length - is_back);
        let offset = |bound: &Value, default: i64| match bound {
            Value::None => Some(default),
            _ => bound.integer().map(|at| (if at < 0 { at + length } else { at }).clamp(lowest, highest)),
        };
        let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
        Some(count(offset(from, first)?, offset(to, last)?, step).map(|at| at as usize))
    };
    match whole {
        Value::Text(text) => {
            let letters: Vec<_> = text.chars().collect();
            Some(Value::text(indices(letters.len())?.map(|at| letters[at]).collect::<String>()))
        }
        Value::Collection(list) => {
            Some(Value::collection(list.kind, indices(whole.sequence()?.len())?.map(|at| list.items[at].clone())))
        }
        _ => None,
    }
}

/// Python's `range`.
pub fn count(from: i64, to: i64, step: i64) -> impl Iterator<Item = i64> {
    let numbers = std::iter::successors(Some(from), move |at| at.checked_add(step));
    numbers.take_while(move |&at| if step > 0 { at < to } else { at > to })
}
