//! A secret's way to its provider on a machine without a keyring.

use std::fs;

use crate::support::canary::{Canary, SECRET, discreet};
use crate::support::model::{Model, Reply};
use crate::support::world::World;

const VAULT_KEY: &str = "OSAURUS_VAULT_KEY";

fn from_variable() -> Canary {
    let mut canary = Canary::new(World::new(), "env:MOCK_KEY");
    canary.world.set("MOCK_KEY", SECRET);
    canary
}

fn from_vault(world: World) -> Canary {
    let canary = Canary::new(world, "credential:mock");
    canary.set("credential:mock").exits(0);
    canary
}

#[test]
fn a_variable_is_read_at_use_and_its_copy_serves_where_it_is_unset() {
    let mut canary = from_variable();
    canary.check_the_whole_way();
    canary.world.set("MOCK_KEY", "rotated");
    assert_eq!(canary.key_sent(), "rotated");
    canary.world.unset("MOCK_KEY");
    canary.check_the_whole_way();
}

#[test]
fn a_file_is_read_at_use_and_its_copy_serves_where_it_is_empty_or_gone() {
    let canary = Canary::new(World::new(), "file:~/mock.key");
    canary.world.write("home/mock.key", format!("\u{feff}{SECRET}\r\n"));
    canary.check_the_whole_way();
    for (content, sent) in [("rotated\n", "rotated"), ("\n", SECRET)] {
        canary.world.write("home/mock.key", content);
        assert_eq!(canary.key_sent(), sent);
    }
    fs::remove_file(canary.world.path("home/mock.key")).unwrap();
    canary.check_the_whole_way();
}

#[test]
fn a_credential_comes_from_the_vault_until_it_is_deleted() {
    let canary = from_vault(World::new());
    canary.check_the_whole_way();
    canary.run("secret delete credential:mock").exits(0);
    canary.refused_run().exits(3).says("osaurus secret set credential:mock");
}

#[cfg(target_os = "linux")]
#[test]
fn a_keychain_reference_says_that_there_is_no_keyring() {
    let canary = Canary::new(World::new(), "keychain:mock/key");
    assert_eq!(canary.run("config plan team.yaml").exits(0).stderr, "");
    canary.apply().exits(3).says("no OS keyring");
    canary.set("keychain:mock/key").exits(1).says("no OS keyring");
    canary.refused_run().says("no OS keyring");
}

#[test]
fn an_apply_refreshes_the_copy_only_where_the_document_states_the_reference() {
    let mut canary = from_variable();
    canary.apply().exits(0);
    canary.world.set("MOCK_KEY", "rotated");
    canary.world.apply("providers: [{name: mock}]");
    canary.world.unset("MOCK_KEY");
    assert_eq!(canary.key_sent(), SECRET);
    canary.world.set("MOCK_KEY", "rotated");
    canary.apply().exits(0);
    canary.world.unset("MOCK_KEY");
    assert_eq!(canary.key_sent(), "rotated");
}

#[test]
fn a_copy_can_be_set_before_its_provider_exists() {
    let canary = Canary::new(World::new(), "env:MOCK_KEY");
    canary.set("env:MOCK_KEY").exits(0);
    canary.check_the_whole_way();
}

#[test]
fn a_copy_never_reaches_another_endpoint() {
    let other = Model::playing([]);
    let moved = other.provider();
    let borrowed =
        moved.replace("mock", "other") + "    api_key_ref: env:MOCK_KEY\nagents: [{name: Scout, model: other/x}]";
    for document in [moved, borrowed] {
        let mut canary = from_variable();
        canary.apply().exits(0);
        canary.world.unset("MOCK_KEY");
        canary.world.run_with_input("config apply - --yes", document).exits(3);
        canary.refused_run().exits(3).says("env:MOCK_KEY is missing");
    }
    assert!(other.received().is_empty());
}

