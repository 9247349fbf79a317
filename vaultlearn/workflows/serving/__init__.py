"""What the HTTP intake does for its clients."""
