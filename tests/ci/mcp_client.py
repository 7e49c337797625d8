"""Makes calls with the official Python client, and prints what each gave. Its one argument is JSON."""

import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


async def accept(_context, _params):
    return ElicitResult(action="accept", content={})


async def main(plan):
    if "url" in plan:
        http = httpx2.AsyncClient(headers=plan["headers"], timeout=60, trust_env=False)
        server = streamable_http_client(plan["url"], http_client=http)
    else:
        server = StdioServerParameters(**plan["launch"])
    async with Client(server, elicitation_callback=accept) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        texts = [(await client.call_tool(*call)).content[0].text for call in plan["calls"]]
    print(json.dumps({"tools": tools, "texts": texts}))


asyncio.run(main(json.loads(sys.argv[1])))
