"""Chooses what to read of a conversation. People write a sliver of a transcript, and most of its lessons."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from core.speakers import Kind, Speaker
from extraction.pipeline.shapes import Aim, Excerpt, Turn
from extraction.pipeline.terms import terms

DEFAULT_BUDGET = 6000
# Unless a goal sets its own budget, people's words are read past the default one, up to this.
PEOPLE_CEILING = 100_000
# The tags around an excerpt, which cost as much as text does.
FRAME = 20
LEAD_IN = 300
SHORTEST_LEAD_IN = 120
SHORTEST_SHARE = 200
FAILURE_PART = 240
NEAR_PASSAGE = 500
# Bounds the time spent on a huge tool result.
SEARCHED_PER_TURN = 20_000
BREAKS = [re.compile(rf".*{mark}", re.DOTALL) for mark in (r"\n\n", r"(?:[.!?]\s|[。！？\n])", r"\s")]


@dataclass(frozen=True)
class Reading:
    excerpts: list[Excerpt]
    # Set when some of what people wrote did not fit.
    shortfall: str = ""


def choose(turns: Sequence[Turn], aim: Aim) -> Reading:
    turns = [
        turn for turn in turns if turn.speaker != Speaker.SYSTEM and turn.text and not turn.text.isspace()
    ]
    new = [turn for turn in turns if turn.new]
    people = [turn for turn in new if turn.speaker == Speaker.HUMAN]
    budget = aim.budget or DEFAULT_BUDGET
    ceiling = aim.budget or PEOPLE_CEILING
    asked = list(_turns_answered(turns))
    chosen = _Selection()

    if aim.whole or sum(len(turn.text) + FRAME for turn in new) <= budget:
        chosen.add([_all_of(turn) for turn in new])
        chosen.add([_tail(turn, LEAD_IN) for turn in asked if not turn.new])
        return Reading(chosen.in_order(turns))

    share = _fair_share([len(turn.text) + FRAME for turn in people], ceiling) - FRAME
    # Corrections first, in case even a short share of every message is too much.
    for turn in sorted(people, key=lambda turn: turn.kind != Kind.CORRECTION):
        chosen.add(_ends(turn, max(share, min(SHORTEST_SHARE, ceiling))), ceiling + FRAME)
    unread = sum(len(turn.text) for turn in people) - sum(part.size for part in chosen.in_order(people))

    lead_in = min(max((budget - chosen.spent) // max(len(asked), 1) - FRAME, SHORTEST_LEAD_IN), LEAD_IN)
    for turn in asked:
        chosen.add([_tail(turn, lead_in)], ceiling)
    for failure in _failures(new):
        chosen.add(failure, budget)
    if budget - chosen.spent > SHORTEST_SHARE:
        for excerpt in _nearest(new, aim.instruction, asked):
            chosen.add([excerpt], budget)
            if budget - chosen.spent < SHORTEST_SHARE:
                break
    shortfall = f"{unread:,} characters that people wrote are beyond the goal's reading budget."
    return Reading(chosen.in_order(turns), shortfall if unread else "")


def pieces(excerpt: Excerpt, size: int) -> Iterator[Excerpt]:
    """Cut at paragraphs where possible, else at sentences, else at words."""
    start, text = excerpt.start, excerpt.turn.text
    while excerpt.end - start > size:
        found = (mark.match(text, start + size // 3, start + size) for mark in BREAKS)
        end = next((match.end() for match in found if match), start + size)
        yield Excerpt(excerpt.turn, start, end)
        start = end
    yield Excerpt(excerpt.turn, start, excerpt.end)


def joined(excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Excerpts of one turn in order, with those that touch made one."""
    result: list[Excerpt] = []
    for excerpt in sorted(excerpts, key=lambda excerpt: excerpt.start):
        if result and excerpt.start <= result[-1].end:
            result[-1] = Excerpt(excerpt.turn, result[-1].start, max(excerpt.end, result[-1].end))
        else:
            result.append(excerpt)
    return result


def is_prose(turn: Turn) -> bool:
    return turn.speaker == Speaker.AGENT and turn.kind == Kind.TEXT


