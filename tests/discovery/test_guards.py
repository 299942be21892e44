import pytest

from pr_debate.discovery.citations import check
from pr_debate.discovery.excerpts import excerpts
from pr_debate.discovery.gather import discover


def steps(name, count, indent):
    return "".join(f"{' ' * indent}{name}_{number}(order)\n" for number in range(count))


PYTHON = f"""\
def other(order):
    if order.is_foreign:
        return

def ship(order):
    if order.is_empty:
        raise Empty(order)
{steps("prepare", 100, 4)}
    if order.is_gift:
        wrap(order)
    if order.is_free:
{steps("thank", 20, 8)}
    else:
{steps("bill", 30, 8)}
        send(order)
{steps("finish", 100, 4)}"""
# No grammar is known for it.
KOTLIN = f"""\
fun other(order: Order) {{
    if (order.is_foreign) return
}}
fun ship(order: Order) {{
    if (order.is_empty) {{
        throw Empty(order)
    }}
{steps("prepare", 100, 4)}
    if (order.is_gift) wrap(order)
    if (order.is_free) {{
{steps("thank", 20, 8)}
    }} else {{
{steps("bill", 30, 8)}
        send(order)
    }}
}}
"""


@pytest.mark.parametrize(("path", "text"), [("a.py", PYTHON), ("a.kt", KOTLIN)], ids=["python", "kotlin"])
def test_critics_and_hearings_see_what_decides_whether_a_change_is_reached(change_of, path, text):
    change = change_of({path: text}, {path: text.replace("send(order)", "send(order.items[0])")})
    citation = check(path, "send(order.items[0])", None, change, [])
    for evidence in (discover(change, part_chars=50_000).evidence, excerpts([citation], change, 900)):
        shown = "\n".join(item.text for item in evidence)
        for needed in ("ship(order", "order.is_empty", "Empty(order)", "order.is_free", "else", "bill_20("):
            assert needed in shown
        for needless in ("is_foreign", "is_gift", "prepare_50", "thank_10"):
            assert needless not in shown
