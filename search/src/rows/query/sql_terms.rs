//! From SQL expressions to conditions and terms.

use sqlparser::ast::{
    self, BinaryOperator as Op, DataType, DateTimeField, Expr, FunctionArg, FunctionArgExpr,
    FunctionArguments, InTarget, Query, UnaryOperator,
};
use tapfuzz_jvm_agent::Relation;
use tapfuzz_traffic::Value;

use super::sql::{Reader, column, last_word};
use super::{Condition, DEEPEST, Function, Term, mirror, opposite};

impl<'r> Reader<'r> {
    /// What it takes for an expression to be true if it `holds`, and else false.
    pub fn condition(&mut self, expression: &'r Expr, holds: bool) -> Option<Condition> {
        if self.depth >= DEEPEST {
            return None;
        }
        self.depth += 1;
        let outer = std::mem::take(&mut self.asides);
        let condition = self.bare_condition(expression, holds);
        let asides = std::mem::replace(&mut self.asides, outer);
        self.depth -= 1;
        match asides.is_empty() {
            true => condition,
            false => Condition::join(true, asides.into_iter().map(Some).chain([condition])),
        }
    }

    fn bare_condition(&mut self, expression: &'r Expr, holds: bool) -> Option<Condition> {
        match expression {
            Expr::Nested(inner) | Expr::IsTrue(inner) | Expr::IsNotFalse(inner) => {
                self.condition(inner, holds)
            }
            Expr::IsFalse(inner)
            | Expr::IsNotTrue(inner)
            | Expr::UnaryOp {
                op: UnaryOperator::Not,
                expr: inner,
            } => self.condition(inner, !holds),
            Expr::BinaryOp {
                op: joiner @ (Op::And | Op::Or),
                ..
            } => {
                let (mut parts, mut rest) = (Vec::new(), expression);
                while let Expr::BinaryOp { left, op, right } = rest
                    && op == joiner
                {
                    parts.push(&**right);
                    rest = left;
                }
                let parts = [rest].into_iter().chain(parts.into_iter().rev());
                let is_all = (*joiner == Op::And) == holds;
                Condition::join(is_all, parts.map(|part| self.condition(part, holds)))
            }
            Expr::IsNull(inner) => Some(Condition::IsNull(self.term(inner)?, holds)),
            Expr::IsNotNull(inner) => Some(Condition::IsNull(self.term(inner)?, !holds)),
            Expr::IsDistinctFrom(a, b) => self.compare(a, Relation::NotEqual, b, holds),
            Expr::IsNotDistinctFrom(a, b) => self.compare(a, Relation::Equal, b, holds),
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let holds = holds != *negated;
                let above = self.compare(expr, Relation::GreaterOrEqual, low, holds);
                let below = self.compare(expr, Relation::LessOrEqual, high, holds);
                Condition::join(holds, [above, below])
            }
            Expr::In {
                expr,
                target,
                negated,
                ..
            } => {
                let holds = holds != *negated;
                match target {
                    InTarget::List(items) => {
                        let each = items
                            .iter()
                            .map(|item| self.compare(expr, Relation::Equal, item, holds));
                        Condition::join(!holds, each)
                    }
                    InTarget::Subquery(query) if holds => self.among(expr, query),
                    InTarget::Unnest(array) => self.compare(expr, Relation::Equal, array, holds),
                    _ => None,
                }
            }
            // New rows have nothing that a subquery could find, unless we give it to them.
            Expr::Exists { subquery, negated } if holds != *negated => {
                Some(self.query(subquery)?.0)
            }
            Expr::AnyOp {
                left,
                compare_op,
                right,
                ..
            }
            | Expr::AllOp {
                left,
                compare_op,
                right,
            } => self.compare(left, relation(compare_op)?, right, holds),
            Expr::Like {
                negated,
                expr,
                pattern,
                escape_char,
                ..
            }
            | Expr::ILike {
                negated,
                expr,
                pattern,
                escape_char,
                ..
            } => {
                let escape = match escape_char.as_ref().and_then(|escape| self.term(escape)) {
                    Some(Term::Literal(text)) => text.0.text()?.chars().next(),
                    _ => Some('\\'),
                };
                let folds = matches!(expression, Expr::ILike { .. });
                let pattern = Term::Call(Function::Like(escape), vec![self.term(pattern)?]);
                self.matches(expr, pattern, folds, holds != *negated)
            }
            Expr::RLike {
                negated,
                expr,
                pattern,
                ..
            } => self.finds(expr, pattern, false, holds != *negated),
            Expr::BinaryOp { left, op, right } => self.operation(left, op, right, holds),
            Expr::Function(call) if last_word(&call.name).eq_ignore_ascii_case("regexp_like") => {
                let [subject, pattern, ..] = arguments(call)[..] else {
                    return None;
                };
                self.finds(subject, pattern, false, holds)
            }
            Expr::Case {
                operand: None,
                conditions,
                ..
            } => self.condition(&conditions.first()?.condition, holds),
            Expr::Function(_) => None,
            _ => {
                let truth = Term::literal(Value::Bool(holds));
                let flag = self
                    .term(expression)
                    .filter(|term| !matches!(term, Term::Count))?;
                Some(Condition::Compare(flag, Relation::Equal, truth))
            }
        }
    }

    fn operation(
        &mut self,
        left: &'r Expr,
        op: &Op,
        right: &'r Expr,
        holds: bool,
    ) -> Option<Condition> {
        let (is_like, folds, outcome) = match op {
            Op::PGLikeMatch => (true, false, true),
            Op::PGILikeMatch => (true, true, true),
            Op::PGNotLikeMatch => (true, false, false),
            Op::PGNotILikeMatch => (true, true, false),
            Op::PGRegexMatch | Op::Regexp => (false, false, true),
            Op::PGRegexIMatch => (false, true, true),
            Op::PGRegexNotMatch => (false, false, false),
            Op::PGRegexNotIMatch => (false, true, false),
            _ => return self.compare(left, relation(op)?, right, holds),
        };
        if is_like {
            let pattern = Term::Call(Function::Like(Some('\\')), vec![self.term(right)?]);
            return self.matches(left, pattern, folds, holds == outcome);
        }
        self.finds(left, right, folds, holds == outcome)
    }

    fn compare(
        &mut self,
        left: &'r Expr,
        relation: Relation,
        right: &'r Expr,
        holds: bool,
    ) -> Option<Condition> {
        if let (Expr::Tuple(lefts), Expr::Tuple(rights)) = (left, right) {
            let pairs = lefts.iter().zip(rights);
            let each = pairs.map(|(a, b)| self.compare(a, relation, b, holds));
            return Condition::join(holds, each);
        }
        let relation = if holds { relation } else { opposite(relation) };
        let (relation, count) = match (self.term(left), self.term(right)) {
            (Some(Term::Count), Some(count)) => (relation, count),
            (Some(count), Some(Term::Count)) => (mirror(relation), count),
            (left, right) => return Some(Condition::compare(left?, relation, right?, true)),
        };
        let is_zero = matches!(&count, Term::Literal(literal) if literal.0.text() == Some("0"));
        let one = Term::literal(Value::Number("1".into()));
        match relation {
            Relation::Greater | Relation::NotEqual => self.more_than = Some(count),
            Relation::GreaterOrEqual | Relation::Equal if !is_zero => {
                self.more_than = Some(Term::Call(Function::Subtract, vec![count, one]));
            }
            _ => self.asides.clear(),
        }
        None
    }

    fn among(&mut self, left: &'r Expr, query: &'r Query) -> Option<Condition> {
        let lefts = match left {
            Expr::Tuple(items) => items,
            one => std::slice::from_ref(one),
        };
        let (condition, columns) = self.query(query)?;
        let equal = lefts.iter().zip(columns).map(|(left, (_, right))| {
            Some(Condition::Compare(
                self.term(left)?,
                Relation::Equal,
                right?,
            ))
        });
        Condition::join(true, [Some(condition)].into_iter().chain(equal))
    }

    /// Whether a regular expression matches some part of the subject.
    fn finds(
        &mut self,
        subject: &'r Expr,
        pattern: &'r Expr,
        folds: bool,
        holds: bool,
    ) -> Option<Condition> {
        let parts = vec![Term::text(".*(?:"), self.term(pattern)?, Term::text(").*")];
        self.matches(subject, Term::Call(Function::Concat, parts), folds, holds)
    }

    fn matches(
        &mut self,
        subject: &'r Expr,
        mut pattern: Term,
        folds: bool,
        holds: bool,
    ) -> Option<Condition> {
        if folds {
            pattern = Term::Call(Function::Concat, vec![Term::text("(?i)"), pattern]);
        }
        Some(Condition::Matches(self.term(subject)?, pattern, holds))
    }

    pub fn term(&mut self, expression: &'r Expr) -> Option<Term> {
        if self.depth >= DEEPEST {
            return None;
        }
        self.depth += 1;
        let term = self.bare_term(expression);
        self.depth -= 1;
        term
    }

    fn bare_term(&mut self, expression: &'r Expr) -> Option<Term> {
        match expression {
            Expr::Identifier(name) => {
                column(&self.scope, None, &name.value).or_else(|| now(&name.value))
            }
            Expr::CompoundIdentifier(names) => {
                let [.., alias, name] = &names[..] else {
                    return None;
                };
                column(&self.scope, Some(&alias.value), &name.value)
            }
            Expr::Value(value) => literal(&value.value),
            Expr::TypedString(typed) => literal(&typed.value.value),
            Expr::Cast {
                expr,
                data_type: DataType::Date,
                ..
            } => self.call(Function::Date, [&**expr]),
            Expr::Extract {
                field: DateTimeField::Year,
                expr,
                ..
            } => self.call(Function::Year, [&**expr]),
            Expr::Nested(expr)
            | Expr::Cast { expr, .. }
            | Expr::Convert { expr, .. }
            | Expr::Collate { expr, .. }
            | Expr::Trim { expr, .. }
            | Expr::Substring { expr, .. }
            | Expr::Prefixed { value: expr, .. }
            | Expr::AtTimeZone {
                timestamp: expr, ..
            } => self.term(expr),
            Expr::UnaryOp {
                op: UnaryOperator::Minus,
                expr,
            } => {
                let zero = Term::literal(Value::Number("0".into()));
                Some(Term::Call(Function::Subtract, vec![zero, self.term(expr)?]))
            }
            Expr::BinaryOp { left, right, .. } if matches!(**right, Expr::Interval(_)) => {
                self.term(left)
            }
            Expr::BinaryOp { left, op, right } => {
                let function = match op {
                    Op::Plus => Function::Add,
                    Op::Minus => Function::Subtract,
                    Op::Multiply => Function::Multiply,
                    Op::StringConcat => Function::Concat,
                    _ => return None,
                };
                self.call(function, [&**left, right])
            }
            Expr::Array(array) => {
                let items = array.elem.iter().map(|item| match self.term(item)? {
                    Term::Literal(literal) => Some(literal.0),
                    _ => None,
                });
                Some(Term::literal(Value::Array(items.collect::<Option<_>>()?)))
            }
            Expr::Subquery(query) => {
                let (condition, columns) = self.query(query)?;
                self.asides.push(condition);
                columns.into_iter().next()?.1
            }
            Expr::Function(call) => self.function(call),
            _ => None,
        }
    }

    fn function(&mut self, call: &'r ast::Function) -> Option<Term> {
        let (name, arguments) = (last_word(&call.name).to_ascii_lowercase(), arguments(call));
        let function = match &*name {
            "count" => return Some(Term::Count),
            "lower" | "lcase" => Function::Lower,
            "upper" | "ucase" => Function::Upper,
            "length" | "char_length" | "character_length" | "cardinality" => Function::Length,
            "concat" => Function::Concat,
            "coalesce" | "ifnull" | "nvl" => Function::Coalesce,
            "date" => Function::Date,
            "year" => Function::Year,
            // One row is its own total, and the others leave a plain value as it is.
            "min" | "max" | "sum" | "avg" | "abs" | "round" | "replace" | "unaccent" | "btrim"
            | "ltrim" | "rtrim" | "left" | "date_add" | "date_sub" => {
                return self.term(arguments.first()?);
            }
            "dateadd" | "timestampadd" | "date_trunc" => return self.term(arguments.last()?),
            _ => return now(&name),
        };
        self.call(function, arguments)
    }

    fn call(
        &mut self,
        function: Function,
        arguments: impl IntoIterator<Item = &'r Expr>,
    ) -> Option<Term> {
        let terms = arguments.into_iter().map(|argument| self.term(argument));
        let terms: Vec<_> = terms.collect::<Option<_>>()?;
        Some(match terms.first()? {
            Term::Now => Term::Now,
            _ => Term::Call(function, terms),
        })
    }
}

