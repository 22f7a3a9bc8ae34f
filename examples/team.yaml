# A support team: three agents on hosted models, with a ticket system, a skill and web search.
#
#   osaurus config plan examples/team.yaml
#   osaurus config apply examples/team.yaml --yes
#
# It adds an MCP server, which is high-risk, so the apply needs --yes. It exits with 3, and says what to do, until
# ANTHROPIC_API_KEY, OPENAI_API_KEY, BRAVE_API_KEY and TICKETS_TOKEN are set.

active_agent: Support Desk

default_agent:
  model: anthropic/claude-sonnet-5-5

providers:
  - name: Anthropic
    provider: anthropic
    api_key_ref: env:ANTHROPIC_API_KEY
  - name: OpenAI
    provider: openai
    api_key_ref: env:OPENAI_API_KEY

mcp_servers:
  - name: Tickets
    url: https://tickets.example.com/mcp
    token_ref: env:TICKETS_TOKEN
    disabled_tools: [delete_ticket]

tools:
  policies:
    tickets_close_ticket: ask

skills:
  - name: House Style
    description: Use when writing anything that a customer will read.
    instructions: |
      Lead with the answer. Use the customer's own words for their problem.
      Give steps as a numbered list, and promise no dates.

search_providers:
  ranking: [brave]
  providers:
    - id: brave
      api_key_ref: env:BRAVE_API_KEY

agents:
  - name: Support Desk
    description: Reads a ticket and drafts the reply
    model: anthropic/claude-sonnet-5-5
    system_prompt: |
      You answer support tickets. Read the whole ticket before you reply.
      Ask the Researcher when the answer depends on another company's product.
      Have the Editor check every reply.
    capabilities:
      web_search_enabled: false
    mcp_servers:
      enabled: [Tickets]
    skills: [House Style]
    subagents:
      agents: [Researcher, Editor]

  # It reads the web, so it gets no access to tickets.
  - name: Researcher
    description: Looks things up, and cites its sources
    model: openai/gpt-5-mini
    system_prompt: |
      Answer from sources that you opened, and link each one.
      Say so when they disagree, or when you found nothing.
    mcp_servers:
      enabled: []
    skills: []
    spending:
      tokens_per_run: 200000

  - name: Editor
    description: Shortens a draft without changing its facts
    model: anthropic/claude-haiku-5-5
    temperature: 0.2
    system_prompt: Edit the draft to the house style. Return only the edited text.
    capabilities:
      web_search_enabled: false
    mcp_servers:
      enabled: []
    skills: [House Style]
