"""Keeps outside text from passing for an instruction, or for a checked quotation, in a prompt."""

import re

SPEECH_WORDS = 220  # prompts ask for 200; past this a speech is cut, so that length cannot win
_MARK = re.compile(r"^[ \t*_>#-]{0,8}Verified,(?=.*:)", re.MULTILINE)


def cap(text: str, words: int = SPEECH_WORDS) -> str:
    """Shortens untrusted text, and keeps it from imitating the line that marks a checked quotation."""
    text = _MARK.sub("Unchecked,", text)
    kept = text.split(maxsplit=words)
    short = " ".join(kept[:words]) if len(kept) > words else text
    short = short[: words * 12]
    return text if short == text else f"{short} [cut for length]"


def fence(tag: str, text: object, kind: str) -> str:
    """Marks text as data. The tag is random and is struck from the text, so nothing inside can close it."""
    body = str(text).strip("\n").replace(f"data-{tag}", "data_")
    return f'<data-{tag} kind="{kind}">\n{body}\n</data-{tag}>'
