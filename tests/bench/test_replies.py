from bench.replies import __main__ as replies
from tests.standins.seats import Seats, intent


def test_only_replies_that_are_sorted_as_labelled_count(models, monkeypatch, capsys):
    one_each = list({reply["label"]: reply for reply in replies.CASE["replies"]}.values())
    monkeypatch.setattr(replies, "CASE", replies.CASE | {"replies": one_each, "questions": []})
    models.respond = Seats(intent=intent("question"))
    replies.main([])
    printed = capsys.readouterr().out
    assert (printed.count("WRONG"), "1 of 3 replies" in printed) == (2, True)
