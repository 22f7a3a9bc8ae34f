//! A store that this version cannot use is refused, and left as it was.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use crate::support::files::{content_of, files_in};
use crate::support::mcp;
use crate::support::model::{Model, Reply};
use crate::support::world::World;

const STORE: &str = "data/store.sqlite";

fn with_store() -> World {
    let world = World::new();
    world.apply("agents: [{name: Scout}]");
    world
}

fn execute(world: &World, sql: &str) {
    Connection::open(world.path(STORE)).unwrap().execute_batch(sql).unwrap();
}

#[track_caller]
fn assert_refused(world: &World, reason: &str) {
    world.write("team.yaml", "agents: [{name: Newcomer}]");
    let before = content_of(&world.path("data"));
    for line in ["config plan team.yaml", "config apply team.yaml", "config export", "secret set credential:x"] {
        let ran = world.run_with_input(line, "value").exits(1).says("store.sqlite").says(reason);
        assert_eq!(ran.stdout, "");
        assert!(content_of(&world.path("data")) == before, "`{line}` changed the data folder");
    }
    world.run("config validate team.yaml").exits(0);
}

#[test]
fn a_newer_store_is_refused() {
    let world = with_store();
    execute(&world, "PRAGMA user_version = 999");
    assert_refused(&world, "upgrade osaurus");
}

#[test]
fn another_programs_database_is_refused() {
    for sql in ["CREATE TABLE notes (text)", "PRAGMA user_version = 1", "PRAGMA application_id = 7"] {
        let world = World::new();
        world.write(STORE, "");
        execute(&world, sql);
        assert_refused(&world, "belongs to another program");
    }
}

#[test]
fn a_damaged_file_is_refused() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes[..16].fill(b'x'),
        |bytes| bytes[4096..].fill(0xff),
        |bytes| bytes.truncate(bytes.len() / 2),
    ];
    for damage in damages {
        let world = with_store();
        world.run("backup b.tar.gz").exits(0);
        let mut bytes = fs::read(world.path(STORE)).unwrap();
        damage(&mut bytes);
        world.write(STORE, bytes);
        assert_refused(&world, "it looks damaged");
        world.run("restore b.tar.gz --yes").exits(0);
        assert!(world.run("config export").stdout.contains("Scout"));
    }
}

#[test]
fn a_damaged_entry_is_not_taken_for_an_absent_one() {
    let world = with_store();
    execute(&world, "UPDATE entries SET entry = substr(entry, 2)");
    assert_refused(&world, "it looks damaged");
}

#[test]
fn reading_and_planning_change_no_file() {
    let world = with_store();
    world.write("team.yaml", "agents: [{name: Newcomer}]");
    let before = content_of(&world.root);
    for line in ["config plan team.yaml --prune", "config export", "config history", "agent list", "secret list"] {
        world.run(line).exits(0);
        assert!(content_of(&world.root) == before, "`{line}` changed a file");
    }
}

#[test]
fn neither_a_plan_nor_an_apply_calls_a_provider_or_starts_a_server() {
    let (model, world) = (Model::playing([]), World::new());
    let server = json!({"mcp_servers": [mcp::entry("Kit", "", &json!({}))]});
    world.write("team.yaml", format!("{}agents: [{{name: A, model: mock/m}}]\n---\n{server}", model.provider()));
    for line in ["config plan team.yaml", "config apply team.yaml --yes", "config plan team.yaml"] {
        world.run(line).exits(0);
    }
    assert_eq!((model.received().len(), mcp::count(&world, "initialize")), (0, 0));
    world.run("mcp list").exits(0);
    assert_eq!(mcp::count(&world, "initialize"), 1);
}

#[cfg(unix)]
#[test]
fn only_its_user_can_read_the_data_folder() {
    use std::os::unix::fs::PermissionsExt;

    let world = with_store();
    let files = files_in(&world.path("data")).into_iter().map(|(path, _)| path);
    for path in files.chain([world.path("data")]) {
        let mode = path.metadata().unwrap().permissions().mode();
        assert!(mode.trailing_zeros() >= 6, "{} has mode {mode:o}", path.display());
    }
}

