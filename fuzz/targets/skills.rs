//! A `SKILL.md`.
#![no_main]

use std::fs;

use osaurus_fuzz::{Problems, assert_exports, scratch, show, stored, usual_options};
use osaurus_schema::{Document, Map, Section, Span, State};
use osaurus_sources::git::Client;
use osaurus_sources::skill::{Import, Package};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let skill = read(bytes);
    if let Ok(text) = str::from_utf8(bytes)
        && !text.contains(['\r', '\u{feff}'])
    {
        assert_eq!(read(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()), skill, "as Windows saves it");
    }
    let Some(skill) = skill else { return };
    assert!(skill.survives_as_folder(), "{skill:?}");

    let (mut document, mut patch) = (Document::default(), Map::new());
    patch.insert("name", skill.name.as_str());
    skill.fill(&mut patch, Span::NONE);
    document.add(Section::Skills, patch);
    if let Ok(plan) = Problems::default().plan(&State::default(), Some(&document), usual_options()) {
        show(&plan);
        assert_exports(&stored(&plan));
    }
});

fn read(bytes: &[u8]) -> Option<Package> {
    let folder = scratch().join("skill");
    fs::write(folder.join("SKILL.md"), bytes).unwrap();
    let git = &Client { cache: scratch().join("cache"), is_offline: true, may_prompt: false, on_fetch: |_| {} };
    let import = Import { git, wanted: None, only: &[] };
    import.find(folder.to_str().unwrap()).ok()?.skills.pop()
}
