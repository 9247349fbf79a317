"""The user's settings, the vault's settings, and where state is kept."""
