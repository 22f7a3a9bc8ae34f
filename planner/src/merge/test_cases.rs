//! Checks a document's tests against the state that they would run in.

use osaurus_schema::diagnostic::Severity;
use osaurus_schema::grants::{BUILTIN_TOOLS, TOOL_LOAD, pattern};
use osaurus_schema::keys::{McpServer, TestCase};
use osaurus_schema::name::DEFAULT_AGENT;
use osaurus_schema::section::Rules;
use osaurus_schema::{Diagnostic, Map, Section, Value, View, name};

use super::Merge;
use super::references::Resolver;

impl Merge<'_> {
    pub(super) fn check_tests(&mut self) {
        let cases: Vec<_> = self.document.tests().filter(|case| !case.map().is_flawed()).collect();
        if cases.is_empty() {
            return;
        }
        let prefixes: Vec<_> = self.after.all::<McpServer>().map(|server| server.prefix()).collect();
        for case in &cases {
            self.check_test(case);
            self.check_idle(case);
            self.check_tool_names(case.map(), &prefixes);
        }
        let mut resolver =
            Resolver::new(&self.after, &self.renames, &self.pruned, self.options.has_store, self.diagnostics);
        for case in &cases {
            let agent = case.agent().filter(|agent| agent != DEFAULT_AGENT);
            if let Some(agent) = agent.filter(|agent| resolver.find(Section::Agents, agent).is_none()) {
                resolver.report_missing(Section::Agents, &agent, case.span_of(TestCase::AGENT));
            }
        }
    }

    fn check_test(&mut self, case: &TestCase) {
        let mut report = |path: &[&str], problem: String, help: &str| {
            let message = format!("the test {} {problem}", case.name());
            self.diagnostics.error(Diagnostic::new(case.span_of(path), message, help));
        };
        case.check().into_iter().for_each(|finding| report(finding.at, finding.problem, &finding.help));
        if let Some(Err(error)) = case.expect().matches().map(|expression| regex::Regex::new(&expression)) {
            // The lines before the last only draw the expression.
            let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
            let help =
                "put `\\` before a sign that stands for itself; look-around and back-references do not exist here";
            report(&["expect", "matches"], format!("has a `matches` that is no regular expression: {cause}"), help);
        }
        let schema = case.expect().json_schema();
        if let Some(Err(error)) = schema.map(|schema| jsonschema::validator_for(&serde_json::json!(schema))) {
            let help = "write the schema in place, as a map whose `$ref`s stay inside it";
            report(&["expect", "json_schema"], format!("has a `json_schema` that is none: {error}"), help);
        }
    }

    /// What looks like an expectation, and is none or not the one that was meant.
    fn check_idle(&mut self, case: &TestCase) {
        let mut warn = |path: &[&str], problem: &str, help: &str| {
            let message = format!("the test {} {problem}", case.name());
            self.diagnostics.report(Severity::Warning, || Diagnostic::new(case.span_of(path), message, help));
        };
        let is_idle = |value: &Value| value.is_null() || value.as_list().is_some_and(<[_]>::is_empty);
        let expects_nothing = |it: &Value| it.as_map().map_or(it.is_null(), |it| it.iter().all(|(_, it)| is_idle(it)));
        if case.map().get("expect").is_some_and(expects_nothing) {
            warn(&["expect"], "expects nothing, so any answer passes", "fill `expect` in, or leave it out");
        }
        if case.expect().matches().is_some_and(|expression| expression.contains('\u{8}')) {
            let help = "between double quotes YAML reads `\\b` as that; use single quotes";
            warn(&["expect", "matches"], "has a backspace in `matches`", help);
        }
    }

    /// A mistyped name under `never_calls` would pass for ever. It only warns, since agents can save tools of their own.
    fn check_tool_names(&mut self, case: &Map, prefixes: &[ecow::EcoString]) {
        let listed = ["calls", "never_calls"].into_iter().filter_map(|key| case.at(&["expect", key])?.as_list());
        let listed = listed.flatten().filter_map(|item| Some((item.as_text()?, item.span)));
        let canned = case.get("tool_results").and_then(Value::as_map).into_iter().flat_map(Map::iter);
        let builtin = || BUILTIN_TOOLS.iter().map(|(name, _)| *name).chain([TOOL_LOAD]);
        for (tool, span) in listed.chain(canned.map(|(tool, result)| (tool, result.span))) {
            if builtin().any(|name| pattern::matches(tool, name))
                || prefixes.iter().any(|prefix| pattern::reaches(tool, prefix))
            {
                continue;
            }
            let reversed = tool.rsplit('_').collect::<Vec<_>>().join("_");
            let near = builtin().find(|name| *name == reversed).or_else(|| name::nearest(tool, builtin()));
            let help = near.map_or_else(
                || "a server's tools start with its id and `_`, as `osaurus mcp tools SERVER` shows".into(),
                |near| format!("did you mean `{near}`?"),
            );
            let message = format!("`{tool}` is neither a built-in tool nor one of an MCP server");
            self.diagnostics.report(Severity::Warning, || Diagnostic::new(span, message, help));
        }
    }
}
