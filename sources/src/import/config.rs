//! Finds the MCP servers in a tool's file.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use osaurus_schema::grants::pattern;
use osaurus_schema::{name, text};
use regex::Captures;
use serde_json::{Map, Value};

use super::places::{self, Places, Tool};
use super::{ImportError, MOST_NAMED, guess};
use crate::Input;

pub(super) type Object = Map<String, Value>;

/// The servers that one file declares for one project, or for all.
#[derive(Debug, Default)]
pub(super) struct Group {
    pub(super) servers: Object,
    pub(super) project: Option<PathBuf>,
    /// The names that the file switches off from outside their entries.
    pub(super) switched_off: Vec<String>,
}

#[derive(Debug, Default)]
pub(super) struct Config {
    pub(super) tool: Option<Tool>,
    pub(super) groups: Vec<Group>,
    /// What VS Code prompts for.
    pub(super) inputs: Vec<Value>,
    /// What else the file holds.
    pub(super) remarks: Vec<String>,
}

impl Config {
    /// Unless `all_projects`, the servers that Claude Code keeps for other projects are only named.
    pub(super) fn read(input: &Input, places: &Places, all_projects: bool) -> Result<Self, ImportError> {
        let (tool, project) = input.path.as_deref().map(|path| places.identify(path)).unwrap_or_default();
        let mut root = parse(input)?;
        // Settings and workspace files hold much else, which nobody expects to carry over.
        let is_settings = tool == Some(Tool::VsCode) || root.contains_key("folders");
        if let Some(mcp) = root.get_mut("settings").and_then(|settings| settings.get_mut("mcp")).map(Value::take) {
            root.insert("mcp".into(), mcp);
        }
        let mut config = Self { tool, ..Self::default() };
        let mut group = Group { project, ..Group::default() };
        let shape = config.take_servers(&mut root, &mut group);
        let is_gemini =
            input.name.ends_with("settings.json") || group.servers.values().any(|it| it["httpUrl"].is_string());
        config.tool = tool.or(shape).or(is_gemini.then_some(Tool::Gemini));

        if let (Some(Tool::ClaudeCode), Some(project)) = (tool, &group.project) {
            let declined = declined(project, places).filter(|name| group.servers.contains_key(name));
            for name in declined.collect::<BTreeSet<_>>() {
                config.remarks.push(format!("{} is disabled, as Claude Code's settings say", quoted(&name)));
                group.switched_off.push(name);
            }
        }
        let off = match config.tool {
            Some(Tool::Gemini) => disabled_in_gemini(places, &group.servers),
            Some(Tool::Opencode) => disabled_in_opencode(&root, &group.servers),
            _ => Vec::new(),
        };
        config.remarks.extend(off.iter().map(|name| format!("{} is disabled, as it is there", quoted(name))));
        group.switched_off.extend(off);
        let is_claudes = root
            .get("projects")
            .and_then(Value::as_object)
            .is_some_and(|projects| projects.values().any(|project| project.get("mcpServers").is_some()));
        if is_claudes {
            config.tool = Some(Tool::ClaudeCode);
            config.take_projects(take(&mut root, "projects"), places, all_projects);
        }
        let is_plain =
            !group.servers.is_empty() && !is_settings && !is_claudes && !input.name.ends_with(".claude.json");
        config.groups.push(group);
        let others: Vec<_> = root.keys().filter(|key| *key != "$schema").map(|key| quoted(key)).collect();
        if is_plain && !others.is_empty() {
            config.remarks.push(format!("only its MCP servers carry over, not {}", text::some_of(&others, MOST_NAMED)));
        }
        Ok(config)
    }

