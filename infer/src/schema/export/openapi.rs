//! OpenAPI 3.1.

use std::collections::{BTreeMap, HashMap};
use std::ptr;

use indexmap::{IndexMap, IndexSet};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tapfuzz_traffic::{Link, Step, Value};

use super::bodies::{ANY, reply_content, request_media};
use super::observed::is_required;
use super::parameters::{Schemes, names_in};
use super::tree::Node;
use super::{Components, Member, info, members, unique};
use crate::schema::bodies::is_json;
use crate::schema::openapi::METHODS;
use crate::{Api, Operation, Part, Protocol, Segment, names};

/// What cannot stand for itself in a segment of a template.
const SEGMENT: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'/')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'`')
    .add(b'{')
    .add(b'}');

/// The operations that OpenAPI cannot tell apart, as they share a method and a path.
struct Group<'a> {
    id: String,
    template: String,
    members: Vec<Member<'a>>,
}

/// By the id of the operation and the status of the reply that give a value, and then by the id of
/// the operation that takes it: the parameters with their runtime expressions.
type Links<'g> = HashMap<(&'g str, u16), IndexMap<&'g str, IndexMap<String, String>>>;

pub(super) fn document(apis: &[&Api], warn: &mut dyn FnMut(String)) -> Node {
    let groups = groups(apis);
    let links = links(&groups);
    let origins: IndexSet<_> = apis.iter().map(|api| &*api.origin).collect();
    let (mut components, mut schemes) = (Components::default(), Schemes::default());
    // Each path's operations with the methods of OpenAPI 3.1, and those with others.
    let mut paths: IndexMap<&str, [Node; 2]> = IndexMap::new();
    for group in &groups {
        let own: IndexSet<_> = group
            .members
            .iter()
            .map(|member| &*member.api.origin)
            .collect();
        let operation = Node::new()
            .set("operationId", &*group.id)
            .filled(
                "servers",
                if own == origins {
                    Vec::new()
                } else {
                    servers(&own)
                },
            )
            .filled("security", schemes.security(&group.members))
            .filled(
                "parameters",
                components.parameters(&group.template, &group.members),
            )
            .filled("requestBody", request_body(&mut components, group))
            .filled("responses", responses(&mut components, group, &links));
        let method = &group.members[0].operation.method;
        let [usual, others] = paths.entry(&group.template).or_default();
        match METHODS
            .into_iter()
            .find(|known| known.to_ascii_uppercase() == *method)
        {
            Some(method) => usual.0.push((method.into(), operation.into())),
            None => {
                let template = &group.template;
                warn(format!(
                    "OpenAPI 3.1 has no {method}, so {method} {template} is under x-additionalOperations"
                ));
                others.0.push((method.clone(), operation.into()));
            }
        }
    }
    let paths = paths.into_iter();
    let paths =
        paths.map(|(path, [usual, others])| (path, usual.filled("x-additionalOperations", others)));
    let components = Node::new().filled("schemas", components.finish());
    Node::new()
        .set("openapi", "3.1.0")
        .set("info", info(apis))
        .filled("servers", servers(&origins))
        .set("paths", Node::from_iter(paths))
        .filled(
            "components",
            components.filled("securitySchemes", schemes.finish()),
        )
}

fn servers(origins: &IndexSet<&str>) -> Vec<Node> {
    let named = origins.iter().filter(|origin| !origin.is_empty());
    named
        .map(|&origin| Node::new().set("url", origin))
        .collect()
}

/// An operation's path, with a name for each parameter that no other in the path has.
pub(super) fn template(operation: &Operation) -> String {
    let (mut path, mut taken) = (String::new(), IndexSet::new());
    for segment in &operation.path {
        path.push('/');
        match segment {
            Segment::Literal(text) => path.extend(utf8_percent_encode(text, SEGMENT)),
            Segment::Parameter { name, .. } => {
                let text = if name.contains('{') {
                    name.clone()
                } else {
                    format!("{{{name}}}")
                };
                let mut pieces = text.split(['{', '}']);
                while let Some(literal) = pieces.next() {
                    path.extend(utf8_percent_encode(literal, SEGMENT));
                    path.extend(
                        pieces
                            .next()
                            .map(|name| format!("{{{}}}", unique(name, &mut taken))),
                    );
                }
            }
        }
    }
    path.extend(utf8_percent_encode(&operation.suffix, SEGMENT));
    path
}

fn groups<'a>(apis: &[&'a Api]) -> Vec<Group<'a>> {
    // Two paths must differ in more than the names of their parameters.
    let mut templates = HashMap::new();
    let (mut groups, mut ids) = (IndexMap::new(), IndexSet::new());
    for member in members(apis) {
        let own = template(member.operation);
        let nameless: Vec<_> = own
            .split(['{', '}'])
            .step_by(2)
            .map(str::to_owned)
            .collect();
        let template = templates.entry(nameless).or_insert(own).clone();
        let group = groups.entry((template.clone(), &member.operation.method));
        let group = group.or_insert_with(|| Group {
            id: unique(&operation_id(member.operation, &template), &mut ids),
            template,
            members: Vec::new(),
        });
        group.members.push(member);
    }
    groups.into_values().collect()
}

/// The schema's own, or else one like `getOrdersByOrderId`.
fn operation_id(operation: &Operation, template: &str) -> String {
    let declared = operation
        .declared
        .as_ref()
        .and_then(|endpoint| endpoint.id.clone());
    declared
        .filter(|_| operation.protocol == Protocol::Rest)
        .unwrap_or_else(|| {
            let mut id = operation.method.to_ascii_lowercase();
            for mut word in names::words(&template.replace('{', "by ")) {
                word.get_mut(..1).map(str::make_ascii_uppercase);
                id += &word;
            }
            id
        })
}

