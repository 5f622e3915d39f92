//! From SQL statements to filters: their tables, joins and subqueries.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use sqlparser::ast::{
    Cte, Expr, FromTable, GroupByExpr, JoinConstraint, JoinOperator, ObjectName, Query, Select,
    SelectItem, SetExpr, SetOperator, Statement, TableAlias, TableFactor, TableWithJoins,
};
use sqlparser::dialect::{Dialect, GenericDialect, MySqlDialect, PostgreSqlDialect};
use sqlparser::parser::{Parser, ParserError};
use tapfuzz_jvm_agent::Relation;

use super::{Condition, DEEPEST, Filter, Term};
use crate::rows::table::{Table, Tables};

/// Longer statements are not read. The parser's trees are as deep as a chain of `OR` is long.
const LONGEST: usize = 32 * 1024;
const MOST_SOURCES: usize = 24;

/// The columns that a table or a subquery gives, by name.
type Columns = Vec<(String, Option<Term>)>;

pub(super) struct Reader<'r> {
    find: &'r dyn Fn(&str) -> Option<&'r Table>,
    sources: Vec<String>,
    /// The relations in scope with their aliases, the innermost last.
    pub scope: Vec<(String, Columns)>,
    common: Vec<&'r Cte>,
    /// What the subqueries of the comparison that is being read ask for.
    pub asides: Vec<Condition>,
    pub more_than: Option<Term>,
    pub depth: usize,
    always_answers: bool,
}

/// The filter of a `SELECT`, an `UPDATE` or a `DELETE` that reads a table that we know.
pub(in crate::rows) fn statement(text: &str, tables: &Tables) -> Option<Filter> {
    let statement = parse(text, |parser| parser.parse_statement())?;
    let find = |name: &str| tables.find(name);
    let mut reader = Reader::new(&find);
    let parts = match &statement {
        Statement::Query(query) => vec![reader.query(query)?.0],
        Statement::Update(update) => {
            reader.from(std::slice::from_ref(&update.table), &update.selection)
        }
        Statement::Delete(delete) => {
            let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
            reader.from(from, &delete.selection)
        }
        _ => return None,
    };
    (!reader.sources.is_empty()).then(|| Filter {
        sources: reader.sources,
        condition: Condition::All(parts),
        always_answers: reader.always_answers,
        more_than: reader.more_than,
    })
}

/// The condition of a `CHECK`, in which the table is source 0.
pub(in crate::rows) fn check(text: &str, table: &Table) -> Option<Condition> {
    let expression = parse(text, |parser| parser.parse_expr())?;
    let find = |_: &str| None;
    let mut reader = Reader::new(&find);
    reader.scope.push((table.name.clone(), cells(table, 0)));
    reader.condition(&expression, true)
}

fn parse<T>(text: &str, read: impl Fn(&mut Parser) -> Result<T, ParserError>) -> Option<T> {
    let dialects: [(&dyn Dialect, char); 3] = [
        (&GenericDialect, '$'),
        (&PostgreSqlDialect {}, '$'),
        (&MySqlDialect {}, '?'),
    ];
    let mut dialects = dialects.into_iter().filter(|_| text.len() <= LONGEST);
    dialects.find_map(|(dialect, mark)| {
        let parser = Parser::new(dialect).try_with_sql(&numbered(text, mark));
        read(&mut parser.ok()?).ok()
    })
}

/// Gives each of JDBC's `?` its position, since a subquery may be read twice or not at all.
fn numbered(text: &str, mark: char) -> String {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/|\?\?|\?([0-9]*)"#)
            .expect("it is a valid pattern")
    });
    let mut count = 0;
    let replaced = PIECE.replace_all(text, |piece: &Captures| match piece.get(1) {
        None => piece[0].to_owned(),
        Some(digits) => {
            count += 1;
            format!(" {mark}{} ", digits.as_str().parse().unwrap_or(count))
        }
    });
    replaced.into_owned()
}

fn cells(table: &Table, source: usize) -> Columns {
    let names = table.columns.iter().map(|column| column.name.clone());
    names
        .map(|name| (name.clone(), Some(Term::Cell(source, vec![name]))))
        .collect()
}

pub(super) fn last_word(name: &ObjectName) -> &str {
    let last = name.0.last().and_then(|part| part.as_ident());
    last.map_or("", |word| &word.value)
}

