"""Runs a debate: its log, state, schedule and budget."""
