"""What is due another look, in one list behind the page, the API, the command line and MCP."""
