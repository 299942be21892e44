"""Reads diffs and commits; never runs or checks out the code."""
