"""Sequences of tool calls that come back across sessions."""
