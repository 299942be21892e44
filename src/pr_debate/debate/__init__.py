"""The engine: fold the log, schedule, run turns, append."""
