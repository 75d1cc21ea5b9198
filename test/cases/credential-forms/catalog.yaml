version: 1
gateway: { name: docs, url: https://mcp.example.com/mcp }
issuers: { api-key: { url: https://login.example.com/ } }
x-at: &at { url: https://docs.example.com/mcp }
x-client: &client { token_url: https://login.example.com/token, client_id: gateway, client_secret_env: SECRET }
upstreams:
  a: { <<: *at, auth: { bearer_env: TOKEN, header: X-Api-Key } }
  b: { <<: *at, auth: { token_env: TOKEN, header: Host } }
  c: { <<: *at, auth: { token_env: TOKEN, header: X Key } }
  d: { <<: *at, auth: { token_env: TOKEN, scheme: "token abc" } }
  e: { <<: *at, auth: { token_env: TOKEN, header: X-Id }, headers: { x-id: a } }
  f: { <<: *at, auth: { basic: { username: "bot:hunter2", password_env: PASSWORD } } }
  g: { <<: *at, auth: { basic: { username: bot, password: hunter2 } } }
  h: { <<: *at, auth: { exchange: { <<: *client, resource: docs } } }
  i: { <<: *at, headers: { X-Issuer: "${caller.issuer}" } }
