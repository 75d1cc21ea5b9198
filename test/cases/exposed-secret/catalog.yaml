version: 1
gateway: { name: docs, url: https://mcp.example.com/mcp }
clients:
  bot: { api_key_env: BOT_KEY, tools: [docs__raed] }
upstreams:
  docs:
    url: https://docs.example.com/mcp
    auth: { bearer_env: BOT_KEY }
    tools:
      read: { input: {}, effect: read, scopes: [], checks: [], confirm: "Read it? (${env.BOT_KEY})" }
  shell:
    command: [server]
    env: { SEED: "${env.GATEWRIGHT_SECRET}" }
