//! The parameters and credentials of an OpenAPI operation.

use indexmap::{IndexMap, IndexSet};
use tapfuzz_traffic::{Value, is_credential_name};

use super::observed::{Medium, is_required};
use super::tree::Node;
use super::{Components, Member, unique};
use crate::schema::style::Style;
use crate::{Part, Segment, Shape, is_routine_header, names};

/// One operation's use of a parameter.
struct Use {
    is_required: bool,
    spelling: Node,
    is_json: bool,
    schema: Node,
}

/// The names in a template such as `/maps/{x}-{y}`.
pub(super) fn names_in(template: &str) -> impl Iterator<Item = &str> {
    let pieces = template.split('{').skip(1);
    pieces.filter_map(|piece| Some(piece.split_once('}')?.0))
}

/// The fields of a request's query, headers and cookies that are its own.
fn fields<'a>(member: Member<'a>) -> impl Iterator<Item = (Part, &'a str, &'a Shape, bool)> {
    let input = &member.operation.input;
    let of_part = move |part: Part| {
        let shape = input.fields.get(part.name()).into_iter();
        shape.flat_map(move |shape| {
            let is_always = is_required(input, part.name());
            let fields = shape.fields.iter();
            fields.map(move |(name, field)| {
                (part, &**name, field, is_always && is_required(shape, name))
            })
        })
    };
    let all = [Part::Query, Part::Header, Part::Cookie]
        .into_iter()
        .flat_map(of_part);
    all.filter(|(part, name, field, _)| {
        let is_routine = is_routine_header(name) && field.declared.is_none();
        *part != Part::Header || !(is_routine || ["accept", "content-type"].contains(name))
    })
}

fn is_credential(part: Part, name: &str, field: &Shape) -> bool {
    field.declared.is_none()
        && match part {
            Part::Cookie => names::is_session_cookie(name),
            Part::Header => is_credential_name(name),
            // A `password` or a `token` may as well be what the call is about.
            _ => is_credential_name(name) && names::words(name).concat().ends_with("key"),
        }
}

impl Components {
    /// Those of all `members`, which share the path `template`.
    pub fn parameters(&mut self, template: &str, members: &[Member]) -> Vec<Node> {
        let mut uses: IndexMap<(&str, &str), Vec<Use>> = IndexMap::new();
        for &member in members {
            let in_path = member
                .operation
                .path
                .iter()
                .flat_map(|segment| match segment {
                    Segment::Literal(_) => Vec::new(),
                    Segment::Parameter { name, shape } => self.in_segment(name, shape),
                });
            for (name, one) in names_in(template).zip(Vec::from_iter(in_path)) {
                uses.entry((Part::Path.name(), name)).or_default().push(one);
            }
            for (part, name, field, is_required) in fields(member) {
                if !is_credential(part, name, field) {
                    let mut one = self.parameter(part, name, field);
                    // A browser sends whatever cookies it has.
                    one.is_required =
                        is_required && (part != Part::Cookie || field.declared.is_some());
                    uses.entry((part.name(), name)).or_default().push(one);
                }
            }
        }
        let parameters = uses.into_iter().map(|((place, name), uses)| {
            let is_required = uses.len() >= members.len() && uses.iter().all(|one| one.is_required);
            let spelling = uses
                .iter()
                .map(|one| &one.spelling)
                .max_by_key(|node| node.0.len());
            let schema = Node::any_of(uses.iter().map(|one| one.schema.clone()));
            let schema = Node::new().set("schema", schema);
            let node = Node::new()
                .set("name", name)
                .set("in", place)
                .filled("required", is_required);
            match uses.iter().all(|one| one.is_json) {
                true => node.set("content", Node::new().set("application/json", schema)),
                false => node.and(spelling.cloned().unwrap_or_default()).and(schema),
            }
        });
        parameters.collect()
    }

    fn in_segment(&mut self, name: &str, shape: &Shape) -> Vec<Use> {
        let spelled = shape
            .declared
            .as_ref()
            .and_then(|declared| declared.spelled.as_ref());
        let Some((Style::Segment(_), tuple)) = spelled else {
            return vec![self.parameter(Part::Path, name, shape)];
        };
        let each = tuple.prefix_items.iter().map(|schema| {
            let mut shape = Shape::default();
            shape.declared = Some(schema.clone());
            self.parameter(Part::Path, name, &shape)
        });
        each.collect()
    }

