"""Time, memory and prompt sizes of whole processes against the stand-ins. It says nothing of quality."""
