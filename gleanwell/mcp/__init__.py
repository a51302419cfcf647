"""The MCP server. Only `answers`, `api` and `http` import Django, and only `server` and its users the SDK."""
