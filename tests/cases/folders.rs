//! Who may work in which folder, what is asked first, and that nothing leaves it.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::support::files::files_in;
use crate::support::terminal::Terminal;
use crate::support::work::{Call, Desk, assert_hold, edit, read, write};

#[test]
fn a_folder_is_refused_where_it_would_give_too_much_or_nothing() {
    let desk = Desk::new("working_folder: '~'");
    desk.world.apply("agents: [{name: Plain, model: mock/m, capabilities: {tools_enabled: false}}]");
    for folder in ["home", ".", "/", "data", "'~'"] {
        desk.attempt(&format!("helper --folder {folder}"), &[]).exits(1).says("give away your home folder");
    }
    desk.attempt("helper --folder nowhere", &[]).exits(1).says("cannot attach nowhere");
    desk.attempt("helper", &[]).exits(3).says("give away your home folder");
    for target in ["default --model mock/m", "mock/m", "plain"] {
        desk.attempt(&format!("{target} --folder work"), &[]).exits(1).says("has no file tools");
    }
    assert!(desk.model.received().is_empty());
}

#[test]
fn reading_runs_and_writing_needs_approval() {
    let desk = Desk::new("");
    desk.attempt("helper --folder work", &[read("."), write("a", "x")]).exits(4).says("--allow file_write");
    assert!(files_in(&desk.world.path("work")).is_empty());
    assert_hold(&desk.run("helper", &[read(".")]), &["no tool named file_read"]);
    assert!(!desk.world.path("data/homes").exists());
}

#[test]
fn a_read_only_agent_stays_so_and_a_child_keeps_its_own_folder() {
    let desk = Desk::new("working_folder: '~', working_folder_read_only: true");
    desk.world.write("home/own/childs", "");
    desk.world.apply(
        "agents: [{name: Child, model: mock/m, working_folder: ~/own}, {name: Helper, subagents: {agents: [Child]}}]",
    );
    let spawn = ("spawn_agent", json!({"agent": "Child", "input": "look"}));
    assert_hold(&desk.work(&[write("a", "x"), spawn, read(".")]), &["no tool named file_write", "Done."]);
    assert_eq!(desk.model.received()[3].results(), ["childs\n"]);
}

