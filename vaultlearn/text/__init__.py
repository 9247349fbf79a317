"""Pure helpers to redact, escape and splice text."""
