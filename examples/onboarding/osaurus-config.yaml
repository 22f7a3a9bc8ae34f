# With an owner, deleting a key here undoes it on every machine, and `--prune` deletes only what was once listed here.
owner: platform-team

include:
  - agents/*.yaml

# A machine can differ: osaurus config sync GIT_URL --var language=German
vars:
  model: anthropic/claude-sonnet-5-5
  language: English

providers:
  - name: Anthropic
    provider: anthropic
    # Each teammate has their own key, which the first sync asks for.
    api_key_ref: env:ANTHROPIC_API_KEY

skills:
  - name: review-checklist
    path: skills/review-checklist
