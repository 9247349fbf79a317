"""Whether lessons help, and the upkeep that follows from it."""
