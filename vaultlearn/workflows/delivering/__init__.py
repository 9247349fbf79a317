"""Getting promoted lessons to agents: hooks, guards, recall and exports."""
