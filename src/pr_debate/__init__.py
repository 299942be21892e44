"""Puts a pull request on trial."""

__version__ = "0.1.0"