    /// Moves the servers into `group`, and gives the tool that keeps them in that way.
    fn take_servers(&mut self, root: &mut Object, group: &mut Group) -> Option<Tool> {
        let mut mcp = take(root, "mcp");
        for holder in [&mut *root, &mut mcp] {
            if let Some(Value::Array(inputs)) = holder.shift_remove("inputs") {
                self.inputs.extend(inputs);
            }
        }
        let mut nested =
            if mcp.get("servers").is_some_and(is_server) { Object::new() } else { take(&mut mcp, "servers") };
        nested.extend(take(root, "mcp.servers"));
        let is_opencodes = nested.values().any(|it| it["type"] == "local" || it["type"] == "remote");
        let (allowed, excluded) = (names(mcp.shift_remove("allowed")), names(mcp.shift_remove("excluded")));
        let (direct, settings): (Object, Object) = mcp.into_iter().partition(|(_, value)| is_server(value));
        root.extend(settings.into_iter().map(|(key, value)| (format!("mcp.{key}"), value)));
        let shapes = [
            (take(root, "mcpServers"), None),
            (take(root, "mcp_servers"), Some(Tool::Codex)),
            (take(root, "servers"), Some(Tool::VsCode)),
            (nested, Some(if is_opencodes { Tool::Opencode } else { Tool::VsCode })),
            (direct, Some(Tool::Opencode)),
        ];
        let tool = shapes.iter().find(|(servers, _)| !servers.is_empty()).and_then(|(_, tool)| *tool);
        group.servers = shapes.into_iter().flat_map(|(servers, _)| servers).collect();
        // A Claude Code plugin's file, like many a README's snippet, is the servers alone.
        if group.servers.is_empty() && root.values().all(is_server) {
            group.servers = std::mem::take(root);
        }
        let is_in = |list: &[String], server: &str| list.iter().any(|listed| name::same(listed, server));
        let is_off = |server: &&String| is_in(&excluded, server) || !allowed.is_empty() && !is_in(&allowed, server);
        group.switched_off = group.servers.keys().filter(is_off).cloned().collect();
        tool
    }

    fn take_projects(&mut self, projects: Object, places: &Places, all: bool) {
        let here: Vec<_> = places.projects().chain([places.working_folder.as_path()]).collect();
        let mut elsewhere = Vec::new();
        for (folder, settings) in projects {
            let Value::Object(mut settings) = settings else { continue };
            let servers = take(&mut settings, "mcpServers");
            if servers.is_empty() {
                continue;
            }
            let is_here = here.contains(&places::real(Path::new(&folder)).as_path());
            if !is_here && !all {
                elsewhere.push(places.name_of(Path::new(&folder)));
                continue;
            }
            let project = Some(PathBuf::from(folder)).filter(|folder| places.may_be_project(folder));
            let group = Group { servers, project, switched_off: names(settings.shift_remove("disabledMcpServers")) };
            self.groups.insert(if is_here { 0 } else { self.groups.len() }, group);
        }
        if !elsewhere.is_empty() {
            let projects = text::some_of(&elsewhere, MOST_NAMED);
            self.remarks.push(format!("its servers for {projects} are left out; name the file to get every project's"));
        }
    }
}

/// The servers of a project's `.mcp.json` that Claude Code has been told not to start.
fn declined(project: &Path, places: &Places) -> impl Iterator<Item = String> {
    let files = places.claude_settings(project).filter(|path| path.is_file());
    files.filter_map(|path| parse(&Input::open(&path).ok()?).ok()).flat_map(move |mut settings| {
        let own = take(&mut settings, "projects").into_iter().find(|(it, _)| places::real(Path::new(it)) == project);
        let holders = [own.unwrap_or_default().1, Value::Object(settings)];
        let lists =
            holders.map(|holder| ["disabledMcpjsonServers", "disabledMcpServers"].map(|key| holder.get(key).cloned()));
        lists.into_iter().flatten().flat_map(names)
    })
}

