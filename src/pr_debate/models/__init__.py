"""Reaches models through one small protocol."""
