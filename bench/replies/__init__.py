"""How well the assistant sorts replies in a finding's thread, and what it answers."""