/// `gemini mcp disable` notes them in a file of its own.
fn disabled_in_gemini(places: &Places, servers: &Object) -> Vec<String> {
    let file = places.home.as_ref().map(|home| home.join(".gemini/mcp-server-enablement.json"));
    let noted = file.and_then(|path| parse(&Input::open(&path).ok()?).ok()).unwrap_or_default();
    let is_off = |server: &&String| noted.get(&server.trim().to_lowercase()).is_some_and(|it| it["enabled"] == false);
    servers.keys().filter(is_off).cloned().collect()
}

/// Those that `"tools": {"github*": false}` covers. They stay off even if single tools are switched on again.
fn disabled_in_opencode(root: &Object, servers: &Object) -> Vec<String> {
    let switches = || root.get("tools").and_then(Value::as_object).into_iter().flatten();
    let is_off = |server: &&String| {
        let covers = |tools: &str| tools.ends_with('*') && pattern::matches(tools, &format!("{server}_"));
        switches()
            .filter(|(tools, _)| covers(tools))
            .max_by_key(|(tools, _)| tools.len())
            .is_some_and(|(_, it)| *it == false)
    };
    servers.keys().filter(is_off).cloned().collect()
}

fn is_server(value: &Value) -> bool {
    ["command", "url", "httpUrl", "serverUrl"].iter().any(|key| value.get(key).is_some()) || value["type"].is_string()
}

/// Takes a key out if its value is a map. Any other value stays, to be named.
pub(super) fn take(object: &mut Object, key: &str) -> Object {
    let is_map = object.get(key).is_some_and(Value::is_object);
    match is_map.then(|| object.shift_remove(key)).flatten() {
        Some(Value::Object(map)) => map,
        _ => Object::new(),
    }
}

pub(super) fn names(list: Option<Value>) -> Vec<String> {
    let Some(Value::Array(items)) = list else { return Vec::new() };
    items.iter().filter_map(|item| item.as_str().or_else(|| item["name"].as_str())).map(String::from).collect()
}

/// A name from the file, as a message shows it.
pub(super) fn quoted(name: &str) -> String {
    format!("`{}`", text::shorten(&guess::hide(name), 60))
}

/// JavaScript writes half a surrogate pair where it has cut a text short, as in the history that `.claude.json` keeps.
fn without_half_characters(json: &str) -> Cow<'_, str> {
    let escape = regex!(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})");
    escape.replace_all(json, |found: &Captures<'_>| found.get(1).map_or(&found[0], |_| r"\ufffd").to_owned())
}

fn parse(Input { name, path, text }: &Input) -> Result<Object, ImportError> {
    let ending = path.as_deref().and_then(Path::extension).map(|it| it.to_string_lossy().to_lowercase());
    let is_toml = match ending.as_deref() {
        Some("toml") => true,
        Some("json" | "jsonc") => false,
        _ => regex!(r"(?m)^[ \t]*\[*[ \t]*mcp_servers[ \t]*[.\]=]").is_match(text),
    };
    let malformed = |format, at: usize, reason: &str| {
        let before = text.get(..at).unwrap_or(text);
        // What follows a parser's first plain words may quote the file.
        let reason = reason.split(|c: char| !c.is_ascii_alphabetic() && c != ' ').next().unwrap_or_default();
        ImportError::Malformed {
            name: name.clone(),
            format,
            line: before.split('\n').count(),
            column: before.rsplit('\n').next().unwrap_or_default().chars().count() + 1,
            reason: reason.trim().to_lowercase(),
        }
    };
    let root: Value = if is_toml {
        toml::from_str(text)
            .map_err(|error| malformed("TOML", error.span().map_or(0, |it| it.start), error.message()))?
    } else {
        // A missing comma could join a secret to the wrong neighbour, and no tool takes one.
        let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
        jsonc_parser::parse_to_serde_value(&without_half_characters(text), &options)
            .map_err(|error| malformed("JSON", error.range().start, &error.kind().to_string()))?
    };
    Ok(if let Value::Object(root) = root { root } else { Object::new() })
}