fn arguments(call: &ast::Function) -> Vec<&Expr> {
    let FunctionArguments::List(list) = &call.args else {
        return Vec::new();
    };
    let plain = list.args.iter().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expression)) => Some(expression),
        _ => None,
    });
    plain.collect()
}

fn now(name: &str) -> Option<Term> {
    const NAMES: [&str; 7] = [
        "now",
        "current_timestamp",
        "current_date",
        "localtimestamp",
        "curdate",
        "sysdate",
        "utc_timestamp",
    ];
    NAMES
        .contains(&&*name.to_ascii_lowercase())
        .then_some(Term::Now)
}

fn literal(value: &ast::Value) -> Option<Term> {
    Some(Term::literal(match value {
        ast::Value::Placeholder(mark) => {
            return Some(Term::Bound(
                mark.get(1..)?.parse::<usize>().ok()?.checked_sub(1)?,
            ));
        }
        ast::Value::Number(digits, _) => Value::from_json(digits.as_bytes(), 0).ok()?,
        ast::Value::Boolean(flag) => Value::Bool(*flag),
        ast::Value::Null => Value::Null,
        text => Value::String(text.clone().into_string()?),
    }))
}

fn relation(operator: &Op) -> Option<Relation> {
    Some(match operator {
        Op::Eq | Op::Spaceship => Relation::Equal,
        Op::NotEq => Relation::NotEqual,
        Op::Lt => Relation::Less,
        Op::LtEq => Relation::LessOrEqual,
        Op::Gt => Relation::Greater,
        Op::GtEq => Relation::GreaterOrEqual,
        _ => return None,
    })
}
