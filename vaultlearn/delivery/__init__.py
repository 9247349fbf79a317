"""How lessons reach an agent: hooks, guards, `recall` and exported files."""
