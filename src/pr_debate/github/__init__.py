"""Events in; comments, reviews, checks and reports out."""
