"""What a seat is shown, and the form of its answer."""
