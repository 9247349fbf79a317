"""The MCP and HTTP fronts."""
