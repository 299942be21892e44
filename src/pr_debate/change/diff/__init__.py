"""Reads a diff that arrives as text."""
