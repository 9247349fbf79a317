"""The tour on invented logs."""
