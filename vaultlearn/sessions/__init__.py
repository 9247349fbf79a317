"""Finds and reads the agents' logs."""
