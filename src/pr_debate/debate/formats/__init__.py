"""Formats as data, and who sits in them."""