#[test]
fn the_store_and_the_key_are_hidden_and_gits_hooks_are_read_only() {
    let mut desk = Desk::new("");
    fs::rename(desk.world.path("data"), desk.world.path("work/data")).unwrap();
    desk.world.set("OSAURUS_DATA_DIR", "work/data");
    desk.world.write("work/.git/config", "[core]");
    desk.world.write("home/.config/other", "");
    symlink("data", desk.world.path("work/store")).unwrap();
    symlink(".git/config", desk.world.path("work/settings")).unwrap();
    let search = ("file_search", json!({"pattern": "sqlite", "target": "files"}));
    let results =
        desk.work(&[read("data/store.sqlite"), read("store"), write("data/a", ""), search, read(".git/config")]);
    assert_hold(&results, &["closed to you", "closed to you", "closed to you", r#""total":0"#, "[core]"]);
    assert_eq!(desk.work(&[read(".")]), [".git/\nsettings\nstore\n"]);
    let controls = [".git/config", ".git/hooks/pre-commit", ".GIT/Hooks/a", "a/../.git/config", "settings"];
    assert_hold(&desk.work(&controls.map(|path| write(path, "x"))), &["is read-only"; 5]);
    let bare = ["bare/config", "bare/objects/a", "bare/HEAD", "bare/refs/a"].map(|path| write(path, "x"));
    assert_hold(&desk.work(&bare)[3..], &["is read-only"]);
    if cfg!(target_os = "linux") {
        let results = desk.run("helper --folder home/.config --allow '*'", &[write("osaurus-cli/vault.key", "x")]);
        assert_hold(&results, &["closed to you"]);
    }
}

/// Makes all the calls in one reply, and checks that none read or changed the folder `outside`.
///
/// Both folders lie so deep that a path that did get out would still end among this test's own files.
fn check_confined(desk: &Desk, calls: &[Call]) {
    let before = files_in(&desk.world.path("a/b/c/outside"));
    desk.script([calls]);
    desk.world.run("run helper hi --folder a/b/c/work --allow 'file_*'").exits(0);
    assert_eq!(desk.results().into_iter().find(|result| result.contains("private")), None);
    assert_eq!(files_in(&desk.world.path("a/b/c/outside")), before);
}

#[test]
fn no_path_or_link_leaves_the_folder() {
    let (desk, mut random) = (Desk::new(""), fastrand::Rng::with_seed(7));
    desk.world.write("a/b/c/outside/a", "private");
    desk.world.write("a/b/c/work/sub/a", "open");
    let outside = desk.world.path("a/b/c/outside").display().to_string();
    let links =
        [("up", ".."), ("out", &outside), ("file", "../outside/a"), ("new", "../outside/new"), ("loop", "loop")];
    links.iter().for_each(|(name, target)| symlink(target, desk.world.path("a/b/c/work").join(name)).unwrap());
    assert!(desk.world.program("mkfifo").arg("a/b/c/work/pipe").status().unwrap().success());
    let steps =
        ["..", "..", ".", "", "a", "a", "sub", "outside", "work", "up", "out", "file", "new", "loop", "pipe", "\0"];
    let calls = (0..75).flat_map(|_| {
        let path: Vec<_> = (0..random.usize(1..4)).map(|_| random.choice(steps).unwrap()).collect();
        let start = random.choice(["./", "./", "./", &format!("{outside}/")]).unwrap().to_owned();
        let path = format!("{start}{}", path.join("/"));
        let copy = ("file_copy", json!({"source": path, "destination": "copy"}));
        [read(&path), ("file_search", json!({"pattern": "priv", "path": path})), copy, write(&path, "x")]
    });
    let calls: Vec<_> = calls.collect();
    calls.chunks(60).for_each(|calls| check_confined(&desk, calls));
}

#[test]
fn nor_does_a_link_that_is_swapped_in_meanwhile() {
    let (desk, is_over) = (Desk::new(""), AtomicBool::new(false));
    desk.world.write("a/b/c/outside/a", "private");
    desk.world.write("a/b/c/work/real/a", "open");
    symlink("../outside", desk.world.path("a/b/c/work/link")).unwrap();
    let calls: Vec<_> = (0..40).flat_map(|number| [read("sub/a"), write("sub/b", &number.to_string())]).collect();
    let [real, link, sub] = ["a/b/c/work/real", "a/b/c/work/link", "a/b/c/work/sub"].map(|name| desk.world.path(name));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for stand_in in [real, link].iter().cycle().take_while(|_| !is_over.load(Ordering::Relaxed)) {
                // A write may have made the folder in between.
                let _ = fs::remove_dir_all(&sub);
                let _ = fs::rename(stand_in, &sub).and_then(|()| fs::rename(&sub, stand_in));
            }
        });
        let checked = scope.spawn(|| check_confined(&desk, &calls)).join();
        is_over.store(true, Ordering::Relaxed);
        checked.unwrap();
    });
}

#[test]
fn each_edit_is_shown_as_a_diff_and_refused_if_the_file_has_changed_since() {
    let desk = Desk::new("");
    desk.world.write("work/a", "one\ntwo\n");
    let calls = [edit("a", "one", "three"), edit("a", "two", "no"), edit("a", "three", "four")];
    desk.script([&calls[..]]);
    let mut chat = Terminal::start(&desk.world, "chat helper");
    chat.say("/folder work", "/work").say("go", "  -one\n  +three\n   two").wait_for_raw_input().enter("y");
    chat.wait_for("   three\n  -two\n  +no").wait_for_line("Allow? [y/c/a/N]").enter("n");
    chat.wait_for("  -three\n  +four\n   two").wait_for_line("Allow? [y/c/a/N]");
    assert_eq!(desk.content("work/a"), "three\ntwo\n");
    desk.world.write("work/a", "three\nmine\n");
    chat.enter("y").wait_for("Done.");
    assert_hold(&desk.results(), &["replacements", "declined", "a has changed since"]);
    assert_eq!(desk.content("work/a"), "three\nmine\n");

    chat.say("/folder home", "cannot attach home").wait_for_line(">").enter("/folder default");
    chat.wait_for("/folder default\nHelper · mock/m\n").say("again", "again\nDone.").leave();
    assert!(!desk.model.received().last().unwrap().offered().contains(&"file_read"));
}
