"""Links, co-occurrence and later references. No I/O."""
