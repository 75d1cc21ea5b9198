version: 1
gateway: { name: docs, url: https://mcp.example.com/mcp }
x-read: &read { effect: read, scopes: [], checks: [] }
upstreams:
  docs:
    url: https://docs.example.com/mcp
    tools:
      pinned: *read
      denied: { deny: Its schema is broken. }
      list: { <<: *read, input: { type: array } }
      bad_type: { <<: *read, input: { properties: { a: { type: text } } } }
      shorthand: { <<: *read, input: { properties: { a: string } } }
      bad_pattern: { <<: *read, input: { properties: { a: { pattern: "(" } } } }
      remote: { <<: *read, input: { properties: { a: { $ref: "https://example.com/a.json" } } } }
      dangling: { <<: *read, input: { properties: { a: { $ref: "#/$defs/a" } } } }
      endless: { <<: *read, input: { $ref: "#" } }
      old: { <<: *read, input: { $schema: "http://json-schema.org/draft-03/schema#" } }
      headers:
        <<: *read
        input:
          properties:
            a: { type: string, x-mcp-header: Two Words }
            b: { type: number, x-mcp-header: Amount }
            c: { type: string, x-mcp-header: amount }
            d: { type: array, items: { type: string, x-mcp-header: Tag } }
