"""Notes, links, templates, splicing and git."""
