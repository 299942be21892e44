"""Renders an outcome for people and programs."""
