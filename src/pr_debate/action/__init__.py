"""The GitHub Action: an event in; comments, reviews, checks and reports out."""
