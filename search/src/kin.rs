//! Objects that share a field are often the same thing, seen in two places. What one has is then
//! worth sending in the other: an API may accept all that it shows.

use std::collections::HashMap;

use tapfuzz_infer::{Api, Operation, Part, Shape};

/// How many objects are kept for one name.
const OBJECTS: usize = 8;
/// A schema's shapes may nest far deeper.
const DEPTH: usize = 6;

/// The shapes of the objects in bodies and replies, by the name of each of their fields.
pub(crate) struct Kin<'a>(HashMap<&'a str, Vec<&'a Shape>>);

impl<'a> Kin<'a> {
    pub fn of(api: &'a Api) -> Kin<'a> {
        let mut kin: HashMap<_, Vec<_>> = HashMap::new();
        for operation in &api.operations {
            let mut all = shown(operation);
            objects(operation.input.at(&Part::Body.place()), DEPTH, &mut all);
            for (name, object) in all
                .into_iter()
                .flat_map(|o| o.fields.keys().map(move |name| (name, o)))
            {
                let known = kin.entry(&**name).or_default();
                known.extend((known.len() < OBJECTS).then_some(object));
            }
        }
        Kin(kin)
    }

    pub fn with_field(&self, name: &str) -> &[&'a Shape] {
        self.0.get(name).map_or(&[], |objects| objects)
    }
}

/// The objects in the successful replies of an operation.
pub(crate) fn shown(operation: &Operation) -> Vec<&Shape> {
    let mut found = Vec::new();
    match operation.protocol.name() {
        Some(_) => objects([&operation.result], DEPTH, &mut found),
        None => objects(
            operation.replies.range(200..300).map(|(_, shape)| shape),
            DEPTH,
            &mut found,
        ),
    }
    found
}

fn objects<'a>(
    shapes: impl IntoIterator<Item = &'a Shape>,
    depth: usize,
    found: &mut Vec<&'a Shape>,
) {
    for shape in shapes.into_iter().filter(|_| depth > 0) {
        found.extend((!shape.fields.is_empty()).then_some(shape));
        let items = shape
            .positions
            .iter()
            .flatten()
            .chain(shape.items.as_deref());
        let parts: Vec<_> = shape.fields.values().chain(items).collect();
        objects(parts, depth - 1, found);
    }
}
