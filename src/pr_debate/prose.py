"""What several layers need to write a sentence, or to read one in Markdown."""

import re

CODE_SPAN = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
