//! Command lines and addresses, where a secret is known by what stands before it.

use std::collections::BTreeSet;

use osaurus_schema::format;
use serde_json::Value;

use super::guess::{self, Setting};
use super::pieces::{Piece, Scope};
use super::server::{Text, scalar};
use super::tokens::is_token;

/// Few web servers take more.
const LONGEST_URL: usize = 8192;

/// The program and its arguments. opencode lists them together, and Cursor takes a whole line as `command`.
pub(super) fn words(command: Option<Value>, args: Option<Value>) -> Result<Vec<String>, String> {
    // A backslash is far more often in a Windows path than an escape.
    let split = |line: &str| shlex::split(&line.replace('\\', r"\\")).ok_or("has an unclosed quote");
    let is_line = |command: &str| {
        let first = command.split_whitespace().next().unwrap_or_default();
        command.contains(" -") || command.contains(' ') && (!first.contains(['/', '\\']) || first.starts_with('"'))
    };
    let read = |value: Option<Value>, key: &str| {
        match value {
            None => Ok(Vec::new()),
            Some(Value::Array(items)) => items.iter().map(scalar).collect::<Option<_>>().ok_or("holds more than text"),
            Some(Value::String(line)) if key == "args" || is_line(line.trim()) => split(&line),
            Some(Value::String(program)) => Ok(vec![program.trim().into()]),
            Some(_) => Err("is neither text nor a list"),
        }
        .map_err(|problem| format!("its `{key}` {problem}"))
    };
    Ok([read(command, "command")?, read(args, "args")?].concat())
}

pub(super) fn cut(args: &[String], scope: Scope<'_>) -> Vec<Text> {
    let mut option: Option<&str> = None;
    let cut = |(index, argument): (usize, &'_ String)| {
        let is_option = regex!("^(--[A-Za-z][[:word:].-]*|-[A-Za-z][a-z-]*|/[ckCK]|-Command)$").is_match(argument)
            && !is_token(argument, Setting::Word);
        let before = std::mem::replace(&mut option, is_option.then(|| args[index].as_str()));
        match before {
            _ if is_option => vec![Piece::Plain(argument.clone())],
            Some(option) if regex!("^(-[il]*c|/[ckCK]|-Command)$").is_match(option) && argument.contains(' ') => {
                scope.cut(argument, None, Setting::Script)
            }
            Some(option) if is_password(option, argument) => scope.cut(argument, Some("password"), Setting::Value),
            Some(option) if takes_secret(option) => scope.cut(argument, Some(option), Setting::Value),
            _ if let Some(password) = joined_password(argument) => {
                [vec![Piece::Plain("-p".into())], scope.cut(password, Some("password"), Setting::Value)].concat()
            }
            // What follows the other short options is mostly a package or an image.
            Some(option) if option.starts_with("--") && !argument.contains('@') => {
                scope.cut(argument, None, Setting::Value)
            }
            _ => scope.cut(argument, None, Setting::Word),
        }
    };
    args.iter().enumerate().map(cut).collect()
}

fn takes_secret(option: &str) -> bool {
    guess::is_secret_name(option) && !regex!("^--(no|use|skip|enable|disable|allow|require)-").is_match(option)
}

/// These options do not say what they take. `-p` is also a port, a package or a version of Python.
fn is_password(option: &str, value: &str) -> bool {
    let is_otherwise =
        regex!(r"^([0-9]{1,5}([.:][0-9.:]+(/tcp)?)?|[@./~].*|.*mcp.*|.*@(latest|[0-9.]+))$").is_match(value);
    let is_login = value.contains(':') && !regex!("^[0-9]+:[0-9]+$|^[$]").is_match(value);
    matches!(option, "-p" | "-P" | "-k") && !is_otherwise || matches!(option, "-u" | "--user") && is_login
}

/// `MySQL`'s programs take a password only right behind its `-p`.
fn joined_password(argument: &str) -> Option<&str> {
    argument.strip_prefix("-p").filter(|rest| !regex!("^[a-z-]*=").is_match(rest) && is_password("-p", rest))
}

/// A `url` must be an address before its secrets are filled in, so what supplies its host is a variable.
pub(super) fn address(url: &str, scope: Scope<'_>, place: &str) -> Result<Text, String> {
    if url.len() > LONGEST_URL {
        return Err(format!("its `url` is longer than {LONGEST_URL} bytes"));
    }
    let mut pieces = scope.cut(url, None, Setting::Word);
    let mut before = String::new();
    for index in 0..pieces.len() {
        let is_in_login = || {
            let next = pieces[index + 1..].iter().find_map(|piece| match piece {
                Piece::Plain(text) => text.chars().find(|c| "@/?#".contains(*c)),
                _ => None,
            });
            next == Some('@')
        };
        let is_in_path = regex!("^([^/]*://[^/?#]*|x)[/?#]").is_match(&before);
        match &pieces[index] {
            Piece::Secret(secret) if !is_in_path && !is_in_login() => pieces[index] = secret.clone().into_var(place),
            _ => {}
        }
        if !is_in_path {
            before.push_str(if let Piece::Plain(text) = &pieces[index] { text } else { "x" });
        }
    }
    match (format::url(&filled(&pieces)), pieces.first_mut()) {
        (Ok(_), _) => {}
        (Err(_), Some(Piece::Var { default, .. })) => *default = None,
        _ => return Err("its `url` is not an HTTP address".into()),
    }
    Ok(pieces)
}

/// The text as it would be with its defaults, and with a stand-in for the rest.
pub(super) fn filled(text: &[Piece]) -> String {
    let parts = text.iter().map(|piece| match piece {
        Piece::Plain(text) | Piece::Var { default: Some(text), .. } => text.as_str(),
        _ => "1",
    });
    parts.collect()
}

/// Whether a word names something from the folder that the program starts in.
pub(super) fn is_relative_path(word: &[Piece]) -> bool {
    let Some(Piece::Plain(word)) = word.first() else { return false };
    let path = regex!(
        r"^(--[a-z-]+=)?(\.\.?($|[/\\])|\.?[[:word:]][[:word:]./\\-]*\.([mc]?[jt]s|py|rb|php|sh|jar|dll|csproj|json|ya?ml|toml|db|sqlite)$|\.?[[:word:]-]+/(.*/)?\.?bin/)"
    );
    path.is_match(word)
}

/// The `$NAME`s that are left for a shell or the program to fill in.
pub(super) fn shell_variables(args: &[Text]) -> BTreeSet<&str> {
    let texts =
        args.iter().flatten().filter_map(|piece| if let Piece::Plain(text) = piece { Some(text) } else { None });
    texts.flat_map(|text| regex!(r"\$[A-Z_][A-Z0-9_]+").find_iter(text)).map(|found| &found.as_str()[1..]).collect()
}

pub(super) fn is_container_engine(command: &str) -> bool {
    regex!(r"(^|[/\\])(docker|podman)(\.exe)?$").is_match(command)
}
