"""The steps of a sync: read, mine, follow the editor, and file."""
