owner: support-team
include: ../base.yaml

vars:
  model: anthropic/claude-haiku-5-5
  tokens_per_run: 50000
  tickets_url: https://tickets.staging.example.com/mcp