/// The schemas of one message by media type.
#[derive(Default)]
struct Contents(IndexMap<String, Vec<Node>>, bool);

impl Contents {
    /// A JSON-RPC or GraphQL message may also be one of a batch.
    fn add(
        &mut self,
        components: &mut Components,
        media: &str,
        protocol: &Protocol,
        label: &str,
        mut schema: Node,
    ) {
        if let Some(name) = protocol.name().filter(|_| is_json(media)) {
            schema = components.add(&format!("{name}.{label}"), schema);
            self.1 = true;
        }
        self.0.entry(media.into()).or_default().push(schema);
    }

    fn finish(self) -> Node {
        let Contents(all, has_batches) = self;
        let each = all.into_iter().map(|(media, mut schemas)| {
            if has_batches && is_json(&media) {
                schemas.push(Node::of_type("array").set("items", Node::any_of(schemas.clone())));
            }
            (media, Node::new().filled("schema", Node::any_of(schemas)))
        });
        each.collect()
    }
}

fn request_body(components: &mut Components, group: &Group) -> Node {
    let mut contents = Contents::default();
    for &member in &group.members {
        let Operation {
            input, protocol, ..
        } = member.operation;
        let Some(shape) = input.fields.get(Part::Body.name()) else {
            continue;
        };
        for (media, content) in request_media(member) {
            let schema = components.body(&media, content, shape, protocol);
            contents.add(components, &media, protocol, "request", schema);
        }
    }
    let mut inputs = group.members.iter().map(|member| &member.operation.input);
    Node::new()
        .filled(
            "required",
            inputs.all(|input| is_required(input, Part::Body.name())),
        )
        .filled("content", contents.finish())
}

fn responses(components: &mut Components, group: &Group, links: &Links) -> Node {
    let mut statuses: BTreeMap<Option<u16>, Contents> = BTreeMap::new();
    for Member { operation, .. } in &group.members {
        for (&status, shape) in &operation.replies {
            let contents = statuses
                .entry(Some(status).filter(|s| (100..600).contains(s)))
                .or_default();
            let labels = operation.media_types.iter().filter(|(of, _)| *of == status);
            let mut labels: Vec<_> = labels.map(|(_, media)| &**media).collect();
            labels.extend((labels.is_empty() && !shape.types.is_empty()).then_some(ANY));
            for media in labels {
                let schema =
                    components.body(media, reply_content(media, shape), shape, &Protocol::Rest);
                contents.add(components, media, &operation.protocol, "reply", schema);
            }
        }
    }
    let each = statuses.into_iter().map(|(status, contents)| {
        let known = status.and_then(|status| http::StatusCode::from_u16(status).ok());
        let own = status.and_then(|status| links.get(&(&*group.id, status)));
        let own = own.into_iter().flatten().map(|(&to, parameters)| {
            let parameters: Node = parameters.clone().into_iter().collect();
            (
                to,
                Node::new()
                    .set("operationId", to)
                    .set("parameters", parameters),
            )
        });
        let response = Node::new()
            .set(
                "description",
                known.and_then(|s| s.canonical_reason()).unwrap_or("Other"),
            )
            .filled("content", contents.finish())
            .filled("links", Node::from_iter(own));
        (
            status.map_or("default".into(), |status| status.to_string()),
            response,
        )
    });
    each.collect()
}

/// The links that OpenAPI can state: from a reply's body or header, as it is, to a parameter.
fn links<'g>(groups: &'g [Group]) -> Links<'g> {
    let members = || {
        groups
            .iter()
            .flat_map(|g| g.members.iter().map(move |member| (g, member)))
    };
    let group_of: HashMap<_, _> = members()
        .map(|(g, m)| (ptr::from_ref(m.operation), g))
        .collect();
    let mut links = Links::new();
    for (group, Member { api, operation }) in members() {
        let mut add = |parameter: String, link: &Link| {
            let example = &api.examples[link.call as usize];
            let giver = &api.operations[example.operation];
            let usual = || {
                giver
                    .replies
                    .keys()
                    .copied()
                    .find(|status| status / 100 == 2)
            };
            let source = (
                &*group_of.get(&ptr::from_ref(giver))?.id,
                example.status.or_else(usual)?,
            );
            let expression = expression(link).filter(|_| !api.logs_in(link.call))?;
            let parameters = links
                .entry(source)
                .or_default()
                .entry(&group.id)
                .or_default();
            parameters.entry(parameter).or_insert(expression);
            Some(())
        };
        for call in operation
            .examples
            .iter()
            .map(|&id| &api.examples[id as usize].call)
        {
            let templates = group.template.split('/').skip(1);
            let in_path = templates
                .zip(call.segments())
                .filter_map(|(template, value)| {
                    Some((format!("path.{}", names_in(template).last()?), value))
                });
            let in_query = call.part(Part::Query).into_iter().flat_map(Value::fields);
            for (parameter, value) in
                in_path.chain(in_query.map(|(k, v)| (format!("query.{k}"), v)))
            {
                if let Value::Link(link) = value {
                    add(parameter, link);
                }
            }
        }
    }
    links
}

fn expression(link: &Link) -> Option<String> {
    let steps = link.place.0.iter().skip(1).map(|step| match step {
        Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
        Step::Index(index) => format!("/{index}"),
    });
    match Part::of(&link.place)
        .filter(|_| link.prefix.is_empty() && link.spelling == Default::default())?
    {
        Part::Body => Some(format!("$response.body#{}", String::from_iter(steps))),
        Part::Header => Some(format!("$response.header.{}", link.place.name())),
        _ => None,
    }
}
