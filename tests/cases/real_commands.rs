//! What a command can and cannot do inside bubblewrap.

#![cfg(target_os = "linux")]

use std::env;
use std::net::TcpListener;

use serde_json::{Value, json};

use super::commands::{check_nothing_is_left, in_background};
use crate::support::daemon::Daemon;
use crate::support::files::files_in;
use crate::support::mcp::eventually;
use crate::support::model::{Model, Reply};
use crate::support::repository::Repository;
use crate::support::terminal::Terminal;
use crate::support::work::{Desk, assert_hold, edit, shell, write};

fn field(result: &str, name: &str) -> Value {
    serde_json::from_str::<Value>(result).unwrap_or_else(|_| panic!("{result}"))[name].take()
}

/// Whether each command succeeds.
fn succeed(desk: &Desk, arguments: &str, commands: &[&str]) -> Vec<bool> {
    let calls: Vec<_> = commands.iter().map(|command| shell(command)).collect();
    desk.run(arguments, &calls).iter().map(|result| field(result, "exit_code") == 0).collect()
}

#[test]
#[ignore = "needs bubblewrap and cargo"]
fn an_agent_edits_a_file_and_runs_cargo_test() {
    let mut desk = Desk::new("");
    let rustup = env::var("RUSTUP_HOME").unwrap_or_else(|_| format!("{}/.rustup", env::var("HOME").unwrap()));
    desk.world.set("RUSTUP_HOME", &rustup);
    desk.world.write("work/Cargo.toml", "[package]\nname = 'sum'\nedition = '2024'\n[lib]\ndoctest = false\n");
    desk.world.write("work/src/lib.rs", "#[test]\nfn adds() {\n    assert_eq!(2 - 2, 4);\n}\n");
    let results = desk.work(&[shell("cargo test"), edit("src/lib.rs", "2 - 2", "2 + 2"), shell("cargo test")]);
    assert_hold(&results, &["test adds ... FAILED", r#""replacements":1"#, "test adds ... ok"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_reads_its_agents_skills_and_no_others() {
    let desk = Desk::new("sandbox: {enabled: true}");
    let skill = |name| format!("{{name: {name}, description: d, instructions: i}}");
    desk.world.apply(&format!(
        "skills: [{}, {}]\nagents: [{{name: Helper, skills: [own]}}]",
        skill("own"),
        skill("other")
    ));
    let skills = desk.world.path("data/skills").display().to_string();
    let commands =
        ["cat {}/own/SKILL.md", "touch {}/own/new", "cat {}/other/SKILL.md"].map(|it| it.replace("{}", &skills));
    assert_eq!(succeed(&desk, "helper", &commands.each_ref().map(String::as_str)), [true, false, false]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_sees_neither_the_users_home_nor_the_store_nor_another_agents_home() {
    let desk = Desk::new("sandbox: {enabled: true}");
    desk.world.apply("agents: [{name: Other, model: mock/m, sandbox: {enabled: true}}]");
    desk.world.write("home/notes", "x");
    desk.world.run_with_input("secret set credential:any", "value").exits(0);
    desk.run("other", &[write("diary", "x")]);
    let private = ["home", "data"].into_iter().flat_map(|folder| files_in(&desk.world.path(folder)));
    let private: Vec<_> = private.map(|(path, _)| path.display().to_string()).collect();
    assert!(["notes", "diary", "store.sqlite"].iter().all(|name| private.iter().any(|path| path.ends_with(name))));
    let any = format!("for file in {}; do test -e $file && exit; done; false", private.join(" "));
    assert_eq!(succeed(&desk, "helper", &[&any, "touch own /tmp/scratch"]), [false, true]);
    assert_eq!(succeed(&desk, "helper --folder work --allow shell_run", &[&any, "cat ~/own"]), [false, true]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_store_inside_the_folder_can_be_neither_uncovered_nor_planted() {
    let (desk, arguments) = (Desk::new(""), "helper --folder home/.local --allow shell_run");
    desk.world.write("home/.local/share/other", "");
    desk.run(arguments, &[shell("touch share/osaurus-cli/store.sqlite")]);
    assert!(files_in(&desk.world.path("home/.local/share/osaurus-cli")).is_empty());
    desk.world.run("agent create Own --data-dir home/.local/share/osaurus-cli").exits(0);
    let commands = ["cat share/osaurus-cli/store.sqlite", "mv share aside", "mv share/other ."];
    assert_eq!(succeed(&desk, arguments, &commands), [false, false, true]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_read_only_folder_and_gits_hooks_cannot_be_written() {
    let (desk, arguments) = (Desk::new(""), "helper --folder work --allow shell_run");
    desk.world.write("work/.git/config", "");
    let commands = ["touch a", "cat .git/config", "echo > .git/config", "touch .git/hooks/a", "mv .git b"];
    assert_eq!(succeed(&desk, arguments, &commands), [true, true, false, false, false]);
    desk.world.apply("agents: [{name: Helper, working_folder_read_only: true}]");
    assert_eq!(succeed(&desk, arguments, &["cat a", "touch c", "rm a"]), [true, false, false]);
}

#[test]
#[ignore = "needs bubblewrap and curl"]
fn a_command_reaches_a_local_server_only_if_it_is_listed() {
    let (listed, unlisted) = (Model::answering(|_| Reply::text("hi")), TcpListener::bind("127.0.0.1:0").unwrap());
    let (open, closed) = (listed.url.split('/').nth(2).unwrap(), unlisted.local_addr().unwrap());
    let desk = Desk::new("sandbox: {enabled: true}");
    let curl = |options: &str| [format!("curl -sSf {options} {open}"), format!("curl -sSf {options} {closed}")];
    // Through the proxy, through a tunnel, and past the proxy.
    let commands = ["--noproxy ''", "--noproxy '' --proxytunnel", "--noproxy '*'", ""].map(curl).concat();
    let reached = || succeed(&desk, "helper", &commands.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(reached(), [false; 8]);
    desk.world.apply(&format!("agents: [{{name: Helper, sandbox: {{allowed_domains: ['{open}']}}}}]"));
    assert_eq!(reached(), [true, false, true, false, false, false, true, false]);
    desk.world.apply("agents: [{name: Helper, sandbox: {network_enabled: false}}]");
    assert_eq!(reached(), [false; 8]);
    unlisted.set_nonblocking(true).unwrap();
    assert!(listed.received().len() == 3 && unlisted.accept().is_err());
}

#[test]
#[ignore = "needs bubblewrap, curl and python3"]
fn later_commands_reach_and_stop_a_background_server() {
    let mut desk = Desk::new("sandbox: {enabled: true, background_process_enabled: true}");
    desk.world.set("PATH", "/usr/bin:/bin");
    let calls = [
        write("page", "served"),
        in_background("echo $$ > pid; exec python3 -m http.server --bind 127.0.0.1 8000"),
        shell("curl -sS --retry 60 --retry-delay 1 --retry-connrefused 127.0.0.1:8000/page"),
        shell("kill $(cat pid); until grep -q ended logs/*; do sleep 0.05; done; cat logs/*"),
        shell("cat pid"),
    ];
    let results = desk.run("helper", &calls);
    let pid = format!(r#""stdout":"{}\n""#, field(&results[1], "pid"));
    assert_hold(&results, &["Wrote", "log_file", "served", "[ended with exit code 143]", &pid]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_that_ends_its_sandbox_does_not_spoil_the_next() {
    let desk = Desk::new("sandbox: {enabled: true, background_process_enabled: true}");
    let results =
        desk.run("helper", &[in_background("sleep 600"), shell("kill $PPID; sleep 600"), shell("echo again")]);
    assert_hold(&results, &["log_file", "has ended", "again"]);
}

#[test]
#[ignore = "needs bubblewrap and curl"]
fn a_background_process_has_the_network_while_a_chat_waits() {
    let server = Model::answering(|_| Reply::text("hi"));
    let host = server.url.split('/').nth(2).unwrap();
    let desk = Desk::new(&format!("sandbox: {{background_process_enabled: true, allowed_domains: ['{host}']}}"));
    desk.script([&[in_background(&format!("until [ -e go ]; do sleep 0.05; done; curl {host}"))][..]]);
    let mut chat = Terminal::start(&desk.world, "chat helper --folder work --allow shell_run");
    chat.say("start", "Done.").wait_for_line(">");
    desk.world.write("work/go", "");
    eventually("the request has arrived", || server.received().len() == 1);
    chat.leave();
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_secret_is_on_no_command_line_and_the_users_proxy_is_not_passed_on() {
    let mut desk = Desk::new("");
    desk.world.set("KEY", "open sesame");
    desk.world.set("ALL_PROXY", &desk.model.url.replace("//", "//me:password@"));
    desk.world.set("NO_PROXY", "127.0.0.1");
    desk.world.apply(
        &json!({"agents": [{"name": "Helper", "sandbox": {"secret_env_refs": {"TOKEN": "env:KEY"}}}]}).to_string(),
    );
    let results = desk.work(&[shell("env"), shell("cat /proc/*/cmdline")]);
    assert_hold(&results, &["TOKEN=[REDACTED:TOKEN]", "--unshare-all"]);
    assert!(!results[0].contains("password") && !results[1].contains("REDACTED"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_in_the_sandbox_outlives_its_run() {
    check_nothing_is_left(&Desk::new("sandbox: {background_process_enabled: true}"));
}

/// `work` has a submodule, a linked work tree, a nested repository, and settings that name files of its own.
fn desk_with_repositories(keys: &str) -> Desk {
    let desk = Desk::new(keys);
    let library = Repository::new(&desk.world, "library");
    library.commit(&[("a", "")]);
    let work = Repository::new(&desk.world, "work");
    work.commit(&[
        ("tools/hooks/a", ""),
        ("team.cfg", "[include]\npath = \"local.cfg\" ; may be missing"),
        ("check", ""),
    ]);
    work.git(&format!("-c protocol.file.allow=always submodule add {} module", library.url()));
    work.git("worktree add ../linked");
    for setting in ["core.hooksPath tools/hooks", "include.path ../team.cfg", "extensions.worktreeConfig true"] {
        work.git(&format!("config {setting}"));
    }
    std::os::unix::fs::symlink("../../check", desk.world.path("work/.git/hooks/pre-push")).unwrap();
    Repository::new(&desk.world, "work/deep/nested").commit(&[("a", "")]);
    desk
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_that_steers_the_users_git_can_be_changed_and_a_commit_still_works() {
    let desk = desk_with_repositories("sandbox: {max_commands_per_turn: 50}");
    let arguments = "helper --folder work --allow shell_run";
    let names = || files_in(&desk.world.path("work")).into_iter().map(|(path, _)| path).collect::<Vec<_>>();
    let before = names();
    let files = [
        ".git/modules/module/config",
        ".git/modules/module/hooks/a",
        ".git/worktrees/linked/commondir",
        ".git/worktrees/linked/gitdir",
        "module/.git",
        "deep/nested/.git/config",
        "deep/nested/.git/hooks/a",
        "tools/hooks/a",
        "team.cfg",
        "check",
    ];
    let moves =
        ["tools", "deep", "deep/nested/.git", ".git/modules"].map(|folder| format!("mv {folder} {folder}-aside"));
    let commands: Vec<_> = files.iter().map(|file| format!("echo >> {file}")).chain(moves).collect();
    assert_eq!(succeed(&desk, arguments, &commands.iter().map(String::as_str).collect::<Vec<_>>()), [false; 14]);
    assert_eq!(names(), before);

    let commit = "echo > new && git add new && git -c user.name=A -c user.email=a@example.com commit -m New";
    let commits = ["module", "deep/nested", "."].map(|folder| format!("cd {folder} && {commit}"));
    assert_eq!(succeed(&desk, arguments, &commits.each_ref().map(String::as_str)), [true; 3]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_would_steer_the_users_git_is_set_aside_when_it_appears() {
    let desk = desk_with_repositories("");
    let files = ".git/commondir .git/config.worktree .git/worktrees/linked/config.worktree local.cfg";
    let (plant, any) = (format!("touch {files}"), format!("for it in {files}; do test -e $it && exit; done; false"));
    let results = succeed(&desk, "helper --folder work --allow shell_run", &[&plant, &any, "ls local.cfg.refused-*"]);
    assert_eq!(results, [true, false, true]);

    std::os::unix::fs::symlink("../../later", desk.world.path("work/.git/hooks/pre-commit")).unwrap();
    desk.script([&[shell("touch later")][..]]);
    desk.world.run("run helper --folder work --allow shell_run -p hi").exits(0).says("later.refused-");
    assert_hold(&desk.results(), &["could tell git to run a program"]);

    desk.script([&[shell("touch .git/commondir; sleep 600")][..]]);
    let mut run = Daemon::start(&mut desk.world.command("run helper --folder work --allow shell_run -p hi"));
    drop(run.0.stdin.take());
    eventually("it is there", || desk.world.path("work/.git/commondir").exists());
    run.0.kill().unwrap();
    eventually("it is gone, even after a kill", || !desk.world.path("work/.git/commondir").exists());
}
