//! `backup` and `restore`.

use std::fs;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use rusqlite::Connection;
use serde_json::json;

use super::sharing::become_guest;
use crate::support::files::{content_of, files_in};
use crate::support::model::{Model, Reply};
use crate::support::server::Server;
use crate::support::work::Desk;
use crate::support::world::World;

const STORE: &str = "data/store.sqlite";
const VAULT_KEY: &str = "the key of the vault that is backed up";

fn folder(world: &World, kind: &str) -> String {
    let id = Connection::open(world.path(STORE)).and_then(|db| {
        db.query_row("SELECT entry ->> 'id' FROM entries WHERE key = 'helper'", [], |row| row.get::<_, String>(0))
    });
    format!("data/{kind}/{}", id.unwrap())
}

fn backed_up() -> World {
    let world = World::new();
    world.apply("agents: [{name: Helper}]");
    world.write(&format!("{}/notes.txt", folder(&world, "homes")), "first");
    world.run("backup b.tar.gz").exits(0);
    world
}

fn replaced(world: &World) -> PathBuf {
    world.path("data/replaced").read_dir().unwrap().map(|entry| entry.unwrap().path()).max().unwrap()
}

fn unzipped(world: &World) -> Vec<u8> {
    let mut tar = Vec::new();
    GzDecoder::new(fs::File::open(world.path("b.tar.gz")).unwrap()).read_to_end(&mut tar).unwrap();
    tar
}

/// The backup with one run of bytes replaced, and its checksum right.
fn altered(world: &World, old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut tar = unzipped(world);
    let at = tar.windows(old.len()).rposition(|bytes| bytes == old).unwrap();
    tar[at..at + new.len()].copy_from_slice(new);
    if at % 512 == 0 {
        // It was a name in a header, which has a checksum of its own.
        tar[at + 148..at + 156].fill(b' ');
        let sum: u32 = tar[at..at + 512].iter().copied().map(u32::from).sum();
        tar[at + 148..at + 156].copy_from_slice(format!("{sum:07o}\0").as_bytes());
    }
    let mut zipped = GzEncoder::new(Vec::new(), Compression::fast());
    zipped.write_all(&tar).unwrap();
    zipped.finish().unwrap()
}

#[test]
fn a_backup_brings_an_agent_and_its_work_to_an_empty_machine_but_not_the_vaults_key() {
    let mut desk = Desk::new("capabilities: {db_enabled: true}");
    desk.world.set("OSAURUS_VAULT_KEY", VAULT_KEY);
    let old = &desk.world;
    old.apply("skills: [{name: citing, description: How to cite, instructions: Give the page.}]");
    old.run_with_input("secret set credential:library", "a private value").exits(0);
    old.run("memory add 'Prefers oolong tea' --agent helper").exits(0);
    let (home, profile) = (folder(old, "homes"), folder(old, "browsers"));
    old.write(&format!("{home}/{}/é.txt", "deep/".repeat(30)), "far down");
    old.write(&format!("{profile}/Cookies"), "a live session");
    old.write("data/tools/mine/build.sh", "the user's own");
    // The conversation is still in the store's log.
    desk.run("helper", &[("db_execute", json!({"sql": "CREATE TABLE t (a); INSERT INTO t VALUES ('kept row')"}))]);
    old.run("backup b.tar.gz").exits(0).says("the vault's key is not in the backup").says("OSAURUS_VAULT_KEY");
    let tar = String::from_utf8_lossy(&unzipped(old)).into_owned();
    for absent in [VAULT_KEY, "a private value", "a live session", "the user's own"] {
        assert!(tar.contains("far down") && !tar.contains(absent), "{absent}");
    }

    let mut new = World::new();
    fs::copy(old.path("b.tar.gz"), new.path("b.tar.gz")).unwrap();
    assert!(new.run("restore b.tar.gz --dry-run").exits(0).stdout.contains("The backup is whole"));
    new.run("restore b.tar.gz").exits(1).says("--yes");
    assert!(!new.path("data").exists());
    new.run("restore b.tar.gz --yes").exits(3).says("cannot be opened yet").says("bring the key back");
    new.set("OSAURUS_VAULT_KEY", VAULT_KEY);
    for line in ["config export", "config history", "conversations list --json", "memory search oolong", "secret list"]
    {
        assert_eq!(new.run(line).exits(0).stdout, old.run(line).stdout, "{line}");
    }
    assert!(new.run("memory search oolong").stdout.contains("Prefers"));
    assert!(new.run("doctor").stdout.contains("opens its 1 secret"));
    assert_eq!(files_in(&new.path(&home))[0].1, b"far down");
    assert!(new.path("data/skills/citing/SKILL.md").exists() && !new.path("data/replaced").exists());
    desk.world = new;
    assert!(desk.run("helper", &[("db_query", json!({"sql": "SELECT a FROM t"}))])[0].contains("kept row"));
}

