//! A plan as a pull-request comment, read by a real Markdown parser.

use osaurus_schema::text;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use crate::support::world::World;

const GITHUB_LIMIT: usize = 65_536;

/// A comment, split by how a browser would treat its parts.
#[derive(Default)]
struct Comment {
    length: usize,
    /// Inside code blocks, where nothing is markup and nobody is notified.
    code: String,
    /// Everything else, HTML included.
    live: String,
}

fn comment(old: &Value, new: &Value) -> Comment {
    let world = World::new();
    world.write("old.json", text::json(old).unwrap());
    world.write("new.json", text::json(new).unwrap());
    let markdown = world.run("config plan new.json --against old.json --prune --format markdown").exits(0).stdout;
    let (mut comment, mut is_code) = (Comment { length: markdown.len(), ..Comment::default() }, false);
    // A workflow may add words of its own, which an unclosed block would swallow.
    for event in Parser::new_ext(&format!("{markdown}\nThe end."), Options::all()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("a link in\n{markdown}"),
            Event::Text(text) if is_code => comment.code += &text,
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                comment.live += &text;
            }
            _ => {}
        }
    }
    assert!(comment.live.ends_with("The end."), "{markdown}");
    assert_eq!(comment.live.matches("<details>").count(), comment.live.matches("</details>").count());
    comment
}

#[test]
fn what_a_document_wrote_stays_text() {
    let lines =
        ["```", "`````` MARK", "~~~", "</details><img src=MARK>", "@MARK #1", "[MARK](/x)", "<!-- MARK", "# MARK"];
    let (name, prompt) = ("``` @MARK <b>", lines.join("\n") + "\r```\rMARK\n");
    // The name turns up in the risks, the reach and the notes, as well as in the changes.
    let old = json!({"owner": name, "agents": [{"name": name, "system_prompt": "```\nMARK\n```"}]});
    let agent = json!({"name": name, "system_prompt": prompt, "working_folder": "/```/MARK", "avatar": {name: prompt}});
    let new = json!({"owner": "other", "agents": [agent], "mcp_servers": [{"name": name, "command": name}]});

    let Comment { code, live, .. } = comment(&old, &new);
    assert!(!live.contains("MARK"), "{live}");
    assert!(lines.iter().all(|line| code.contains(line)), "{code}");
    let places = ["to create", "High risk", "Reach", "agents", "Notes"].map(|title| live.find(title).unwrap());
    assert!(places.is_sorted(), "{live}");
}

#[test]
fn only_a_long_diff_is_folded() {
    let with_lines = |count| json!({"agents": [{"name": "A", "system_prompt": "A line.\n".repeat(count)}]});
    assert!(!comment(&json!({}), &with_lines(5)).live.contains("<details>"));
    let long = comment(&json!({}), &with_lines(200));
    assert!(long.live.contains("<details>"));
    assert_eq!(long.code.matches("A line.").count(), 200);
}

#[test]
fn a_huge_plan_fits_in_a_comment_and_says_what_it_leaves_out() {
    let name = |number| format!("{number} {}", "`".repeat(150));
    let agent = |number| {
        let prompt = format!("{}\n", "🦖".repeat(400)).repeat(3);
        json!({"name": name(number), "system_prompt": prompt, "working_folder": format!("/srv/{}", name(number))})
    };
    let command = |number| json!({"name": name(number), "template": "`".repeat(5000)});
    let new = json!({
        "commands": (0..10).map(command).collect::<Vec<_>>(),
        "agents": (0..500).map(agent).collect::<Vec<_>>(),
        "chat": "`".repeat(100_000),
    });
    let Comment { length, code, live } = comment(&json!({}), &new);
    assert!(length < GITHUB_LIMIT - 1000, "{length} bytes leave no room for a workflow's words");
    assert!(live.contains("510 to create, 1 to update, 0 to delete. 500 high-risk changes"), "{live}");
    assert!(live.contains("changes not shown") && code.contains("lines not shown"), "{live}");
}
