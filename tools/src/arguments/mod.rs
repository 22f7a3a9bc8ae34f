//! From the text that a model wrote to arguments that meet a tool's schema.

mod effort;

use jsonschema::Validator;
use serde_json::Value;

use crate::ToolError;

/// A model that got this many things wrong needs no longer list.
const MOST_VIOLATIONS: usize = 5;
const LONGEST_VIOLATION: usize = 300;

/// Without these, or words that start with them, a schema means the same in draft 7 as in the latest.
const NEWER_THAN_DRAFT_7: [&str; 8] = [
    "\"$",
    "\"contentE",
    "\"contentM",
    "\"dependen",
    "\"maxContains",
    "\"minContains",
    "\"prefixItems",
    "\"unevaluated",
];

/// One tool's schema, ready to check many calls.
#[derive(Debug)]
pub struct Checker {
    schema: Value,
    /// `None` for a schema that cannot be compiled or followed. Its tool is then left to judge the arguments.
    validator: Option<Validator>,
    has_references: bool,
}

impl Checker {
    pub fn new(schema: Value) -> Self {
        // Each draft's own rules are compiled at its first use, and the latest's take several times as long as draft 7's.
        let written = schema.to_string();
        let validator = if NEWER_THAN_DRAFT_7.iter().any(|keyword| written.contains(keyword)) {
            jsonschema::validator_for(&schema)
        } else {
            jsonschema::draft7::options().should_validate_formats(false).build(&schema)
        };
        let has_references = ["$ref", "$dynamicRef", "$recursiveRef"].iter().any(|it| written.contains(it));
        let validator = validator.ok().filter(|_| !has_references || !effort::has_inner_id(&schema));
        Self { schema, validator, has_references }
    }

    pub fn check(&self, written: &str) -> Result<Value, ToolError> {
        let invalid = ToolError::Arguments;
        let mut arguments: Value =
            serde_json::from_str(written).map_err(|error| invalid(format!("they are not JSON ({error})")))?;
        if !arguments.is_object() {
            return Err(invalid("they must be one JSON object".into()));
        }
        let validator_for = |arguments: &Value| {
            self.validator.as_ref().filter(|_| !self.has_references || effort::is_modest(&self.schema, arguments))
        };
        if validator_for(&arguments).is_none_or(|validator| validator.is_valid(&arguments)) {
            return Ok(arguments);
        }
        self.mend(&mut arguments);
        let violations = validator_for(&arguments).and_then(|validator| violations(validator, &arguments));
        violations.map_or(Ok(arguments), |violations| Err(invalid(violations)))
    }

    /// Models often quote a number, a boolean or a list, and write `null` for an argument that they mean to leave out.
    fn mend(&self, arguments: &mut Value) {
        let Some(arguments) = arguments.as_object_mut() else { return };
        let allows = |name: &str, kind: &str| match &self.schema["properties"][name]["type"] {
            Value::Array(kinds) => kinds.iter().any(|allowed| allowed == kind),
            Value::String(allowed) => allowed == kind,
            _ => true,
        };
        arguments.retain(|name, value| !value.is_null() || allows(name, "null"));
        for (_, value) in arguments.iter_mut().filter(|(name, _)| !allows(name, "string")) {
            if let Some(unquoted) = value.as_str().and_then(|text| serde_json::from_str(text).ok()) {
                *value = unquoted;
            }
        }
    }
}

/// How `value` fails its schema, in words for a model. `None` if it does not.
pub fn violations(validator: &Validator, value: &Value) -> Option<String> {
    let describe = |error: jsonschema::ValidationError<'_>| {
        // The value comes first, so cutting a long one's message would lose the rule that it breaks.
        let whole = error.to_string();
        let problem = if whole.len() > LONGEST_VIOLATION { error.masked_with("the value").to_string() } else { whole };
        let problem = osaurus_schema::text::shorten(&problem, LONGEST_VIOLATION).into_owned();
        match error.instance_path().as_str() {
            "" => problem,
            path => format!("at {path}, {problem}"),
        }
    };
    let violations: Vec<_> = validator.iter_errors(value).take(MOST_VIOLATIONS).map(describe).collect();
    (!violations.is_empty()).then(|| violations.join("; "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(written: &str) -> Result<Value, ToolError> {
        let properties = json!({"count": {"type": "integer"}, "tags": {"type": "array"}, "name": {"type": "string"}});
        Checker::new(json!({"type": "object", "properties": properties, "additionalProperties": false})).check(written)
    }

    #[test]
    fn quoted_values_take_their_declared_type_and_text_stays_text() {
        let mended = check(r#"{"count": "3", "tags": "[\"a\"]", "name": "42"}"#);
        assert_eq!(mended, Ok(json!({"count": 3, "tags": ["a"], "name": "42"})));
        assert_eq!(check(r#"{"name": null}"#), Ok(json!({})));
    }

    #[test]
    fn a_schema_means_what_the_latest_draft_says() {
        let of = |property| Checker::new(json!({"properties": {"a": property}}));
        assert!(of(json!({"type": "string", "format": "date"})).check(r#"{"a": "soon"}"#).is_ok());
        let pair = of(json!({"prefixItems": [{"type": "string"}], "items": {"type": "integer"}}));
        assert!(pair.check(r#"{"a": ["x", 1]}"#).is_ok() && pair.check(r#"{"a": [1, 1]}"#).is_err());
    }

    #[test]
    fn references_are_followed_unless_they_multiply() {
        let chain = |length: usize| {
            let link = |at: usize| {
                (format!("d{at}"), json!({"anyOf": vec![json!({"$ref": format!("#/$defs/d{}", at + 1)}); 4]}))
            };
            let end =
                (format!("d{length}"), json!({"required": ["a"], "properties": {"next": {"$ref": "#/$defs/d0"}}}));
            let definitions: serde_json::Map<_, _> = (0..length).map(link).chain([end]).collect();
            Checker::new(json!({"$ref": "#/$defs/d0", "$defs": definitions}))
        };
        assert!(chain(2).check("{}").is_err());
        assert_eq!(chain(30).check("{}"), Ok(json!({})));

        let branch = |at| json!({"properties": {"not": {"$ref": "#/$defs/F%3CT%3E"}}, "required": [format!("k{at}")]});
        let filter = json!({"anyOf": (0..4).map(branch).collect::<Value>()});
        let checker = Checker::new(json!({"$ref": "#/$defs/F%3CT%3E", "$defs": {"F<T>": filter}}));
        let nested = |depth| format!("{}{{}}{}", r#"{"not": "#.repeat(depth), "}".repeat(depth));
        assert!(checker.check(&nested(3)).is_err() && checker.check(&nested(30)).is_ok());
    }

    #[test]
    fn bad_arguments_are_never_run_as_empty_ones() {
        for written in [r#"{"count": "#, "[]", r#"{"count": "many"}"#, r#"{"colour": 1}"#] {
            assert!(matches!(check(written), Err(ToolError::Arguments(_))), "{written}");
        }
    }
}