#[cfg(unix)]
#[test]
fn it_is_private_keeps_modes_and_follows_no_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let world = backed_up();
    let (home, mode) =
        (world.path(&folder(&world, "homes")), |path: PathBuf| path.metadata().unwrap().permissions().mode());
    world.write("home/outside", "not the agent's");
    symlink(world.path("home/outside"), home.join("link")).unwrap();
    fs::set_permissions(home.join("notes.txt"), PermissionsExt::from_mode(0o750)).unwrap();
    assert!(world.program("mkfifo").arg(home.join("pipe")).status().unwrap().success());
    world.run("backup b.tar.gz").exits(0);
    assert!(!String::from_utf8_lossy(&unzipped(&world)).contains("not the agent's"));

    world.run("restore b.tar.gz --yes").exits(0);
    assert_eq!(home.join("link").read_link().unwrap(), world.path("home/outside"));
    assert_eq!(mode(home.join("notes.txt")) & 0o777, 0o750);
    for path in [world.path("b.tar.gz"), replaced(&world), replaced(&world).join("store.sqlite"), home] {
        assert!(mode(path.clone()).trailing_zeros() >= 6, "{}", path.display());
    }
}

#[test]
fn what_a_restore_replaces_is_kept_and_can_be_restored_in_turn() {
    let world = backed_up();
    let notes = format!("{}/notes.txt", folder(&world, "homes"));
    world.apply("agents: [{name: Later}]");
    world.write(&notes, "second");
    world.write("data/tools/mine/build.sh", "the user's own");
    let (later, before) = (world.run("config export").stdout, content_of(&world.path("data")));
    world.run("restore b.tar.gz").exits(1).says("replace revision 2").says("--yes");
    world.run("restore b.tar.gz --dry-run").exits(0);
    assert!(content_of(&world.path("data")) == before);

    world.run("restore b.tar.gz --yes").exits(0).says("what was replaced is in");
    assert!(!world.run("config export").stdout.contains("Later") && world.path("data/tools/mine/build.sh").exists());
    assert_eq!(fs::read(world.path(&notes)).unwrap(), b"first");

    world.command("backup undo.tar.gz --data-dir").arg(replaced(&world)).output().unwrap();
    world.run("restore undo.tar.gz --yes").exits(0);
    assert_eq!(world.run("config export").stdout, later);
    assert_eq!(fs::read(world.path(&notes)).unwrap(), b"second");
}

#[test]
fn what_came_after_the_backup_is_named_or_moved_aside() {
    let world = backed_up();
    let (own, later) = (folder(&world, "undo"), "browsers/00000000-0000-4000-8000-000000000000/Cookies");
    world.write(&format!("{own}/1"), "");
    world.write(&format!("data/{later}"), "a live session");
    world.run_with_input("secret set credential:later", "a private value").exits(0);
    let signer = world.run("template whoami").exits(0).stdout;
    world.run("restore b.tar.gz --yes").exits(0).says("no longer working: credential:later.");
    assert!(world.path(&own).exists() && replaced(&world).join(later).exists());
    assert_eq!(world.run("template whoami").stdout, signer);
}

#[test]
fn the_last_backup_before_each_damage_to_a_database_stays() {
    let desk = Desk::new("capabilities: {db_enabled: true}");
    let (world, file) = (&desk.world, format!("{}/database.sqlite", folder(&desk.world, "databases")));
    desk.run("helper", &[("db_schema", json!({}))]);
    let (sound, mut good) = (fs::read(world.path(&file)).unwrap(), Vec::new());
    fs::create_dir(world.path("out")).unwrap();
    for damage in ["garbled ".repeat(100), String::new()] {
        world.write(&file, &sound);
        assert_eq!(world.run("backup out/b").exits(0).stderr, "");
        good.push(fs::read(world.path("out/b")).unwrap());
        world.write(&file, damage);
        world.run("backup out/b").exits(0).says("the earlier backup stays as");
        world.run("backup out/b").exits(0).says("as it lies");
    }
    let mut files = files_in(&world.path("out"));
    files.sort();
    assert!(files.into_iter().skip(1).map(|(_, bytes)| bytes).eq(good));
}

