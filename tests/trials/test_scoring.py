import random

import pytest

from packs.trials.blinding import blind
from packs.trials.scoring import interval_of, passes

ITEM = "0f8fad5b-d9cb-469f-a165-70867728950e"


@pytest.mark.parametrize(
    "kind, text, answer, expected",
    [
        ("contains", "pnpm add", "Run `PNPM\n add x`.", True),
        ("lacks", "npm", "Use pnpm.", True),
        ("lacks", "npm", "Use npm.", False),
        ("contains", "--frozen", "pnpm i --frozen-lockfile", True),
        ("contains", "a.c", "abc", False),
        ("contains", "数据", "备份数据库", True),
        ("contains", "café", "Cafe\u0301", True),
        ("matches", r"port\s+80\d\d", "Port 8080", True),
        ("does_not_match", "^(a+)+$", "a" * 10_000 + "b", True),
    ],
    ids=range(9),
)
def test_checks(kind, text, answer, expected):
    assert passes({"kind": kind, "text": text}, answer) == expected


def test_the_interval_is_bonett_and_prices_for_scores_of_0_and_1():
    better, worse, pairs = 8, 2, 30
    up, down = (better + 1) / (pairs + 2), (worse + 1) / (pairs + 2)
    margin = 1.959964 * ((up + down - (up - down) ** 2) / (pairs + 2)) ** 0.5
    assert interval_of([1] * 8 + [-1] * 2 + [0] * 20) == pytest.approx(
        (up - down - margin, up - down + margin)
    )


@pytest.mark.parametrize("pairs", [5, 10, 20, 60])
@pytest.mark.parametrize("chance", [0.2, 0.5])
def test_a_pack_that_changes_nothing_seldom_passes(pairs, chance):
    dice = random.Random(1)
    runs = ([(dice.random() < chance) - (dice.random() < chance) for _ in range(pairs)] for _ in range(2000))
    assert sum(interval_of(run)[0] > 0 for run in runs) < 2000 * 0.04


@pytest.mark.parametrize(
    "answer",
    [
        "According to the pack, use pnpm.",
        "Use pnpm, as stated in the team's notes.",
        f"Use pnpm (item {ITEM}).",
        "Use pnpm (per the provided guidelines).",
        "The knowledge pack says to use pnpm.",
        "Based on the context you provided: use pnpm.",
        "Based on what the team has learned, use pnpm.",
        "From the pack: use pnpm.",
        "<!-- gleanwell:delivered --> Use pnpm.",
    ],
)
def test_credit_for_the_advice_is_hidden_from_the_judge(answer):
    assert blind(answer) == "Use pnpm."


@pytest.mark.parametrize(
    "answer",
    [
        "Write release notes, and pass the context to the logger.",
        "Add the following rules: one per item.",
        "Look in the pack files for the blob.",
        f"Fetch /orders/{ITEM}.",
        "Based on the context length, trim the prompt.",
        "if x:\n    run(a , b)",
    ],
)
def test_the_advice_itself_is_left_alone(answer):
    assert blind(answer) == answer
