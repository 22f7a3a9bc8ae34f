//! How much work a check would be. With references, a few lines of schema can take hours and fill the memory.

use percent_encoding::percent_decode_str;
use serde_json::Value;

const MOST_STEPS: usize = 50_000;

/// Keywords whose schemas apply to the value itself, and those whose schemas may apply to any of its members.
const FOR_VALUE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const FOR_MEMBERS: [&str; 8] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
];

/// Counts each pair of a schema and a value that a check could meet. A reference that is no pointer cannot be counted.
pub(super) fn is_modest(root: &Value, value: &Value) -> bool {
    let (mut pairs, mut done) = (vec![(root, value)], 0);
    while let Some(&(schema, value)) = pairs.get(done) {
        done += 1;
        for (keyword, inner) in schema.as_object().into_iter().flatten() {
            let listed = || inner.as_array().map_or(std::slice::from_ref(inner), Vec::as_slice).iter();
            let with_members = |schema| members(value).map(move |member| (schema, member));
            let room = MOST_STEPS.saturating_sub(pairs.len());
            match keyword.as_str() {
                "$ref" if let Some(target) = target(root, inner) => pairs.push((target, value)),
                "$ref" | "$dynamicRef" | "$recursiveRef" => return false,
                "properties" => {
                    let named = inner.as_object().into_iter().flatten();
                    pairs.extend(named.filter_map(|(name, schema)| Some((schema, value.get(name)?))));
                }
                "patternProperties" => pairs.extend(members(inner).flat_map(with_members).take(room)),
                "dependentSchemas" | "dependencies" => pairs.extend(members(inner).map(|schema| (schema, value))),
                keyword if FOR_VALUE.contains(&keyword) => pairs.extend(listed().map(|schema| (schema, value))),
                keyword if FOR_MEMBERS.contains(&keyword) => pairs.extend(listed().flat_map(with_members).take(room)),
                _ => {}
            }
            if pairs.len() >= MOST_STEPS {
                return false;
            }
        }
    }
    true
}

/// Whether a part of `root` has an id of its own, from which the references inside it would start.
pub(super) fn has_inner_id(root: &Value) -> bool {
    let keyword = if root["$schema"].as_str().is_some_and(|draft| draft.contains("draft-04")) { "id" } else { "$id" };
    let mut left: Vec<_> = members(root).collect();
    while let Some(value) = left.pop() {
        if value[keyword].is_string() {
            return true;
        }
        left.extend(members(value));
    }
    false
}

fn target<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.as_str()?.strip_prefix('#')?).decode_utf8().ok()?)
}

fn members(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|map| map.values()))
}
