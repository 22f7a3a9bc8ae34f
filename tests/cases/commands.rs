//! `shell_run` and saved tools, on the host. `real_commands` has what takes bubblewrap.

#![cfg(unix)]

use serde_json::{Value, json};

use crate::support::files::files_in;
use crate::support::terminal::Terminal;
use crate::support::work::{Call, Desk, assert_hold, read, shell};

fn on_the_host(sandbox_keys: &str) -> Desk {
    Desk::new(&format!("sandbox: {{enabled: true, contain_commands: false, {sandbox_keys}}}"))
}

pub(super) fn in_background(command: &str) -> Call {
    ("shell_run", json!({"command": command, "background": true}))
}

#[test]
fn without_a_sandbox_nothing_runs_until_the_user_says_so() {
    let mut desk = Desk::new("sandbox: {enabled: true}");
    desk.world.set("PATH", desk.world.path("bin").to_str().unwrap());
    let mark = [shell(&format!("echo > {}", desk.world.path("ran").display()))];
    if cfg!(target_os = "linux") {
        desk.attempt("helper", &mark).exits(3).says("apt install bubblewrap").says("--no-sandbox");
        desk.world.apply("agents: [{name: Boss, model: mock/m, subagents: {agents: [Helper]}}]");
        let spawn = ("spawn_agent", json!({"agent": "Helper", "input": "go"}));
        desk.attempt("boss", &[spawn, mark[0].clone()]).exits(3).says("Helper needs setup");

        desk.world.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2; exit 1");
        let runnable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        std::fs::set_permissions(desk.world.path("bin/bwrap"), runnable).unwrap();
        desk.attempt("helper", &mark).exits(3).says("No permissions").says("--no-sandbox");
        assert!(!desk.world.path("ran").exists());
    }
    desk.run("helper --no-sandbox", &mark);
    assert!(desk.world.path("ran").exists());
}

