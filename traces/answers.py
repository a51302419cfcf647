"""A person's answers to the agent's questions, which agents record as a tool's result."""

from collections.abc import Iterable
from typing import Any

from core.speakers import Speaker
from traces.decoding import said
from traces.shapes import ParsedMessage

# Claude Code writes these where the person chose nothing.
_NO_ANSWER = ("(notes only)", "(no option selected)")


def answered(answers: Iterable[Any]) -> list[ParsedMessage]:
    """Each answer is a text, or a list of the options chosen."""
    texts = [", ".join(map(str, answer)) if isinstance(answer, list) else answer for answer in answers]
    typed = [text for text in texts if isinstance(text, str) and text not in _NO_ANSWER]
    return [message for text in typed for message in said(Speaker.HUMAN, text)]


def answers_in(text: str) -> list[str]:
    """From pairs written as `"question"="answer"`, whatever sentences stand around them."""
    answers = []
    parts = text.split('"="')[1:]
    for number, part in enumerate(parts, 1):
        is_last = number == len(parts)
        # What follows the answer is the next question, or the program's closing sentence.
        pair = part if is_last else part.rpartition(', "')[0]
        chosen, _, notes = pair.partition(" user notes: ")
        answer = chosen.partition(" selected preview:")[0].rpartition('"')[0]
        note = notes.partition(". You can now")[0].partition(". Read the answers")[0]
        # Some versions repeat a typed answer as its note.
        answers += [answer] if note.strip() == answer.strip() else [answer, note]
    return answers
