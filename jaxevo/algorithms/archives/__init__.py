"""Algorithms that judge by traits, and whose result is an archive."""
