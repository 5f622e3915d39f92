//! From MongoDB's commands to filters.

use tapfuzz_jvm_agent::Relation;
use tapfuzz_traffic::Value;

use super::{Condition, DEEPEST, Filter, Function, Term};

/// The keys that make an object a value in extended JSON, and no operator.
const TYPES: [&str; 9] = [
    "$oid",
    "$date",
    "$numberLong",
    "$numberInt",
    "$numberDouble",
    "$numberDecimal",
    "$binary",
    "$timestamp",
    "$ref",
];

#[derive(Default)]
struct Reader {
    sources: Vec<String>,
    /// The path at which each `$lookup` has put its source's documents.
    joined: Vec<(Vec<String>, usize)>,
}

/// The filter of a command in extended JSON that looks for documents.
pub(in crate::rows) fn command(text: &str) -> Option<Filter> {
    let command = Value::from_json(text.as_bytes(), DEEPEST).ok()?;
    let (verb, collection) = command.fields().first()?;
    let mut reader = Reader::default();
    reader.sources.push(collection.text()?.to_owned());
    let first = |list| items(command.field(list)?).first()?.field("q");
    let filter = match &**verb {
        "find" => command.field("filter"),
        "count" | "distinct" | "findAndModify" | "geoNear" => command.field("query"),
        "update" => first("updates"),
        "delete" => first("deletes"),
        "aggregate" => None,
        _ => return None,
    };
    let mut parts = vec![Condition::Has(0, true)];
    parts.extend(filter.and_then(|filter| reader.filter(filter, &[], true)));
    for stage in command.field("pipeline").map_or(&[][..], items) {
        let (name, body) = stage.fields().first()?;
        parts.extend(match &**name {
            "$match" => reader.filter(body, &[], true),
            "$geoNear" => body
                .field("query")
                .and_then(|q| reader.filter(q, &[], true)),
            "$lookup" => reader.lookup(body),
            "$unwind" => reader.unwind(body),
            "$sort" | "$limit" | "$skip" | "$sample" | "$project" | "$addFields" | "$set" => None,
            // The documents have another form from here on.
            _ => break,
        });
    }
    Some(Filter {
        sources: reader.sources,
        condition: Condition::All(parts),
        always_answers: false,
        more_than: None,
    })
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        _ => &[],
    }
}

fn path(prefix: &[String], name: &str) -> Vec<String> {
    let steps = name.split('.').map(str::to_owned);
    prefix.iter().cloned().chain(steps).collect()
}

fn relation(operator: &str) -> Option<Relation> {
    Some(match operator {
        "$eq" => Relation::Equal,
        "$ne" => Relation::NotEqual,
        "$lt" => Relation::Less,
        "$lte" => Relation::LessOrEqual,
        "$gt" => Relation::Greater,
        "$gte" => Relation::GreaterOrEqual,
        _ => return None,
    })
}

impl Reader {
    fn cell(&self, path: &[String]) -> Term {
        match self.joined.iter().rfind(|(at, _)| path.starts_with(at)) {
            Some((at, source)) => Term::Cell(*source, path[at.len()..].to_vec()),
            None => Term::Cell(0, path.to_vec()),
        }
    }

    fn lookup(&mut self, stage: &Value) -> Option<Condition> {
        let name = |key| stage.field(key)?.text();
        let (local, foreign) = (name("localField")?, name("foreignField")?);
        let (source, local) = (self.sources.len(), self.cell(&path(&[], local)));
        self.joined.push((path(&[], name("as")?), source));
        self.sources
            .push(name("from").unwrap_or_default().to_owned());
        let foreign = Term::Cell(source, path(&[], foreign));
        let equal = Condition::Compare(local, Relation::Equal, foreign);
        Some(Condition::Any(vec![Condition::Has(source, false), equal]))
    }

    fn unwind(&self, stage: &Value) -> Option<Condition> {
        let name = stage.field("path").unwrap_or(stage).text()?;
        Some(match self.cell(&path(&[], name.strip_prefix('$')?)) {
            Term::Cell(source, path) if path.is_empty() => Condition::Has(source, true),
            cell => Condition::IsNull(cell, false),
        })
    }

    fn filter(&self, filter: &Value, prefix: &[String], holds: bool) -> Option<Condition> {
        let parts = filter.fields().iter().map(|(key, value)| {
            let each = |holds| {
                items(value)
                    .iter()
                    .map(move |one| self.filter(one, prefix, holds))
            };
            match &**key {
                "$and" => Condition::join(holds, each(holds)),
                "$or" => Condition::join(!holds, each(holds)),
                "$nor" => Condition::join(holds, each(!holds)),
                "$expr" => self.expression(value, holds),
                "$id" | "$ref" => self.field(&path(prefix, key), value, holds),
                _ if key.starts_with('$') => None,
                _ => self.field(&path(prefix, key), value, holds),
            }
        });
        Condition::join(holds, parts)
    }

