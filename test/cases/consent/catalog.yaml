version: 1
gateway: { name: docs, url: https://mcp.example.com/mcp }
scopes: { read: {}, write: { implies: [read] } }
clients:
  bot: { api_key_env: BOT_KEY, scopes: [write], tools: [docs__save], preapproved: [docs__save, docs__erase] }
x-change: &change { input: {}, scopes: [write], checks: [] }
upstreams:
  docs:
    url: https://docs.example.com/mcp
    tools:
      save: { <<: *change, effect: write, confirm: false }
      edit: { <<: *change, effect: write }
      send: { <<: *change, effect: write, confirm: true }
      erase: { <<: *change, effect: destructive, confirm: false }