#[test]
fn the_log_stays_short_and_keeps_no_configuration_or_deleted_text() {
    let model = Model::answering(|_| Reply::text(&"private".repeat(60_000)));
    let world = model.world("");
    let log = || fs::metadata(world.path("data/store.sqlite-wal")).unwrap().len();
    assert_eq!(log(), 0);
    for _ in 0..8 {
        world.run("run helper hi").exits(0);
        assert!(log() <= 2 << 20);
    }
    for conversation in world.run("conversations list --json").json().as_array().unwrap() {
        world.run(&format!("conversations delete {}", conversation["id"].as_str().unwrap())).exits(0);
    }
    assert!(
        files_in(&world.path("data"))
            .iter()
            .all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("privateprivate"))
    );
}

#[test]
fn a_locked_store_can_be_read_and_a_writer_says_that_it_waits() {
    use std::io::{BufRead, BufReader};

    let world = with_store();
    world.write("team.yaml", "agents: [{name: Newcomer}]");
    let holder = Connection::open(world.path(STORE)).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    for line in ["config plan team.yaml", "agent list", "backup b.tar.gz"] {
        world.run(line).exits(0);
    }
    let mut writer = world.command("config apply team.yaml").spawn().unwrap();
    let said = BufReader::new(writer.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(said.contains("another program has the store locked"), "{said}");
    drop(holder);
    assert!(writer.wait().unwrap().success() && world.run("agent list").stdout.contains("Newcomer"));
}

#[cfg(unix)]
mod read_only {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    use super::*;
    use crate::support::world::{BINARY, Ran};

    const NOBODY: u32 = 65534;

    fn chmod(world: &World, arguments: [&str; 2]) {
        assert!(world.program("chmod").arg("-R").args(arguments).status().unwrap().success());
    }

    /// Root may write anywhere, so then somebody else runs it.
    fn run(world: &World, line: &str) -> Ran {
        let mut command = world.program(world.path("osaurus").to_str().unwrap());
        if world.root.metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.args(shlex::split(line).unwrap()).output().unwrap().into()
    }

    #[test]
    fn reading_works_and_writing_says_why_not() {
        // As osaurus leaves it, as a copy without the log's index, and as another SQLite program leaves it.
        for missing in [&[][..], &["-shm"], &["-shm", "-wal"]] {
            let model = Model::answering(|_| Reply::text("Hello."));
            let mut world = model.world("");
            world.set("OSAURUS_VAULT_KEY", "a key that only this test ever uses");
            world.run("key").exits(0);
            world.run("run helper hi").exits(0);
            if missing.contains(&"-wal") {
                execute(&world, "PRAGMA wal_checkpoint(TRUNCATE)");
            }
            missing.iter().for_each(|suffix| drop(fs::remove_file(world.path(&format!("{STORE}{suffix}")))));
            world.write("team.yaml", "agents: [{name: Newcomer}]");
            let copy = world.path("osaurus");
            fs::hard_link(BINARY, &copy).or_else(|_| fs::copy(BINARY, &copy).map(drop)).unwrap();
            fs::set_permissions(&world.root, PermissionsExt::from_mode(0o777)).unwrap();
            chmod(&world, ["a=rX", "data"]);
            let before = files_in(&world.path("data"));

            let lists = ["agent", "provider", "skill", "template", "secret", "mcp", "command", "automations"];
            let others = [
                "config plan team.yaml",
                "config export",
                "config history",
                "config diff 0",
                "agent show helper",
                "agent links",
                "memory",
                "approvals",
                "usage",
                "key",
                "backup b.tar.gz",
                "restore b.tar.gz --dry-run",
            ];
            for line in lists.map(|group| format!("{group} list")).into_iter().chain(others.map(String::from)) {
                let ran = run(&world, &line);
                assert_eq!(ran.code, Some(0), "`{line}` without {missing:?}: {}", ran.stderr);
            }
            assert!(run(&world, "conversations search Hello").exits(0).stdout.contains("Helper"));
            run(&world, "config apply team.yaml").exits(1).says("store.sqlite").says("that you may write");
            run(&world, "restore b.tar.gz --yes").exits(1).says("check its permissions");
            assert!(files_in(&world.path("data")) == before);
            chmod(&world, ["u+w", "data"]);
        }
    }
}
