//! Runs that an agent books for itself.

use serde_json::{Value, json};

use super::automations::{Clocked, NONE, desk, last_prompt};
use crate::support::work::{Call, Desk, assert_hold};

const WOKEN: [&str; 1] = ["Wake-up of Helper"];

pub(super) fn waking(mode: &str) -> Desk {
    desk(&format!("capabilities: {{self_scheduling_enabled: true}}, wake_ups: {mode}"))
}

pub(super) fn booking(mut arguments: Value) -> Call {
    arguments.as_object_mut().unwrap().entry("instructions").or_insert("Check the oven.".into());
    ("schedule_next_run", arguments)
}

fn book(desk: &Desk, arguments: Value) -> Value {
    serde_json::from_str(&desk.run("helper", &[booking(arguments)])[0]).unwrap()
}

#[test]
fn the_tools_are_offered_only_with_the_capability() {
    assert_hold(&desk("").run("helper", &[booking(json!({"in_seconds": 7200}))]), &["you have no tool named"]);
}

#[test]
fn the_last_booking_runs_once_in_a_new_conversation_and_its_folder() {
    let desk = waking("ambient");
    let world = &desk.world;
    let result = book(&desk, json!({"in_seconds": 7200, "instructions": "Replaced."}));
    let expected = json!({"scheduled_at": "2030-01-07T10:30:00+00:00", "clamped": false, "clamp_reasons": [], "remaining_budget_today": 6});
    assert_eq!(result, expected);
    desk.run("helper --folder work", &[booking(json!({"scheduled_at": "2030-01-07T12:00"}))]);
    assert_eq!(world.listed("Helper")["next_run"], "2030-01-07T12:00:00Z");

    assert_eq!([world.ran_at("2030-01-07T10:30Z"), world.ran_at("2030-01-07T11:59:59Z")], [NONE, NONE]);
    assert_eq!(world.ran_at("2030-01-07T12:05Z"), WOKEN);
    let request = desk.model.received().pop().unwrap();
    assert!(last_prompt(&desk.model).contains("Check the oven.") && request.messages().len() == 2);
    assert!(request.system().contains(&format!("You work in {}", world.path("work").display())));
    assert_eq!(world.ran_at("2030-01-07T12:05Z"), NONE);
    assert_eq!(world.listed("Helper")["last_run"]["status"], "completed");
}

#[test]
fn each_mode_moves_a_time_into_its_limits() {
    let cases = [
        ("ambient", "2030-01-01T00:00", "2030-01-07T10:30", "too_soon"),
        ("ambient", "2030-01-07T22:00", "2030-01-08T07:00", "quiet_hours"),
        ("ambient", "2030-01-09T06:59", "2030-01-09T07:00", "quiet_hours"),
        ("ambient", "2031-01-01T12:00", "2030-01-14T09:30", "too_far_ahead"),
        ("reactive", "2030-01-07T09:31", "2030-01-07T09:35", "too_soon"),
        ("reactive", "2030-01-08T03:00", "2030-01-08T03:00", ""),
        ("reactive", "2030-01-09T03:00", "2030-01-08T09:30", "too_far_ahead"),
        ("project", "2030-02-01T12:00", "2030-02-01T12:00", ""),
        ("project", "2031-01-01T12:00", "2030-02-06T09:30", "too_far_ahead"),
    ];
    let mut desk = waking("ambient");
    desk.world.set("TZ", "Europe/Oslo");
    for (mode, wanted, booked, reason) in cases {
        desk.world.apply(&format!("agents: [{{name: Helper, wake_ups: {mode}}}]"));
        let result = book(&desk, json!({"scheduled_at": wanted}));
        assert_eq!(result["scheduled_at"], format!("{booked}:00+01:00"), "{mode} {wanted}");
        assert_eq!(result["clamp_reasons"][0].as_str().unwrap_or_default(), reason, "{mode} {wanted}");
    }
}

#[test]
fn an_agent_that_always_books_again_stops_at_its_daily_limit() {
    let desk = waking("project");
    book(&desk, json!({"in_seconds": 0}));
    let woken = [(); 5].map(|()| {
        let next = desk.world.listed("Helper")["next_run"].as_str().unwrap().to_owned();
        desk.script([&[booking(json!({"in_seconds": 1}))][..]]);
        assert_eq!(desk.world.ran_at(&next), WOKEN);
        next[8..16].to_owned()
    });
    assert_eq!(woken, ["07T09:30", "07T10:30", "07T11:30", "07T12:30", "08T07:00"]);
}

