"""Failures, paired with what then worked."""
