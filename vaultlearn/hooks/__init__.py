"""Answers an agent's hook from a compiled snapshot, with the standard library alone."""