#[cfg(target_os = "linux")]
#[test]
fn what_an_agent_makes_in_its_home_spoils_no_backup() {
    use std::os::unix::fs::PermissionsExt;

    let mut world = backed_up();
    let script = "truncate -s 1T hollow; for _ in $(seq 45); do mkdir $0; cd -P $0; done";
    let mut nest = world.program("sh");
    nest.args(["-c", script, &"n".repeat(100)]).current_dir(world.path(&folder(&world, "homes"))).output().unwrap();
    world.run("backup b.tar.gz").exits(0).says("hollow was left out");
    fs::create_dir(world.path("temp")).unwrap();
    fs::set_permissions(world.path("temp"), PermissionsExt::from_mode(0o777)).unwrap();
    world.set("TMPDIR", "temp");
    world.run("restore b.tar.gz --dry-run").exits(0);
    assert_eq!(world.path("temp").metadata().unwrap().permissions().mode() & 0o777, 0o777);
    world.run("restore b.tar.gz --yes").exits(0).says("Left out, as too long");
    assert_eq!(fs::read(world.path(&format!("{}/notes.txt", folder(&world, "homes")))).unwrap(), b"first");
}

#[test]
fn a_backup_that_is_not_whole_or_is_newer_changes_nothing() {
    let world = backed_up();
    let whole = fs::read(world.path("b.tar.gz")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 6] ^= 1;
    let notes = format!("{}/notes.txt", &folder(&world, "homes")[5..]);
    let before = content_of(&world.path("data"));
    for (bytes, reason) in [
        (Vec::new(), "is no backup"),
        (b"agents: []".to_vec(), "is no backup"),
        (whole[..whole.len() - 4].to_vec(), "is damaged"),
        (whole[..whole.len() * 3 / 4].to_vec(), "is damaged"),
        (flipped, "is damaged"),
        (altered(&world, b"\"format\":1", b"\"format\":2"), "from a newer osaurus"),
        (altered(&world, b"\0\0\0\x01\0\0\0\0Osau", b"\0\0\0\x63"), "from a newer osaurus"),
        (altered(&world, b"CREATE TABLE meta", b"GARBLE"), "is damaged"),
        (altered(&world, notes.as_bytes(), notes.replace("notes.txt", "../../../x").as_bytes()), "no part of a backup"),
    ] {
        world.write("bad.tar.gz", bytes);
        world.run("restore bad.tar.gz --yes").exits(1).says("bad.tar.gz").says(reason);
        assert!(content_of(&world.path("data")) == before, "{reason}");
    }
    world.run("restore absent.tar.gz --yes").exits(1).says("cannot read absent.tar.gz");
}

#[test]
fn a_backup_overwrites_only_a_backup() {
    let world = backed_up();
    world.write("team.yaml", "agents: []");
    for file in ["team.yaml", STORE, "home"] {
        world.run(&format!("backup {file}")).exits(1).says("exists, and is no backup");
    }
    world.run(&format!("backup {}/b.tar.gz", folder(&world, "homes"))).exits(1).says("that the backup would hold");
    world.run("backup nowhere/b.tar.gz").exits(1).says("cannot write");
    world.run("backup b.tar.gz --data-dir typo").exits(1).says("there is no store in typo");
    world.write(".osaurus-unfinished-killed/in-use", "\n");
    world.run("backup b.tar.gz").exits(0);
    assert_eq!(world.root.read_dir().unwrap().count(), ["b.tar.gz", "data", "home", "team.yaml"].len());
}

#[test]
fn a_damaged_or_newer_store_is_not_backed_up_but_is_restored_over() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes[..16].fill(b'x'),
        |bytes| bytes[4096..].fill(0xff),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes[63] = 99,
    ];
    for damage in damages {
        let world = backed_up();
        let (export, good) = (world.run("config export").stdout, fs::read(world.path("b.tar.gz")).unwrap());
        let mut bytes = fs::read(world.path(STORE)).unwrap();
        damage(&mut bytes);
        world.write(STORE, &bytes);
        world.run("backup b.tar.gz").exits(1).says("store.sqlite").says("`osaurus restore");
        assert!(fs::read(world.path("b.tar.gz")).unwrap() == good);

        world.run("restore b.tar.gz --yes").exits(0);
        assert_eq!(world.run("config export").exits(0).stdout, export);
        assert!(fs::read(replaced(&world).join("store.sqlite")).unwrap() == bytes);
        world.apply("agents: [{name: Later}]");
    }
}

