"""The MCP server.

`tools`, `prompts`, `server` and `stdio` import no Django, and only `server` and its users the SDK.
"""
