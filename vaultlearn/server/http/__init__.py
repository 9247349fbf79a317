"""The HTTP intake, for agents that leave no local log. It needs the `serve` extra."""
