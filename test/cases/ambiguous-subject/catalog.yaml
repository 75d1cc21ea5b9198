version: 1
gateway: { name: docs, url: https://mcp.example.com/mcp }
issuers:
  corp: { url: https://login.example.com/ }
  partner: { url: https://login.partner.example/ }
clients:
  desktop: { issuer: corp, client_ids: [desktop], tools: ["*"] }
  guest: { issuer: partner, client_ids: [guest], tools: ["*", docs__raed] }
x-read: &read { input: { properties: { owner: { type: string } } }, effect: read, scopes: [] }
upstreams:
  docs:
    command: [server, "/home/${caller.subject}"]
    tools:
      read: { <<: *read, checks: [{ arg: owner, equals: "${caller.subject}" }] }
      admin: { <<: *read, checks: [{ caller: subject, one_of: [alice] }] }
