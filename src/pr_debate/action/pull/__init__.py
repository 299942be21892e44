"""One run on a pull request: read its state, decide, act, publish."""
