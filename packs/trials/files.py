"""A file of briefs, as kept in a repository for CI. Imports no Django."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

import yaml

from core.errors import Invalid
from packs.trials.briefs import MOST_BRIEFS, Outline, outlines_of

LARGEST_FILE = 10 * 2**20


class _Loader(yaml.BaseLoader):
    """Every value is text, so that `contains: no` and `contains: 3.10` mean what they say."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        _once_each((key.value, None) for key, _ in node.value if isinstance(key.value, str))
        return super().construct_mapping(node, deep)


def read_briefs(path: Path) -> list[Outline]:
    try:
        with path.open("rb") as file:
            return parse_briefs(path, file.read(LARGEST_FILE + 1))
    except OSError as error:
        raise Invalid(f"Could not read {path}: {error.strerror or error}.", code="invalid_brief") from None


def parse_briefs(path: PurePath, content: bytes, largest: int = LARGEST_FILE) -> list[Outline]:
    """A list in YAML, or in JSON if the name ends in .json. It may stand under the key `briefs`."""
    try:
        if len(content) > largest:
            raise Invalid(f"It is over {largest // 2**20} MB.")
        text = content.decode("utf-8-sig")
        is_json = path.suffix.lower() == ".json"
        found = json.loads(text, object_pairs_hook=_once_each) if is_json else yaml.load(text, _Loader)
        if isinstance(found, dict) and found.keys() == {"briefs"}:
            found = found["briefs"]
        if not isinstance(found, list) or not 0 < len(found) <= MOST_BRIEFS:
            raise Invalid(f"It must hold a list of 1 to {MOST_BRIEFS} briefs.")
        return outlines_of(found)
    except UnicodeDecodeError:
        cause = "It is not UTF-8 text. Save it as UTF-8."
    except RecursionError:
        cause = "It is nested too deeply."
    except (yaml.YAMLError, ValueError) as error:
        cause = str(error).replace(' in "<unicode string>",', " at")
    except Invalid as problem:
        cause = problem.detail
    raise Invalid(f"Could not read {path}: {cause}", code="invalid_brief")


def _once_each(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Both parsers would keep the last of two and drop the first without a word."""
    pairs = list(pairs)
    if twice := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise Invalid(f"`{twice[0]}` stands twice in one entry. Give each its own entry in the list.")
    return dict(pairs)