    fn field(&self, at: &[String], wanted: &Value, holds: bool) -> Option<Condition> {
        let is_operator = |key: &str| key.starts_with('$') && !TYPES.contains(&key);
        if wanted
            .fields()
            .first()
            .is_none_or(|(key, _)| !is_operator(key))
        {
            return self.operator(at, "$eq", wanted, holds);
        }
        let parts = wanted.fields().iter().map(|(key, operand)| match &**key {
            "$regex" if operand.is_leaf() => {
                self.regex(at, operand, wanted.field("$options"), holds)
            }
            _ => self.operator(at, key, operand, holds),
        });
        Condition::join(holds, parts)
    }

    fn operator(
        &self,
        at: &[String],
        name: &str,
        operand: &Value,
        holds: bool,
    ) -> Option<Condition> {
        let cell = self.cell(at);
        let each = |holds| {
            items(operand)
                .iter()
                .map(move |one| self.field(at, one, holds))
        };
        match name {
            "$regularExpression" => self.regex(
                at,
                operand.field("pattern")?,
                operand.field("options"),
                holds,
            ),
            "$regex" => self.field(at, operand, holds),
            "$not" => self.field(at, operand, !holds),
            "$in" => Condition::join(!holds, each(holds)),
            "$nin" => Condition::join(holds, each(!holds)),
            "$exists" => {
                let exists = !matches!(operand.text(), Some("false" | "0"));
                Some(Condition::IsNull(cell, exists != holds))
            }
            "$all" => {
                let each = items(operand).iter().enumerate();
                let each = each.map(|(i, one)| self.field(&path(at, &i.to_string()), one, holds));
                Condition::join(holds, each)
            }
            "$elemMatch" => {
                let item = path(at, "0");
                (self.filter(operand, &item, holds)).or_else(|| self.field(&item, operand, holds))
            }
            "$size" => {
                let length = Term::Call(Function::Length, vec![cell]);
                let size = Term::literal(operand.clone());
                let first =
                    Condition::IsNull(self.cell(&path(at, "0")), operand.text() == Some("0"));
                let equal = Condition::compare(length, Relation::Equal, size, holds);
                Condition::join(true, [holds.then_some(first), Some(equal)])
            }
            "$near" | "$nearSphere" if holds => self.point(at, operand),
            "$eq" | "$ne" if *operand == Value::Null => {
                Some(Condition::IsNull(cell, (name == "$eq") == holds))
            }
            _ => Some(Condition::compare(
                cell,
                relation(name)?,
                Term::literal(operand.clone()),
                holds,
            )),
        }
    }

    /// Nothing is nearer to a point than the point itself.
    fn point(&self, at: &[String], near: &Value) -> Option<Condition> {
        let point = near.field("$geometry").unwrap_or(near);
        let mut parts = Vec::new();
        point.walk(&mut |place, value| {
            let steps = place.to_string().replace('[', ".").replace(']', "");
            let cell = self.cell(&path(at, steps.trim_start_matches('.')));
            let equal = Condition::Compare(cell, Relation::Equal, Term::literal(value.clone()));
            parts.push(value.is_leaf().then_some(equal));
        });
        Condition::join(true, parts)
    }

    fn regex(
        &self,
        at: &[String],
        pattern: &Value,
        options: Option<&Value>,
        holds: bool,
    ) -> Option<Condition> {
        let folds = options
            .and_then(Value::text)
            .is_some_and(|options| options.contains('i'));
        let start = Term::text(if folds { "(?i).*(?:" } else { ".*(?:" });
        let parts = vec![start, Term::text(pattern.text()?), Term::text(").*")];
        Some(Condition::Matches(
            self.cell(at),
            Term::Call(Function::Concat, parts),
            holds,
        ))
    }

    fn expression(&self, expression: &Value, holds: bool) -> Option<Condition> {
        let (operator, operands) = expression.fields().first()?;
        let term = |operand: &Value| match operand.text().and_then(|text| text.strip_prefix('$')) {
            Some(name) => self.cell(&path(&[], name)),
            None => Term::literal(operand.clone()),
        };
        let each = items(operands)
            .iter()
            .map(|one| self.expression(one, holds));
        match (&**operator, items(operands)) {
            ("$and", _) => Condition::join(holds, each),
            ("$or", _) => Condition::join(!holds, each),
            (_, [a, b]) => Some(Condition::compare(
                term(a),
                relation(operator)?,
                term(b),
                holds,
            )),
            _ => None,
        }
    }
}
