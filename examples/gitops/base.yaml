# What every environment shares. An environment includes this file and sets its variables.

include:
  - agents/*.yaml

vars:
  model: anthropic/claude-sonnet-5-5
  tokens_per_run: 200000
  tickets_url: null # required

active_agent: Support Desk

providers:
  - name: Anthropic
    provider: anthropic
    api_key_ref: env:ANTHROPIC_API_KEY

mcp_servers:
  - name: Tickets
    url: ${var.tickets_url}
    token_ref: env:TICKETS_TOKEN
