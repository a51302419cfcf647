import math

from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.layout import SMALLEST_BUDGET, Level, Statement, lay_out

texts = st.text("ab \n数", min_size=1, max_size=200)


def statements(contents):
    return [Statement(f"id{n}", "", f"Title {n}", f"<{n}>{text}</{n}>") for n, text in enumerate(contents)]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(texts, max_size=15), st.integers(SMALLEST_BUDGET, 600))
def test_any_layout_keeps_its_budget_and_its_order_and_cuts_no_statement(contents, budget):
    ranked = statements(contents)
    layout = lay_out(ranked, budget)
    assert (
        max(layout.tokens, len(layout.markdown) / 4, math.ceil(len(layout.markdown.split()) / 0.75)) <= budget
    )
    assert layout.levels == sorted(layout.levels, key=list(Level).index)
    for number, (statement, level) in enumerate(zip(ranked, layout.levels, strict=True)):
        assert (
            (statement.content in layout.markdown)
            == (f"<{number}>" in layout.markdown)
            == (level is Level.FULL)
        )
        assert (f"(item {statement.item_id})" in layout.markdown) == (level is not Level.DROPPED)


def test_the_tail_shrinks_to_titles_before_any_of_it_is_dropped():
    ranked = statements(["word " * 60] * 8)
    assert set(lay_out(ranked, None).levels) == {Level.FULL}
    assert lay_out(ranked, 500).levels == [Level.FULL] * 5 + [Level.TITLE] * 3
    assert set(lay_out(ranked, 150).levels) == set(Level)
