"""Takes a blocked proposal to an open one with the Python SDK's client, and prints what it saw as JSON.

Usage: agent.py FIELD http, or agent.py FIELD stdio PROGRAM.
"""

import asyncio
import json
import os
import sys
from typing import Any

from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client


def transport() -> Any:
    settings = {name: os.environ[name] for name in ("COUNTERSIGN_URL", "COUNTERSIGN_TOKEN")}
    if sys.argv[2] == "stdio":
        return StdioServerParameters(command=sys.argv[3], args=["mcp"], env=settings)
    http = create_mcp_http_client(headers={"Authorization": "Bearer " + settings["COUNTERSIGN_TOKEN"]})
    return streamable_http_client(settings["COUNTERSIGN_URL"] + "/mcp", http_client=http)


async def main() -> None:
    async with Client(transport()) as client:
        schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        for schema in schemas.values():
            Draft202012Validator.check_schema(schema)
        failed: list[bool] = []

        async def call(tool: str, **arguments: Any) -> Any:
            Draft202012Validator(schemas[tool]).validate(arguments)
            result = await client.call_tool(tool, arguments)
            failed.append(result.is_error)
            return result.structured_content

        hit = (await call("search", query="goods receipts", kind="event"))["items"][0]
        edit = {"op": "add_field", "document": hit["document"], "base": hit["version"]}
        edit |= {"path": sys.argv[1], "type": "string", "required": True}
        blocked = await call("propose", reasoning="Finance matches freight invoices by it.", edits=[edit])
        await call("amend", id=blocked["id"], edits=blocked["fixes"][0]["edits"])
        status = await call("status", id=blocked["id"], wait_seconds=1)
        print(json.dumps({"id": status["id"], "state": status["state"], "tools": len(schemas), "failed": failed}))


asyncio.run(main())
