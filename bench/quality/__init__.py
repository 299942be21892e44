"""Measures whether the debate earns its cost, on changes whose defects are known."""