class _Selection:
    def __init__(self) -> None:
        self.by_turn: dict[int, list[Excerpt]] = {}
        self.spent = 0

    def add(self, excerpts: Sequence[Excerpt], limit: float = math.inf) -> None:
        """All of them or none. Text that is chosen twice is paid for once."""
        changed: dict[int, list[Excerpt]] = {}
        cost = 0
        for excerpt in excerpts:
            before = changed.get(excerpt.turn.id) or self.by_turn.get(excerpt.turn.id, [])
            changed[excerpt.turn.id] = after = joined([*before, excerpt])
            cost += sum(part.size + FRAME for part in after) - sum(part.size + FRAME for part in before)
        if self.spent + cost <= limit:
            self.by_turn.update(changed)
            self.spent += cost

    def in_order(self, turns: Sequence[Turn]) -> list[Excerpt]:
        return [excerpt for turn in turns for excerpt in self.by_turn.get(turn.id, ())]


def _turns_answered(turns: Sequence[Turn]) -> Iterator[Turn]:
    """What each new message from a person responds to: the call they stopped, or the agent's last words."""
    said: Turn | None = None
    done: Turn | None = None
    for turn in turns:
        if turn.speaker == Speaker.AGENT:
            said, done = turn if is_prose(turn) else said, turn
        elif turn.speaker == Speaker.HUMAN:
            before = done if turn.kind == Kind.CORRECTION else said or done
            if before and turn.new:
                yield before
            said = done = None


def _fair_share(sizes: list[int], total: int) -> int:
    """The longest that any message may be for all to fit, so that only the longest lose anything."""
    for index, size in enumerate(sorted(sizes)):
        if size > (share := total // (len(sizes) - index)):
            return share
        total -= size
    return max(sizes, default=0)


def _failures(turns: Sequence[Turn]) -> Iterator[list[Excerpt]]:
    """Each different error, with the call that met it and what the agent said and did next."""
    seen = set()
    for index, turn in enumerate(turns):
        if turn.kind != Kind.TOOL_ERROR or turn.text[:FAILURE_PART] in seen:
            continue
        seen.add(turn.text[:FAILURE_PART])
        call = [earlier for earlier in turns[max(index - 4, 0) : index] if earlier.kind == Kind.TOOL_CALL][
            -1:
        ]
        after = [later for later in turns[index + 1 : index + 6] if later.speaker == Speaker.AGENT]
        fix = after[:2] if after and is_prose(after[0]) else after[:1]
        yield [*_ends(turn, FAILURE_PART), *(_head(part, FAILURE_PART) for part in call + fix)]


def _nearest(turns: Sequence[Turn], instruction: str, asked: Sequence[Turn]) -> Iterator[Excerpt]:
    """Passages by the instruction's terms in them. Rare terms count most, and prose above tool output."""
    wanted = terms(instruction)
    replies = {turn.id for turn in asked}
    passages = [
        (excerpt, [term for term in wanted if term in lowered])
        for turn in turns
        if turn.speaker != Speaker.HUMAN
        for excerpt in pieces(Excerpt(turn, 0, min(len(turn.text), SEARCHED_PER_TURN)), NEAR_PASSAGE)
        if (lowered := excerpt.text.lower())
    ]
    counts = Counter(term for _, found in passages for term in found)

    def nearness(excerpt: Excerpt, found: list[str]) -> float:
        rarity = math.fsum(math.log(1 + len(passages) / counts[term]) for term in found)
        # The agent's replies to people qualify without a term, as in another language they would have none.
        return 2 * rarity + (excerpt.turn.id in replies) if is_prose(excerpt.turn) else rarity

    scored = [(nearness(excerpt, found), excerpt) for excerpt, found in passages]
    return (excerpt for score, excerpt in sorted(scored, key=lambda pair: -pair[0]) if score)


def _all_of(turn: Turn) -> Excerpt:
    return Excerpt(turn, 0, len(turn.text))


def _head(turn: Turn, size: int) -> Excerpt:
    return Excerpt(turn, 0, min(size, len(turn.text)))


def _tail(turn: Turn, size: int) -> Excerpt:
    """The end of prose is what gets answered; a tool call is known by its start."""
    if not is_prose(turn):
        return _head(turn, size)
    start = max(len(turn.text) - size, 0)
    space = turn.text.find(" ", start, start + 20) if start else -1
    return Excerpt(turn, max(start, space + 1), len(turn.text))


def _ends(turn: Turn, size: int) -> list[Excerpt]:
    """The middle of a long message is the likeliest part to be pasted output."""
    length = len(turn.text)
    if length <= size:
        return [_all_of(turn)]
    half = max((size - FRAME) // 2, 1)
    return [Excerpt(turn, 0, half), Excerpt(turn, length - half, length)]