#[test]
fn a_command_reports_its_output_and_its_end() {
    let desk = on_the_host("");
    desk.attempt("helper", &[shell("true")]).exits(4).says("--allow shell_run");
    let results = desk.work(&[shell("cat; echo out; echo err >&2; exit 7"), shell("kill -9 $$"), shell("a\0")]);
    let expected = json!({"stdout": "out\n", "stderr": "err\n", "exit_code": 7, "cwd": desk.world.path("work")});
    assert_hold(&results, &[&expected.to_string(), r#""exit_code":137"#, "cannot start"]);
}

#[test]
fn output_silence_and_the_number_of_commands_are_bounded() {
    let desk = on_the_host("max_commands_per_turn: 3");
    let silent = ("shell_run", json!({"command": "sleep 600", "timeout": 1}));
    let calls = [shell("seq 300000"), silent, in_background("true"), shell("sleep 600 & echo left"), shell("true")];
    let results = desk.work(&calls);
    assert_hold(&results, &[r#"300000\n""#, "wrote nothing for 1 s", "is off", r"left\n", "max_commands_per_turn"]);
    assert!(results[0].contains("bytes left out") && results[0].len() < 50_000);
}

#[test]
fn a_secret_reaches_commands_and_not_the_model_or_the_store() {
    let mut desk = on_the_host("");
    desk.world
        .run_with_input("config apply - -y", "agents: [{name: Helper, sandbox: {secret_env_refs: {TOKEN: env:KEY}}}]");
    desk.attempt("helper", &[]).exits(3).says("env:KEY");
    desk.world.set("KEY", "open \"sesame\"\nsesame again");
    assert_hold(&desk.work(&[shell("echo \"$TOKEN,$KEY.\" | tee kept")]), &["[REDACTED:TOKEN],."]);
    assert_eq!(desk.content("work/kept"), "open \"sesame\"\nsesame again,.\n");
    assert_hold(&desk.work(&[read("kept")]), &["[REDACTED:TOKEN]"]);
    let stored = files_in(&desk.world.path("data"));
    assert!(stored.iter().all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("sesame")));
}

#[test]
fn a_saved_script_is_a_tool_at_once_and_in_later_runs() {
    let desk = on_the_host("plugin_create: true");
    let save = |name: &str, script: &str| {
        let parameters = [json!({"name": "who"})];
        ("plugin_create", json!({"name": name, "description": "Greets.", "script": script, "parameters": parameters}))
    };
    let greet = [("plugin_greet", json!({"who": "$(id); you"}))];
    let calls = [save("../a", "true"), save("create", "true"), save("greet", "echo \"hi $ARG_WHO\""), greet[0].clone()];
    assert_hold(&desk.work(&calls), &["cannot be a name", "cannot be a name", "plugin_greet", "hi $(id); you"]);
    desk.attempt("helper", &greet).exits(4).says("--allow plugin_greet");
    desk.script([&greet[..]]);
    Terminal::start(&desk.world, "run helper hi").wait_for("script: echo").wait_for_raw_input().enter("y").exits(0);

    desk.world.apply("tools: {policies: {shell_run: deny}}");
    assert_hold(&desk.work(&greet), &["no tool named"]);
    desk.world.apply("tools: {policies: {shell_run: null}}");
    assert_hold(&desk.work(&[save("greet", ""), greet[0].clone()]), &["Removed", "no tool named"]);
}

#[test]
fn a_command_has_no_terminal() {
    let desk = on_the_host("");
    desk.script([&[shell("echo > /dev/tty || echo none")][..]]);
    Terminal::start(&desk.world, "run helper hi --allow shell_run").exits(0);
    assert_eq!(serde_json::from_str::<Value>(&desk.results()[0]).unwrap()["stdout"], "none\n");
}

/// Commands, in the foreground and the background, whose children hold locks until the last of them is gone.
#[cfg(target_os = "linux")]
pub(super) fn check_nothing_is_left(desk: &Desk) {
    use std::fs::File;

    use crate::support::daemon::Daemon;
    use crate::support::mcp::eventually;
    use crate::support::terminal::CTRL_C;

    let holding = |lock: &str| format!("exec 3> {lock}; flock 3; setsid sleep 600 & touch {lock}.held; wait");
    let is_free = |lock: &str| File::open(desk.world.path("work").join(lock)).unwrap().try_lock().is_ok();
    let is_held = |lock: &str| desk.world.path(&format!("work/{lock}.held")).exists() && !is_free(lock);
    let start = |back: &str, fore: &str| desk.script([in_background(&holding(back)), shell(&holding(fore))].chunks(1));
    let flags = "--folder work --allow shell_run";

    start("a", "b");
    let mut osaurus = Daemon::start(&mut desk.world.command(&format!("run helper hi {flags}")));
    drop(osaurus.0.stdin.take());
    eventually("both have started", || is_held("a") && is_held("b"));
    osaurus.0.kill().unwrap();
    eventually("a kill has ended both", || is_free("a") && is_free("b"));

    start("c", "d");
    let mut chat = Terminal::start(&desk.world, &format!("chat helper {flags}"));
    chat.say("go", "✓ shell_run");
    eventually("both have started", || is_held("c") && is_held("d"));
    chat.send(CTRL_C).wait_for("Stopped.");
    eventually("Ctrl-C has ended both", || is_free("c") && is_free("d"));
    chat.leave();

    desk.work(&[in_background(&holding("e")), shell("until [ -e e.held ]; do sleep 0.05; done")]);
    eventually("the end of the run has ended it", || is_free("e"));
}

#[cfg(target_os = "linux")]
#[test]
fn nothing_outlives_its_run() {
    check_nothing_is_left(&on_the_host("background_process_enabled: true"));
}

#[test]
fn one_long_line_keeps_both_of_its_ends() {
    let results = on_the_host("").run("helper --allow shell_run", &[shell("printf 'start%0100000dend' 0")]);
    let report: Value = serde_json::from_str(&results[0]).unwrap();
    let zeros = |count| "0".repeat(count);
    assert!(report["stdout"] == format!("start{}\n[68008 bytes left out]\n{}end", zeros(15_995), zeros(15_997)));
}

#[test]
fn the_commands_of_one_reply_run_in_order() {
    let desk = on_the_host("");
    desk.script([&[shell("sleep 0.3; echo one >> log"), shell("echo two >> log"), shell("cat log")][..]]);
    desk.world.run("run helper hi --allow shell_run").exits(0);
    assert_hold(&desk.results()[2..], &[r"one\ntwo\n"]);
}
