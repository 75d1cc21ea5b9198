"""The official SDK's client, driven by one JSON line for each step: [method, arguments, answer].

It writes one line for each: the result or the error, and what the client heard meanwhile. `answer` is what its user
says to a question. Its arguments are the URL and the credential.
"""

import json
import sys

import anyio
import httpx
from mcp import ClientSession, McpError, types
from mcp.client.streamable_http import streamable_http_client


async def main(url: str, credential: str) -> None:
    heard = {}
    answer = None

    async def on_question(_context, params):
        heard["questions"].append(params.message)
        return types.ElicitResult(**answer)

    async def on_progress(progress, total, _message):
        heard["progress"].append([progress, total])

    async def on_log(params):
        heard["logs"].append(params.data)

    headers = {"authorization": f"Bearer {credential}"}
    async with (
        httpx.AsyncClient(headers=headers, timeout=100, trust_env=False) as http,
        streamable_http_client(url, http_client=http) as (read, write, _),
        ClientSession(read, write, elicitation_callback=on_question, logging_callback=on_log) as session,
    ):
        async for line in anyio.wrap_file(sys.stdin):
            method, arguments, answer = json.loads(line)
            heard = {"questions": [], "progress": [], "logs": []}
            options = {"progress_callback": on_progress} if method == "call_tool" else {}
            try:
                result = await getattr(session, method)(*arguments, **options)
                outcome = {"result": result.model_dump(mode="json", by_alias=True, exclude_unset=True)}
            except McpError as error:
                outcome = {"error": error.error.model_dump(mode="json")}
            print(json.dumps(outcome | heard), flush=True)


anyio.run(main, *sys.argv[1:])
