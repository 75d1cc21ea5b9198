# The catalog of the gateway that wrote audit.jsonl, with Gatewright 0.1.0.
version: 1
gateway: { name: files, url: http://127.0.0.1:8080/mcp }
roles:
  Reader: { tools: [files__read_text_file] }
clients:
  bot: { api_key_env: BOT_KEY, scopes: [], roles: [Reader], tools: ["files__*", files__write_file, gone__ping] }
upstreams:
  files:
    command: [mcp-server-filesystem, .]
    tools:
      read_text_file: &read
        input: { properties: { path: { type: string } } }
        effect: read
        scopes: []
        checks: [{ id: own-folder, arg: path, within: /data/acme }]
      read_multiple_files:
        <<: *read
        input: { properties: { paths: { type: array, items: { type: string } } } }
        checks: [{ id: own-folder, arg: "paths[*]", within: /data/acme }]
      write_file: { <<: *read, effect: write, confirm: "Write ${args.path}?" }
  gone:
    command: [no-such-server]
    tools:
      ping: { input: {}, effect: read, scopes: [], checks: [] }
