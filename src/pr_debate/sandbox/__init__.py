"""Runs a change's code, away from everything else, to prove a finding."""
