"""Gathers and numbers evidence, and checks quotations against it."""
