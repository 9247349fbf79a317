"""Lessons as instruction files, skills, guards and data sets."""