impl<'r> Reader<'r> {
    fn new(find: &'r dyn Fn(&str) -> Option<&'r Table>) -> Reader<'r> {
        Reader {
            find,
            sources: Vec::new(),
            scope: Vec::new(),
            common: Vec::new(),
            asides: Vec::new(),
            more_than: None,
            depth: 0,
            always_answers: false,
        }
    }

    /// What it takes for a query to give a row, and that row's columns.
    pub fn query(&mut self, query: &'r Query) -> Option<(Condition, Columns)> {
        if self.depth >= DEEPEST {
            return None;
        }
        let (scope, common) = (self.scope.len(), self.common.len());
        let asides = std::mem::take(&mut self.asides);
        self.depth += 1;
        self.common
            .extend(query.with.iter().flat_map(|with| &with.cte_tables));
        let read = self.body(&query.body);
        self.depth -= 1;
        self.scope.truncate(scope);
        self.common.truncate(common);
        self.asides = asides;
        read
    }

    fn body(&mut self, mut body: &'r SetExpr) -> Option<(Condition, Columns)> {
        // A row from the first of its parts is enough for a union or a difference.
        while let SetExpr::SetOperation { left, op, .. } = body
            && *op != SetOperator::Intersect
        {
            body = left;
        }
        match body {
            SetExpr::Select(select) => Some(self.select(select)),
            SetExpr::Query(query) => self.query(query),
            SetExpr::SetOperation { left, right, .. } if self.sources.len() < MOST_SOURCES => {
                let ((first, columns), (second, others)) = (self.body(right)?, self.body(left)?);
                let mut parts = vec![first, second];
                parts.extend(columns.iter().zip(others).filter_map(|(a, b)| {
                    Some(Condition::Compare(a.1.clone()?, Relation::Equal, b.1?))
                }));
                Some((Condition::All(parts), columns))
            }
            _ => None,
        }
    }

    fn select(&mut self, select: &'r Select) -> (Condition, Columns) {
        static TOTAL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)\b(count|sum|min|max|avg)\(").expect("it is a valid pattern")
        });
        let (start, first_source) = (self.scope.len(), self.sources.len());
        let mut parts = self.from(&select.from, &select.selection);
        parts.extend((select.having.as_ref()).and_then(|having| self.condition(having, true)));
        let has_table = self.sources.len() > first_source;
        let is_grouped =
            !matches!(&select.group_by, GroupByExpr::Expressions(by, _) if by.is_empty());
        let mut columns = Columns::new();
        for item in &select.projection {
            let (expression, name) = match item {
                SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias)),
                SelectItem::UnnamedExpr(expr @ Expr::Identifier(name)) => (expr, Some(name)),
                SelectItem::UnnamedExpr(expr @ Expr::CompoundIdentifier(names)) => {
                    (expr, names.last())
                }
                SelectItem::UnnamedExpr(expr) => (expr, None),
                _ => {
                    columns.extend(self.scope[start..].iter().flat_map(|(_, all)| all.clone()));
                    continue;
                }
            };
            let is_plain = matches!(
                expression,
                Expr::Identifier(_) | Expr::CompoundIdentifier(_)
            );
            let text = if is_plain {
                String::new()
            } else {
                expression.to_string()
            };
            let has_subquery = text.contains("(SELECT ");
            if self.depth == 1 && !has_table && has_subquery {
                parts.extend(self.condition(expression, true));
                parts.append(&mut self.asides);
                self.always_answers = true;
            }
            let is_total = !has_subquery && !text.contains(" OVER ") && TOTAL.is_match(&text);
            self.always_answers |= self.depth == 1 && is_total && !is_grouped;
            // A subquery that is only shown decides nothing.
            let term = (!has_subquery).then(|| self.term(expression)).flatten();
            columns.push((name.map_or(String::new(), |name| name.value.clone()), term));
        }
        (Condition::All(parts), columns)
    }

    fn from(&mut self, from: &'r [TableWithJoins], selection: &'r Option<Expr>) -> Vec<Condition> {
        let mut parts: Vec<_> = from.iter().map(|joined| self.joined(joined)).collect();
        parts.extend(
            selection
                .as_ref()
                .and_then(|wanted| self.condition(wanted, true)),
        );
        parts
    }

    fn joined(&mut self, joined: &'r TableWithJoins) -> Condition {
        let mut parts = Vec::from_iter(self.factor(&joined.relation));
        for join in &joined.joins {
            use JoinOperator::{
                CrossJoin, FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter, StraightJoin,
            };
            let (constraint, is_optional) = match &join.join_operator {
                Left(on) | LeftOuter(on) | FullOuter(on) => (on, true),
                Join(on) | Inner(on) | Right(on) | RightOuter(on) | CrossJoin(on)
                | StraightJoin(on) => (on, false),
                _ => continue,
            };
            let (first_source, start) = (self.sources.len(), self.scope.len());
            let mut own = Vec::from_iter(self.factor(&join.relation));
            let shared: Vec<String> = match constraint {
                JoinConstraint::Using(names) => names.iter().map(|n| last_word(n).into()).collect(),
                JoinConstraint::Natural => (self.scope[start..].iter())
                    .flat_map(|(_, columns)| columns.iter().map(|(name, _)| name.clone()))
                    .collect(),
                _ => Vec::new(),
            };
            own.extend(shared.iter().filter_map(|name| {
                let (before, after) = self.scope.split_at(start);
                let (left, right) = (column(before, None, name)?, column(after, None, name)?);
                Some(Condition::Compare(left, Relation::Equal, right))
            }));
            if let JoinConstraint::On(on) = constraint {
                own.extend(self.condition(on, true));
            }
            let absent = (first_source..self.sources.len()).map(|at| Condition::Has(at, false));
            parts.push(match is_optional {
                true => Condition::Any(vec![Condition::All(absent.collect()), Condition::All(own)]),
                false => Condition::All(own),
            });
        }
        Condition::All(parts)
    }

    /// Brings a relation into scope, and tells what it takes for it to have a row.
    fn factor(&mut self, factor: &'r TableFactor) -> Option<Condition> {
        let (name, alias, (condition, columns)) = match factor {
            TableFactor::NestedJoin {
                table_with_joins, ..
            } => return Some(self.joined(table_with_joins)),
            TableFactor::Derived {
                subquery, alias, ..
            } => ("", alias, self.query(subquery)?),
            TableFactor::Table { name, alias, .. } => (last_word(name), alias, self.named(name)?),
            _ => return None,
        };
        let name = alias.as_ref().map_or(name, |alias| &alias.name.value);
        self.scope
            .push((name.to_owned(), renamed(columns, alias.as_ref())));
        Some(condition)
    }

    fn named(&mut self, name: &ObjectName) -> Option<(Condition, Columns)> {
        if self.sources.len() >= MOST_SOURCES {
            return None;
        }
        let is_named = |cte: &&Cte| cte.alias.name.value.eq_ignore_ascii_case(last_word(name));
        if let Some(at) = self.common.iter().rposition(is_named) {
            // Its own name means a table inside it, and so does that of a later one.
            let hidden = self.common.split_off(at);
            let read = self.query(&hidden[0].query);
            let read = read.map(|(wanted, all)| (wanted, renamed(all, Some(&hidden[0].alias))));
            self.common.extend(hidden);
            return read;
        }
        let words = name
            .0
            .iter()
            .filter_map(|part| Some(&*part.as_ident()?.value));
        let whole = words.collect::<Vec<_>>().join(".");
        let table = (self.find)(&whole).or_else(|| (self.find)(last_word(name)))?;
        let source = self.sources.len();
        self.sources.push(table.name.clone());
        Some((Condition::Has(source, true), cells(table, source)))
    }
}

fn renamed(mut columns: Columns, alias: Option<&TableAlias>) -> Columns {
    let names = alias.iter().flat_map(|alias| &alias.columns);
    for ((old, _), new) in columns.iter_mut().zip(names) {
        old.clone_from(&new.name.value);
    }
    columns
}

pub(super) fn column(scope: &[(String, Columns)], alias: Option<&str>, name: &str) -> Option<Term> {
    let relations = scope.iter().rev();
    let relations = relations.filter(|(own, _)| alias.is_none_or(|a| a.eq_ignore_ascii_case(own)));
    let mut columns = relations.flat_map(|(_, columns)| columns);
    columns
        .find(|(own, _)| own.eq_ignore_ascii_case(name))?
        .1
        .clone()
}
