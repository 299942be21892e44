"""The wire formats. Several providers speak each."""
