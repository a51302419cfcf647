"""Seeded ways to damage JSON and bytes."""

import copy
import json

ODD_VALUES = [
    *(None, True, 0, -1, 2**70, 1e308, float("nan"), float("inf")),
    *("", " ", "user", "\ud800", "\0", '"', "[", "[[]]", '{"role":1}', "9" * 5000, "0001-01-01T00:00+23:59"),
    *([], [[]], [None], ["user", "x"], {}, {"type": []}, [{}], {"role": "user"}),
]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutated(value, chance):
    """A copy with a few values replaced, dropped or repeated, also in JSON that a string holds."""
    value = copy.deepcopy(value)
    for _ in range(chance.randint(1, 3)):
        if not (found := list(places(value))):
            break
        (holder, key), (other, other_key) = chance.choice(found), chance.choice(found)
        if (inner := _json_in(holder[key])) and chance.random() < 0.8:
            holder[key] = json.dumps(mutated(inner, chance))
        elif chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(chance.choice([*ODD_VALUES, *[other[other_key]] * 8]))
    return value


def damaged(data, chance):
    """Cut short, with a stretch missing or repeated, or with one byte changed."""
    start, end = sorted(chance.randrange(len(data) + 1) for _ in range(2))
    changed = data[:start] + bytes([chance.randrange(256)]) + data[start + 1 :]
    return chance.choice([data[:end], data[:start] + data[end:], data[:end] + data[start:], changed])


def _json_in(text):
    try:
        return json.loads(text) if isinstance(text, str) and text.startswith(("[", "{")) else None
    except ValueError:
        return None
