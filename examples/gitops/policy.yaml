# A JSON Schema that the whole store must meet after an apply, as `osaurus config export` would write it.
$schema: https://json-schema.org/draft/2020-12/schema
properties:
  agents:
    items:
      allOf:
        - description: Every agent says what it is for.
          required: [description]
        - description: Every agent has a cap in spending.tokens_per_run, of at most 500000.
          required: [spending]
          properties:
            spending:
              required: [tokens_per_run]
              properties:
                tokens_per_run: { maximum: 500000 }
        - description: Commands stay in the sandbox.
          properties:
            sandbox:
              properties:
                contain_commands: { const: true }
  mcp_servers:
    items:
      properties:
        execution_host:
          description: MCP servers stay in the sandbox.
          const: sandbox
  tools:
    properties:
      policies:
        additionalProperties:
          description: No tool is approved in advance for every agent.
          enum: [ask, deny]
