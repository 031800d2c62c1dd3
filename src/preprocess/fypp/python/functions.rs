//! Python's built-in functions, and the methods of its dictionaries.

use rustc_hash::FxHashSet;

use super::operators::{calculate, count, element, order};
use super::value::{Arguments, Kind, Value};

pub fn function(name: &str, arguments: Arguments) -> Option<Value> {
    use Value::{Bool, Integer};
    let Arguments { positional, named } = arguments;
    let truths = |all: &Value| all.items()?.iter().map(Value::truth).collect::<Option<Vec<_>>>();
    let numbered = |items: &Value, first: i64| {
        Some(Value::list(
            items.items()?.iter().zip(first..).map(|(item, at)| Value::tuple([Integer(at), item.clone()])),
        ))
    };
    Some(match (name, &positional[..]) {
        ("dict", []) => Value::dict(named),
        _ if !named.is_empty() => return None,
        ("dict" | "{dict}", [pairs]) => Value::collection(Kind::Dict, pairs.sequence()?.to_vec()),
        ("range", [Integer(to)]) => range(0, *to, 1)?,
        ("range", [Integer(from), Integer(to)]) => range(*from, *to, 1)?,
        ("range", [Integer(from), Integer(to), Integer(step)]) => range(*from, *to, *step)?,
        ("len", [all]) => Integer(all.items()?.len() as i64),
        ("str", [value]) => Value::text(value.written()?),
        ("repr", [value]) => Value::text(value.quoted()?),
        ("bool", [value]) => Bool(value.truth()?),
        ("int", [Value::Text(digits)]) => Integer(digits.trim().parse().ok()?),
        ("int", [value]) => Integer(value.integer()?),
        ("abs", [value]) => Integer(value.integer()?.checked_abs()?),
        ("list", [all]) => Value::list(all.items()?.into_owned()),
        ("tuple", [all]) => Value::tuple(all.items()?.into_owned()),
        // Python gives the items of a set in no particular order.
        ("set" | "{set}", [all]) => {
            let mut seen = FxHashSet::default();
            Value::list(all.items()?.iter().filter(|item| item.quoted().is_none_or(|it| seen.insert(it))).cloned())
        }
        ("next", [all, default @ ..]) => all.sequence()?.iter().chain(default).next()?.clone(),
        ("reversed", [all]) => Value::list(all.items()?.iter().rev().cloned()),
        ("sorted", [all]) => Value::list(sorted(&all.items()?)?),
        ("min", [all]) => sorted(&all.items()?)?.first()?.clone(),
        ("max", [all]) => sorted(&all.items()?)?.pop()?,
        ("min" | "max", [_, _, ..]) => {
            return function(name, Arguments { positional: vec![Value::list(positional)], named });
        }
        ("sum", [all]) => all.items()?.iter().try_fold(Integer(0), |sum, item| calculate("+", &sum, item))?,
        ("any", [all]) => Bool(truths(all)?.contains(&true)),
        ("all", [all]) => Bool(!truths(all)?.contains(&false)),
        ("enumerate", [all]) => numbered(all, 0)?,
        ("enumerate", [all, Integer(first @ ..=0x7fff_ffff)]) => numbered(all, *first)?,
        ("zip", columns) => {
            let columns = columns.iter().map(Value::items).collect::<Option<Vec<_>>>()?;
            let rows = 0..columns.iter().map(|column| column.len()).min()?;
            Value::list(rows.map(|row| Value::tuple(columns.iter().map(|column| column[row].clone()))))
        }
        ("isinstance", [value, types]) if value.is_known() => {
            let types = types.sequence().unwrap_or(std::slice::from_ref(types));
            Bool(types.iter().map(|ty| is_instance(value, ty)).collect::<Option<Vec<_>>>()?.contains(&true))
        }
        _ => return None,
    })
}

fn range(from: i64, to: i64, step: i64) -> Option<Value> {
    (step != 0).then(|| Value::list(count(from, to, step).map(Value::Integer)))
}

fn sorted(items: &[Value]) -> Option<Vec<Value>> {
    let mut items =
        items.iter().map(|item| order(item, &items[0]).map(|_| item.clone())).collect::<Option<Vec<_>>>()?;
    items.sort_by(|a, b| order(a, b).expect("all are of one type"));
    Some(items)
}

fn is_instance(value: &Value, ty: &Value) -> Option<bool> {
    let Value::Free(name) = ty else { return None };
    let is_kind = |kind| matches!(value, Value::Collection(collection) if collection.kind == kind);
    Some(match &**name {
        "str" => value.as_text().is_some(),
        "int" => value.integer().is_some(),
        "bool" => matches!(value, Value::Bool(_)),
        "list" => is_kind(Kind::List),
        "tuple" => is_kind(Kind::Tuple),
        "dict" => is_kind(Kind::Dict),
        _ => return None,
    })
}

pub fn dictionary_method(dictionary: &Value, name: &str, arguments: &[Value]) -> Option<Value> {
    let pairs = dictionary.pairs()?;
    Some(match (name, arguments) {
        ("keys", []) => Value::list(pairs.map(|(key, _)| key.clone())),
        ("values", []) => Value::list(pairs.map(|(_, value)| value.clone())),
        ("items", []) => Value::list(pairs.map(|(key, value)| Value::tuple([key.clone(), value.clone()]))),
        ("get", [key, default @ ..]) if key.is_known() => {
            element(dictionary, key).or(default.first().cloned()).unwrap_or(Value::None)
        }
        _ => return None,
    })
}
