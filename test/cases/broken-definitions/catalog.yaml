version: 1
gateway: { name: docs, url: https://mcp.example.com/mcp }
x-read: &read { effect: read, scopes: [], checks: [] }
upstreams:
  docs:
    url: https://docs.example.com/mcp
    tools:
      dangling_output: *read
      wrong_types: *read
      unenforceable: *read
      denied: { deny: Its schema is broken. }
      blank: { <<: *read, input: { properties: { a: { type: string, maxLength: } } } }
    prompts:
      brief: { scopes: [] }
