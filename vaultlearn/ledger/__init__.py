"""What was read and where it was filed, in SQLite."""
