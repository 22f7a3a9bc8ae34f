# A schedule, a folder watcher, and an agent that books its own next run.
#
#   osaurus config apply examples/automations.yaml --yes
#   osaurus automations
#   osaurus automations run "Morning Brief"
#
# They run under `osaurus serve`, or from cron with `osaurus automations tick`.

providers:
  - name: anthropic
    provider: anthropic

agents:
  - name: Scout
    description: Follows the news, and checks back on what is unfinished.
    model: anthropic/claude-sonnet-5-5
    system_prompt: Report what is new in five lines, with links. If a story is still developing, book a run to follow it up.
    capabilities:
      self_scheduling_enabled: true
    wake_ups: project
    spending:
      tokens_per_run: 100000

  - name: Clerk
    description: Keeps an index of the files that arrive in a folder.
    model: anthropic/claude-sonnet-5-5
    capabilities:
      web_search_enabled: false
    # Nobody is there to approve a write, so the two that it needs are granted here.
    tools:
      policies:
        file_write: auto
        file_edit: auto
        shell_run: deny
    spending:
      tokens_per_run: 50000

automations:
  - name: Morning Brief
    agent: Scout
    instructions: What happened in the Rust ecosystem since yesterday morning?
    source:
      kind: schedule
      frequency: cron
      frequency_value: 30 7 * * 1-5
      time_zone: Europe/Oslo

  # Create ~/Inbox, then enable this.
  - name: Inbox Index
    enabled: false
    agent: Clerk
    instructions: Keep one line in index.md for each file, saying what it is. Leave the lines of unchanged files alone.
    source:
      kind: folder
      path: ~/Inbox
      responsiveness: patient