#[test]
fn what_was_revoked_stays_revoked_under_a_running_server() {
    let model = Model::answering(|_| Reply::text("Hello."));
    let world = model.world("");
    let mut server = Server::start(&world, "");
    let old_key = server.key.clone();
    let (revoked_id, revoked) = (become_guest(&world, &mut server), server.key.clone());
    let (_, trusted) = (become_guest(&world, &mut server), server.key.clone());
    world.run_with_input("secret set credential:leaked", "a private value").exits(0);
    world.run("backup b.tar.gz").exits(0);

    world.run(&format!("agent revoke {revoked_id}")).exits(0);
    world.run("secret delete credential:leaked").exits(0);
    let new_key = world.run("key --rotate").exits(0).stdout.trim().to_owned();
    let (_, later) = (become_guest(&world, &mut server), server.key.clone());
    world.run("run helper hi").exits(0);
    let usage = world.run("usage --json").stdout;
    world.apply("agents: [{name: Later, model: mock/m}]");

    let restored = world.run("restore b.tar.gz --yes --keep-access").exits(0);
    restored.says("no longer working: 1 link").says("brought back: credential:leaked");
    for (key, status) in [(&old_key, 401), (&revoked, 401), (&later, 401), (&trusted, 200), (&new_key, 200)] {
        server.key.clone_from(key);
        assert!(!server.get("/agents").is(status).body.contains("Later"));
    }
    assert_eq!(world.run("key").stdout.trim(), new_key);
    assert_eq!(world.run("usage --json").stdout, usage);
    server.chat("Helper", &json!({})).is(200);

    // A store that knows nothing of them cannot vouch for any.
    let statuses = |folder: &str| {
        let links = world.run(&format!("agent links --json --data-dir {folder}")).json();
        (
            json!([links[0]["status"], links[1]["status"]]),
            world.run(&format!("key --data-dir {folder}")).stdout.trim() == old_key,
        )
    };
    world.run("restore b.tar.gz --yes --data-dir wary").exits(0).says("2 links and the access key. `--keep-access`");
    assert_eq!(statuses("wary"), (json!(["revoked", "revoked"]), false));
    world.run("restore b.tar.gz --yes --data-dir moved --keep-access").exits(0);
    assert_eq!(statuses("moved"), (json!(["paired", "paired"]), true));
}

#[test]
fn a_schedule_does_not_run_again_for_the_time_since_the_backup() {
    let model = Model::answering(|_| Reply::text("Done."));
    let mut world = model.world("");
    world.set("OSAURUS_CLOCK_FILE", "clock");
    world.write("clock", "2030-01-01T08:00Z");
    let source = "{kind: schedule, frequency: daily, frequency_time_of_day: '09:00', time_zone: UTC}";
    world.apply(&format!("automations: [{{name: Daily, agent: Helper, instructions: Report., source: {source}}}]"));
    world.run("backup b.tar.gz").exits(0);
    let runs_by = |time: &str| {
        world.write("clock", time);
        world.run("automations tick").exits(0);
        model.received().len()
    };
    assert_eq!(runs_by("2030-01-01T09:01Z"), 1);
    world.run("restore b.tar.gz --yes").exits(0);
    assert_eq!([runs_by("2030-01-01T09:02Z"), runs_by("2030-01-02T09:01Z")], [1, 2]);
}

#[test]
fn backups_and_restores_among_applies_each_see_a_whole_revision() {
    let (world, is_done) = (backed_up(), AtomicBool::new(false));
    let apply = |turn: usize| {
        let agents = [0, 1].map(|it| json!({"name": format!("pair{it}"), "description": format!("turn {turn}")}));
        world.apply(&json!({"agents": agents}).to_string());
    };
    apply(0);
    let outcomes = std::thread::scope(|scope| {
        scope.spawn(|| (1..500).take_while(|_| !is_done.load(Ordering::Relaxed)).for_each(apply));
        let lines = ["backup b.tar.gz", "restore b.tar.gz --yes", "config export --format json"];
        let outcomes = [(); 4].map(|()| lines.map(|line| world.run(line)));
        is_done.store(true, Ordering::Relaxed);
        outcomes
    });
    for outcome in outcomes {
        let [_, _, export] = outcome.map(|ran| ran.exits(0));
        let agents = &export.json()["agents"];
        assert!(agents[1]["description"].is_string() && agents[1]["description"] == agents[2]["description"]);
    }
}
