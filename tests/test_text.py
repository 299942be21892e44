import pytest

from pr_debate.text import decode_text, split_lines

TYPED = ["é", "é\n", "café", 'focus = "größe"\n', "“naïve” costs €5\n", "a = 1\n" * 50_000 + "é\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", TYPED, ids=range(len(TYPED)))
def test_typed_text_is_read_however_it_was_saved(text, encoding):
    assert decode_text(text.replace("\n", "\r\n").encode(encoding)) == text


def test_a_false_mark_does_not_change_the_lines_that_git_sees():
    assert split_lines(b"\xff\xfe\nrun()\n")[1] == "run()"


def test_a_stray_byte_spoils_only_itself():
    assert split_lines("é\r\n".encode() + b"caf\xe9\n") == ["é", "caf\ufffd"]
