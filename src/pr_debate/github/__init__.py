"""The client of GitHub's API, and its types."""
