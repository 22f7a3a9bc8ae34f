//! Addresses, refs, tokens and the cache.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::SystemTime;

use super::{DOCUMENT, agents, owned, remembered, team};
use crate::support::repository::Repository;
use crate::support::world::World;

fn cached(world: &World) -> Vec<PathBuf> {
    fs::read_dir(world.path("cache/git/followed")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn world_with_cache() -> World {
    let mut world = World::new();
    world.set("OSAURUS_CACHE_DIR", world.path("cache").to_str().unwrap());
    world
}

#[test]
fn what_git_would_take_for_an_option_or_a_program_is_refused() {
    let world = World::new();
    team(&world, "team", "");
    Repository::new(&world, "empty");
    for (line, words) in [
        ("-- --upload-pack=true", "is not a repository's address"),
        ("ext::true", "is not a repository's address"),
        ("team --ref=--force", "is not a branch, tag or commit"),
        ("team --ref main:other", "is not a branch, tag or commit"),
        ("team --ref nowhere", "has no branch, tag or commit nowhere"),
        ("empty", "has no default branch"),
        ("nowhere", "cannot fetch"),
        ("''", "empty"),
    ] {
        world.run(&format!("config sync {line}")).exits(1).says(words);
    }
    assert!(!world.path("data").exists());
}

#[test]
fn a_ref_is_followed_wherever_it_moves() {
    let world = World::new();
    let repository = team(&world, "team", "{name: One}");
    let first = repository.git("rev-parse HEAD");
    repository.git("tag --annotate --message=Release stable");
    let second = repository.commit(&[(DOCUMENT, &owned("team", "{name: Two}"))]);
    let reaches = |line: &str, commit: &str| {
        world.run(&format!("config sync {line} --prune --yes")).exits(0);
        assert_eq!(remembered(&world)[0]["commit"], commit, "{line}");
    };
    reaches("team --ref stable", &first);
    repository.git("tag --force --annotate --message=Release stable");
    reaches("", &second);
    reaches(&format!("team --ref {first:.8}"), &first);
    reaches("", &first);
    reaches("team", &second);
    repository.git(&format!("reset --hard {first}"));
    reaches("", &first);
    assert_eq!(agents(&world), ["One"]);
}

#[test]
fn a_repository_of_either_hash_is_fetched_whichever_git_would_choose() {
    for (theirs, ours) in [("sha1", "sha256"), ("sha256", "sha1")] {
        let mut world = World::new();
        world.set("GIT_DEFAULT_HASH", theirs);
        let commit = team(&world, "team", "{name: Helper}").git("rev-parse HEAD");
        world.set("GIT_DEFAULT_HASH", ours);
        for line in ["team", "--offline", &format!("team --ref {commit:.8}")] {
            world.run(&format!("config sync {line}")).exits(0);
            assert_eq!(remembered(&world)[0]["commit"], commit);
        }
    }
}

#[test]
fn a_commit_that_has_not_moved_is_not_fetched_again_and_works_offline() {
    let mut world = world_with_cache();
    team(&world, "team", "{name: Helper}").git("tag --annotate --message=Release v1");
    world.run("config sync team --offline").exits(1).says("--offline");
    world.run("config sync team --ref v1").exits(0);
    world.set("GIT_TRACE", world.path("trace").to_str().unwrap());
    world.run("config sync").exits(0);
    let trace = fs::read_to_string(world.path("trace")).unwrap();
    assert!(trace.contains("git ls-remote") && !trace.contains("git fetch"), "{trace}");

    fs::rename(world.path("team"), world.path("gone")).unwrap();
    world.run("agent delete Helper --yes").exits(0);
    world.run("config sync").exits(1).says("cannot fetch");
    world.run("config sync --offline").exits(0);
    assert_eq!((agents(&world), cached(&world).len()), (vec!["Helper".into()], 1));
}

#[cfg(unix)]
#[test]
fn a_damaged_commit_prunes_nothing_and_is_fetched_anew() {
    let world = world_with_cache();
    let repository = team(&world, "team", "");
    repository.commit(&[
        (DOCUMENT, "owner: team\ninclude: [agents/*.yaml]"),
        ("agents/a.yaml", "agents: [{name: A}]"),
        ("agents/b.yaml", "agents: [{name: B}]"),
    ]);
    world.run("config sync team").exits(0);
    let id = repository.git("rev-parse HEAD:agents/b.yaml");
    let (folder, file) = id.trim().split_at(2);
    fs::remove_file(cached(&world)[0].join("objects").join(folder).join(file)).unwrap();

    world.run("config sync --offline --prune --yes").exits(1).says("delete that folder");
    world.run("config sync --prune --yes").exits(1).says("was damaged").says("again");
    world.run("config sync --prune --yes").exits(0);
    assert_eq!(agents(&world), ["A", "B"]);
}

#[cfg(unix)]
#[test]
fn commits_that_nobody_follows_leave_the_cache() {
    let world = world_with_cache();
    let repository = team(&world, "team", "");
    world.run("config sync team").exits(0);
    let old = cached(&world).remove(0);
    for path in [old.join("followed"), old.clone()] {
        File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    for agent in ["{name: A}", "{name: B}"] {
        repository.commit(&[(DOCUMENT, &owned("team", agent))]);
        world.run("config sync").exits(0);
    }
    assert!(cached(&world).len() == 2 && !old.exists());
}

#[cfg(unix)]
#[test]
fn a_stalled_fetch_ends_with_the_sync() {
    let mut world = World::new();
    assert!(world.program("mkfifo").arg("held").status().unwrap().success());
    // In place of ssh, so nothing is connected to.
    world.set("GIT_SSH_COMMAND", &format!("exec 9>'{}'; sleep 600 #", world.path("held").display()));
    world.set("GIT_SSH_VARIANT", "ssh");
    let mut sync = world.command("config sync ssh://team.invalid/agents").spawn().unwrap();
    let mut held = File::open(world.path("held")).unwrap();
    sync.kill().and_then(|()| sync.wait()).unwrap();
    // It ends once nothing holds the pipe.
    assert_eq!(std::io::copy(&mut held, &mut std::io::sink()).unwrap(), 0);
}

#[cfg(unix)]
mod over_http {
    use super::super::is_on_disk;
    use super::*;
    use crate::support::files::files_in;
    use crate::support::site::{Page, Site};
    use crate::support::skills::skill_md;

    const TOKEN: &str = "ghp-7c1e5b8d2046f3a9";

    /// Serves the repository in `team` as it is now, and gives the host.
    fn serve(world: &World, repository: &Repository<'_>) -> String {
        repository.git("update-server-info");
        let folder = world.path("team/.git");
        let page = |(path, bytes): (PathBuf, Vec<u8>)| {
            let path = format!("/team.git/{}", path.strip_prefix(&folder).unwrap().display());
            (&*path.leak(), Page::of("text/plain", bytes))
        };
        Site::serving(files_in(&folder).into_iter().map(page)).host
    }

    #[test]
    fn a_commit_from_elsewhere_gets_no_repository_of_this_machine() {
        let world = World::new();
        let (repository, private) = (Repository::new(&world, "team"), Repository::new(&world, "private"));
        private.commit(&[("SKILL.md", &skill_md("triage", "Private words."))]);
        for place in [private.url(), world.path("private").display().to_string()] {
            repository.commit(&[(DOCUMENT, &format!("skills: [{{name: triage, source: {{git: '{place}'}}}}]"))]);
            let sync = format!("config sync http://{}/team.git", serve(&world, &repository));
            world.run(&sync).exits(1).says("is on this machine");
        }
        assert!(!world.path("data").exists());
    }

    #[test]
    fn a_token_in_the_url_is_neither_shown_nor_kept() {
        let world = World::new();
        let host = serve(&world, &team(&world, "team", "{name: Helper}"));
        let url = format!("http://me:{TOKEN}@{host}/team.git");
        let lines = [&url, &format!("{url} --json"), "", "--list", &format!("--forget {url} --prune --yes")];
        let mut printed = String::new();
        for line in lines {
            let ran = world.run(&format!("config sync {line}")).exits(0);
            printed.extend([ran.stdout, ran.stderr]);
            assert!(!is_on_disk(&world, TOKEN), "after {line}");
        }
        printed += &world.run("config history").exits(0).stdout;
        assert!(printed.contains(&format!("osaurus-config.yaml in http://{host}/team.git at ")), "{printed}");
        assert!(printed.contains("login is not remembered") && !printed.contains(TOKEN), "{printed}");
    }

    #[test]
    fn a_server_that_wants_a_password_fails_an_unattended_sync_at_once() {
        let (world, refusal) = (World::new(), Page::new(401, "www-authenticate: Basic\r\n", ""));
        let site = Site::serving([("/team.git/info/refs", refusal)]);
        for login in [String::new(), format!("{TOKEN}@"), format!("me:{TOKEN}@")] {
            let ran = world.run(&format!("config sync http://{login}{}/team.git", site.host)).exits(1);
            assert!(!ran.says("cannot fetch").stderr.contains(TOKEN));
        }
        assert!(site.received().last().unwrap().header("authorization").is_some());
    }
}
