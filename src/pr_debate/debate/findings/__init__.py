"""A finding, from a claim to the last word on it."""
