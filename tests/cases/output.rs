//! Output is safe on a terminal, and a reader that leaves does no harm.

use std::io;
use std::net::TcpListener;

use crate::support::terminal::{CTRL_C, Terminal};
use crate::support::world::{Ran, World};

/// Runs a command whose reader has already left, as `head` does.
fn into_closed_pipe(world: &World, line: &str) -> Ran {
    let (_, writer) = io::pipe().unwrap();
    world.command(line).stdout(writer).output().unwrap().into()
}

#[test]
fn a_closed_pipe_ends_quietly_and_keeps_the_status() {
    let world = World::new();
    world.write("team.yaml", "agents: [{name: Scout, model: nowhere/model}]");
    for (line, code) in [
        ("config plan team.yaml --detailed-exitcode", 2),
        ("config apply team.yaml", 3),
        ("config plan team.yaml --detailed-exitcode", 0),
        ("config export", 0),
        ("config schema", 0),
        ("agent list --json", 0),
        ("--help", 0),
    ] {
        assert_eq!(into_closed_pipe(&world, line).exits(code).stderr, "", "{line}");
    }
}

#[test]
fn a_closed_standard_error_does_not_interrupt_an_apply() {
    let world = World::new();
    // A carried key brings a note.
    world.write("team.yaml", "chat: {zoom: 2}");
    let (_, writer) = io::pipe().unwrap();
    let ran = Ran::from(world.command("config apply team.yaml").stderr(writer).output().unwrap()).exits(0);
    assert!(ran.stdout.contains("Applied 1 change"));
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_fails_an_export_but_not_an_apply() {
    let world = World::new();
    world.write("team.yaml", "agents: [{name: Scout}]");
    let into_full_disk = |line| {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        Ran::from(world.command(line).stdout(full).output().unwrap()).says("cannot write the output")
    };
    into_full_disk("config apply team.yaml").exits(0);
    into_full_disk("config export").exits(1);
}

/// An escape sequence, a bell, a carriage return, a one-byte escape and a direction override.
const CONTROLS: [char; 5] = ['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}'];

#[track_caller]
fn assert_harmless(ran: &Ran) {
    let output = format!("{}{}", ran.stdout, ran.stderr);
    assert!(output.contains("sly") && !output.contains(CONTROLS), "{output:?}");
}

#[test]
fn control_characters_in_a_document_are_never_printed() {
    let world = World::new();
    let sly = format!("\"sly{}\"", CONTROLS.map(|c| format!("\\u{:04x}", u32::from(c))).concat());
    let document = "
        agents: [{name: Scout, description: SLY, system_prompt: SLY, avatar: [SLY]}]
        mcp_servers: [{name: Tool, command: tool, args: [SLY], env: {MODE: SLY}}]";
    world.write("team.yaml", document.replace("SLY", &sly));
    for format in ["text", "json", "markdown"] {
        assert_harmless(&world.run(&format!("config plan team.yaml --format {format}")).exits(0));
    }
    world.run("config apply team.yaml --yes").exits(0);
    for line in ["config export", "config export --format json", "config diff 0 1", "agent list", "agent show Scout"] {
        assert_harmless(&world.run(line).exits(0));
    }
    for mistake in ["SLY: 1", "active_agent: SLY", "agents: [{name: SLY}]", "app: {SLY: 1}", "sly: \x1b[2J"] {
        assert_harmless(&world.run_with_input("config plan -", mistake.replace("SLY", &sly)).exits(1));
    }
}

#[test]
fn invisible_characters_survive_an_export_as_escapes() {
    let world = World::new();
    world.apply(r#"app: ["sly\u202e", "\u200b", "a\\\U000e0041", "\ufeff\u2028"]"#);
    let export = world.run("config export").exits(0).stdout;
    assert!(export.is_ascii(), "{export:?}");
    world.run_with_input("config plan - --detailed-exitcode", export).exits(0);
}

#[test]
fn a_command_that_waits_says_for_what() {
    let (silent, world) = (TcpListener::bind("127.0.0.1:0").unwrap(), World::new());
    let url = format!("http://{}", silent.local_addr().unwrap());
    world.apply(&format!(
        "providers: [{{name: P, provider: custom, base_url: '{url}'}}]\nmcp_servers: [{{name: S, url: '{url}'}}]\n\
         agents: [{{name: A, model: P/m}}]"
    ));
    for (line, doing) in
        [("mcp list", "Asking the servers"), ("mcp call s_x", "Calling the tool"), ("run A hi", "Starting")]
    {
        let mut terminal = Terminal::start(&world, line);
        assert!(!terminal.wait_for(doing).send(CTRL_C).exits(130).screen().contains(doing), "{line}");
    }
    Terminal::start(&world, &format!("config sync {url}/team.git")).wait_for("fetching");
}
