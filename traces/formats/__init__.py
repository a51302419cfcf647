"""Reads a transcript file of any known format, recognised by its content.

A format is a module in this folder, found by being here, that defines:

    def recognises(record: Record) -> bool
        Whether this JSON object can only come from a file of the format.
    def parse(records: Iterator[Record]) -> Iterator[ParsedConversation]
        The conversations in all the file's records.
    def unknown(record: Record) -> str
        Optional. The name of the record's type if the reader does not know it, or else "".

A record is a line of JSON Lines, an item of a top-level array, or else the whole document. Any field may be
absent or of the wrong type: read it through `traces.loose`. A format that is not JSON defines instead:

    def recognises_text(opening: str) -> bool
    def parse_text(text: str) -> Iterator[ParsedConversation]

A format that recognises shapes which others share sets `GENERIC = True`, and is asked last. `read` unpacks the
file, adds titles and screens out Gleanwell's own words.
"""

import importlib
import pkgutil
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from types import ModuleType
from typing import BinaryIO

from core.errors import Invalid, TooLarge
from traces import echoes
from traces.assembly import title_of
from traces.drift import UnknownRecords
from traces.loose import Record
from traces.records import Records, unix_lines, whole_text
from traces.shapes import ParsedConversation
from traces.unpacking import opening_of, unpacked

RECORDS_TO_RECOGNISE = 200
# A title above a table may start with a bracket too.
_JSON = re.compile(r'\s*(\{|\[\s*[\[{"])')


def read(stream: BinaryIO, unknown: UnknownRecords | None = None) -> Iterator[ParsedConversation]:
    """The conversations in a seekable stream. Records of unknown types are counted in `unknown`.

    Several may have one `external_id`: the pieces of a very long one, whose messages then all have keys,
    or one conversation at several lengths. Store each as it comes.
    Damage raises `Invalid` (or `TooLarge`) only after everything readable has been yielded.
    """
    fetches: dict[str, set[str]] = defaultdict(set)
    damage: Invalid | TooLarge | None = None
    for content in unpacked(stream):
        try:
            for conversation in _conversations(content, unknown):
                conversation.messages = echoes.screen(
                    conversation.messages, fetches[conversation.external_id]
                )
                if conversation.messages:
                    conversation.title = conversation.title or title_of(conversation.messages)
                    yield conversation
        except RecursionError:
            damage = Invalid("The JSON is nested too deeply.", code="too_deep")
        except (Invalid, TooLarge) as problem:
            damage = problem
    if damage:
        raise damage


def _conversations(stream: BinaryIO, unknown: UnknownRecords | None) -> Iterator[ParsedConversation]:
    opening = unix_lines(opening_of(stream).decode("utf-8-sig", "replace"))
    if not _JSON.match(opening):
        for module in _formats("recognises_text"):
            if module.recognises_text(opening):
                yield from module.parse_text(whole_text(stream))
                return
    yield from _from_json(Records(stream), unknown)


def _from_json(records: Records, unknown: UnknownRecords | None) -> Iterator[ParsedConversation]:
    remaining = iter(records)
    opening: list[Record] = []
    for record in islice(remaining, RECORDS_TO_RECOGNISE):
        opening.append(record)
        if module := next((module for module in _formats("recognises") if module.recognises(record)), None):
            break
    else:
        records.raise_damage()
        raise Invalid(
            "Not a transcript: this JSON is in no format that Gleanwell knows.", code="not_a_transcript"
        )
    everything: Iterator[Record] = chain(opening, remaining)
    if unknown is not None and hasattr(module, "unknown"):
        everything = _counting_unknown(module, everything, unknown)
    yield from module.parse(everything)
    records.raise_damage()


def _counting_unknown(
    module: ModuleType, records: Iterator[Record], unknown: UnknownRecords
) -> Iterator[Record]:
    format_name = module.__name__.rpartition(".")[2].replace("_", "-")
    for record in records:
        # An empty record stands for a damaged line, which is reported as such.
        if record and (type_name := module.unknown(record)):
            unknown.add(format_name, type_name)
        yield record


@cache
def _formats(recogniser: str) -> list[ModuleType]:
    modules = [
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    ]
    formats = [module for module in modules if hasattr(module, recogniser)]
    return sorted(formats, key=lambda module: getattr(module, "GENERIC", False))