    fn parameter(&mut self, part: Part, name: &str, shape: &Shape) -> Use {
        let style = shape
            .declared
            .as_ref()
            .and_then(|declared| declared.spelled.as_ref());
        let style = style.map(|(style, _)| style);
        let is_json = matches!(style, Some(Style::Json))
            || (shape.objects > 0 && shape.objects == shape.values);
        let mut evidence = shape
            .items
            .iter()
            .map(|items| items.evidence())
            .chain([shape.evidence()]);
        let may_be_empty = part == Part::Query && evidence.any(|evidence| evidence.has_empty());
        let schema = match shape.objects + if part == Part::Query { 0 } else { shape.arrays } {
            _ if is_json => self.schema(name, shape, Medium::Json),
            0 => self.schema(name, shape, Medium::Text),
            // Repeated headers and cookies reach the app as one text.
            _ => Node::of_type("string"),
        };
        Use {
            is_required: true,
            spelling: spelling(part, style).filled("allowEmptyValue", may_be_empty),
            is_json,
            schema,
        }
    }
}

fn spelling(part: Part, style: Option<&Style>) -> Node {
    let Some(Style::Joined {
        prefix,
        separator,
        between,
    }) = style
    else {
        return Node::new();
    };
    let name = match (prefix.chars().next(), &**separator, part) {
        (Some('.'), _, Part::Path) => Some("label"),
        (Some(';'), _, Part::Path) => Some("matrix"),
        (_, " ", Part::Query) => Some("spaceDelimited"),
        (_, "|", Part::Query) => Some("pipeDelimited"),
        _ => None,
    };
    Node::new()
        .maybe("style", name)
        .set("explode", between == "=")
}

/// The security schemes of a document, with their names.
#[derive(Default)]
pub(super) struct Schemes {
    names: IndexSet<String>,
    schemes: IndexMap<Node, String>,
}

impl Schemes {
    /// The sets of credentials with which the members were called, or which their schema asks for.
    pub fn security(&mut self, members: &[Member]) -> Vec<Node> {
        let mut sets = IndexSet::new();
        for &member in members {
            let declared = member
                .operation
                .declared
                .iter()
                .flat_map(|endpoint| &endpoint.security);
            for set in declared {
                let names = set
                    .iter()
                    .map(|one| self.name(one.part, &one.key(), &[&one.prefix]));
                sets.insert(IndexSet::<_>::from_iter(names).into_iter().collect());
            }
            if member.operation.calls == 0 {
                continue;
            }
            let (mut all, mut always) = (Vec::new(), Vec::new());
            for (part, name, field, _) in fields(member).filter(|f| is_credential(f.0, f.1, f.2)) {
                let samples: Vec<_> = field.samples.iter().filter_map(Value::text).collect();
                let name = self.name(part, name, &samples);
                always
                    .extend((field.values >= member.operation.input.objects).then(|| name.clone()));
                all.push(name);
            }
            sets.extend([all, always]);
        }
        if sets.iter().all(Vec::is_empty) {
            return Vec::new();
        }
        let requirement = |set: Vec<String>| {
            set.into_iter()
                .map(|name| (name, Vec::<Node>::new()))
                .collect()
        };
        sets.into_iter().map(requirement).collect()
    }

    /// `values` are those of the credential, or how they start.
    fn name(&mut self, part: Part, key: &str, values: &[&str]) -> String {
        let has_scheme = |scheme: &&str| {
            let mut words = values
                .iter()
                .map(|value| value.split_once(' ').unwrap_or_default().0);
            key == "authorization" && words.all(|word| word.eq_ignore_ascii_case(scheme))
        };
        let (name, scheme) = match ["bearer", "basic"].into_iter().find(has_scheme) {
            Some(word) => (word, Node::of_type("http").set("scheme", word)),
            None => (
                key,
                Node::of_type("apiKey")
                    .set("in", part.name())
                    .set("name", key),
            ),
        };
        let entry = self.schemes.entry(scheme);
        entry
            .or_insert_with(|| unique(name, &mut self.names))
            .clone()
    }

    pub fn finish(self) -> Node {
        self.schemes
            .into_iter()
            .map(|(scheme, name)| (name, scheme))
            .collect()
    }
}
