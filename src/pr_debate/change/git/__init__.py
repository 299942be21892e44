"""Reads commits and trees with git."""