#[test]
fn a_copy_is_gone_for_good_once_its_endpoint_changed() {
    let mut canary = from_variable();
    canary.apply().exits(0);
    canary.world.unset("MOCK_KEY");
    canary.world.run_with_input("config apply - --yes", Model::playing([]).provider()).exits(3);
    canary.apply().exits(3);
}

#[test]
fn a_key_that_the_provider_repeats_in_an_error_is_not_printed() {
    let model =
        Model::answering(|request| Reply::error(401, &format!("bad key {:?}", request.header("authorization"))));
    let mut world = World::new();
    world.set("MOCK_KEY", SECRET);
    world.apply(&format!("{}    api_key_ref: env:MOCK_KEY", model.provider()));
    for flags in ["", "--json"] {
        let ran = discreet(world.run(&format!("run mock/small Hi {flags}")));
        assert!((ran.stdout + &ran.stderr).contains("bad key"));
    }
}

#[test]
fn a_vault_key_from_the_environment_must_be_there_and_right() {
    let key = "0123456789abcdef0123456789abcdef";
    let mut world = World::new();
    world.set(VAULT_KEY, key);
    let mut canary = from_vault(world);
    canary.check_the_whole_way();
    for (value, cause) in
        [("", "is missing from"), ("short", "fewer than 32"), (&key.to_uppercase(), "is not this vault's")]
    {
        canary.world.set(VAULT_KEY, value);
        canary.refused_run().says(cause);
        canary.set("credential:another").exits(1).says(cause);
        canary.apply().exits(0);
    }
    assert!(!canary.key_file().exists());
    canary.world.set(VAULT_KEY, key);
    assert_eq!(canary.key_sent(), SECRET);

    canary.world.unset(VAULT_KEY);
    fs::create_dir_all(canary.key_file().parent().unwrap()).unwrap();
    fs::write(canary.key_file(), format!("{key}\r\n")).unwrap();
    assert_eq!(canary.key_sent(), SECRET);
}

/// Elsewhere the tests' worlds take the key from the environment, to stay out of the real keyring.
#[cfg(target_os = "linux")]
mod key_file {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn it_is_private_and_can_travel_in_the_variable() {
        let mut canary = from_vault(World::new());
        canary.apply().exits(0);
        assert_eq!(canary.key_file().metadata().unwrap().permissions().mode() & 0o777, 0o600);
        canary.world.set(VAULT_KEY, &fs::read_to_string(canary.key_file()).unwrap());
        fs::remove_file(canary.key_file()).unwrap();
        assert_eq!(canary.key_sent(), SECRET);
    }

    #[test]
    fn without_it_configuration_still_works_and_no_second_key_is_made() {
        let mut canary = from_variable();
        canary.apply().exits(0);
        fs::remove_file(canary.key_file()).unwrap();
        canary.world.apply("agents: [{name: Newcomer}]");
        canary.apply().exits(0).says("the vault's key is missing from").says("vault.key");
        assert_eq!(canary.key_sent(), SECRET);
        canary.world.unset("MOCK_KEY");
        canary.refused_run().says("the vault's key is missing from");
        assert!(!canary.key_file().exists());
    }

    #[test]
    fn once_it_is_lost_the_hint_leads_to_a_working_vault() {
        let canary = from_vault(World::new());
        fs::remove_file(canary.key_file()).unwrap();
        canary.set("credential:mock").exits(1).says("If it is lost, `osaurus secret delete`");
        canary.run("secret delete credential:mock").exits(0);
        canary.set("credential:mock").exits(0);
        canary.check_the_whole_way();
    }

    #[test]
    fn a_damaged_one_is_never_overwritten() {
        let canary = Canary::new(World::new(), "credential:mock");
        canary.world.write(canary.key_file().to_str().unwrap(), "cut");
        canary.set("credential:mock").exits(1).says("holds no key");
        assert_eq!(fs::read_to_string(canary.key_file()).unwrap(), "cut");
    }
}
