"""The opt-in LLM judge's part in a sync."""