#[test]
fn a_missed_one_is_skipped_unless_booked_to_run_and_then_waits_out_the_night() {
    let desk = waking("ambient");
    let world = &desk.world;
    book(&desk, json!({"scheduled_at": "2030-01-07T12:00"}));
    assert!(world.tick("2030-01-07T12:05:01Z").exits(0).stdout.starts_with("Wake-up of Helper: skipped"));
    assert_eq!(world.tick("2030-01-07T12:06Z").exits(0).stdout, "");

    book(&desk, json!({"scheduled_at": "2030-01-07T18:00", "on_miss": "run_once"}));
    assert_eq!(world.ran_at("2030-01-14T23:00Z"), NONE);
    assert_eq!(world.ran_at("2030-01-15T09:00Z"), WOKEN);
    assert!(last_prompt(&desk.model).contains("This run is late"));
}

#[test]
fn the_agent_or_the_user_can_cancel_and_the_user_can_run_it_early() {
    let desk = waking("ambient");
    let (world, later, cancel) = (&desk.world, json!({"in_seconds": 7200}), ("cancel_next_run", json!({})));
    let results = desk.run("helper", &[booking(later.clone()), cancel.clone(), cancel]);
    assert_eq!(results[1..], [r#"{"cancelled":true}"#, r#"{"cancelled":false}"#]);

    book(&desk, later.clone());
    world.run("automations cancel helper").exits(0);
    world.run("automations cancel helper").exits(1).says("Helper has no wake-up booked");

    book(&desk, later);
    assert_eq!(world.run("automations run helper").exits(0).stdout, "Done.\n");
    assert_eq!(world.ran_at("2030-01-07T10:30Z"), NONE);
}

#[test]
fn bad_arguments_leave_the_booking_as_it_was() {
    let desk = waking("ambient");
    book(&desk, json!({"in_seconds": 7200}));
    let calls = [
        json!({}),
        json!({"in_seconds": 9000, "scheduled_at": "2030-01-08T12:00"}),
        json!({"scheduled_at": "tomorrow"}),
        json!({"in_seconds": 9000, "instructions": " "}),
        json!({"in_seconds": -1}),
    ];
    let expected = ["exactly one", "exactly one", "must be a time", "1 to 20000 characters", "invalid arguments"];
    assert_hold(&desk.run("helper", &calls.map(booking)), &expected);
    assert_eq!(desk.world.listed("Helper")["next_run"], "2030-01-07T10:30:00Z");
}

#[test]
fn it_follows_a_rename_and_stops_with_the_capability() {
    let desk = waking("ambient");
    book(&desk, json!({"in_seconds": 7200}));
    desk.world.apply("agents: [{name: Aide, renamed_from: Helper, capabilities: {self_scheduling_enabled: false}}]");
    assert_eq!(
        desk.world.tick("2030-01-07T10:30Z").exits(0).stdout,
        "Wake-up of Aide: skipped: its wake-ups are off\n"
    );
}

#[test]
fn denying_the_tool_stops_what_it_has_booked() {
    let desk = waking("ambient");
    book(&desk, json!({"in_seconds": 7200}));
    desk.world.apply("tools: {policies: {schedule_*: deny}}");
    assert!(desk.world.tick("2030-01-07T10:30Z").exits(0).stdout.contains("skipped: its wake-ups are off"));
}

#[test]
fn it_rests_with_a_deleted_agent_and_goes_with_a_purge() {
    let desk = waking("ambient");
    let world = &desk.world;
    book(&desk, json!({"in_seconds": 7200, "on_miss": "run_once"}));
    world.run("agent delete Helper --yes").exits(0);
    assert_eq!(world.ran_at("2030-01-07T10:30Z"), NONE);
    assert!(world.run("agent purge Helper --yes").exits(0).stdout.contains("1 wake-up"));
    world.run("config revert 1 --yes").exits(0);
    assert_eq!(world.ran_at("2030-01-07T10:31Z"), NONE);
    assert_eq!(world.run("automations --json").json(), json!([]));
}
