"""Worked examples for small models. They are invented, and their subjects are far apart on purpose."""

import json
from typing import Any


def _reply(**fields: Any) -> str:
    return json.dumps(fields, ensure_ascii=False)


def _item(quote: str, content: str, title: str) -> str:
    return _reply(items=[{"quote": quote, "content": content, "title": title}])


FOCUSING = [
    (f"Goal: {json.dumps(goal)}", _reply(mostly_in=place))
    for place, goal in [
        ("statements", "Keep the team's habits and standards. Ignore one-off requests and questions."),
        ("agent", "Record the terms and conditions that apply to loans."),
        ("task", "Collect the features that users ask for."),
        ("statements", "Remember each guest's dietary needs and tastes."),
        ("errors", "Note builds that broke and how they were repaired."),
        ("statements", "Keep style rules, choices and traps that the agent should know. Skip progress."),
        ("tools", "Keep the prices and stock levels that were looked up."),
        ("report", "What are patients unhappy about?"),
        ("statements", "Learn how the user wants their letters written."),
        ("question", "List what new hires ask about."),
    ]
]

SCREENING = [
    (f"{speaker}: {json.dumps(text, ensure_ascii=False)}", _reply(kind=kind))
    for speaker, kind, text in [
        ("Person", "task", "can you add a delete button to the invoices page?"),
        ("Person", "rule", "no, we never mock the database here, use the fixtures"),
        ("Person", "question", "why is the build so slow today?"),
        (
            "Person",
            "rule",
            "can you also check the other endpoints? they should all return dates as UTC. is that much work?",
        ),
        (
            "Person",
            "report",
            "it still crashes when I click save, here's the trace: KeyError 'id' in views.py line 40",
        ),
        ("Error", "report", "Exit code 1 FAIL test_totals: expected 12, got 13"),
        ("Person", "preference", "could you use the logger rather than print? easier to filter later"),
        ("Person", "task", "yes, leave that one as it is"),
        ("Person", "fact", "turns out the upload failed because the proxy drops bodies over 1 MB"),
        ("Person", "question", "isn't that handled in the parser already? I thought we did that last week"),
        (
            "Agent",
            "report",
            "The handler reads the cart and then calls the tax service. I've updated it, and the tests pass.",
        ),
        (
            "Person",
            "rule",
            "go over the pages and make sure they have no inline styles and don't hard-code colours, ok?",
        ),
        (
            "Person",
            "task",
            'instead of "Hello" the banner should say something like "You have new messages"',
        ),
        ("Person", "decision", "I want exports to be CSV only, we're dropping the Excel format"),
        ("Agent", "rule", "I'm sorry, but opened software can't be returned after 14 days. Anything else?"),
        ("Person", "question", "but that would lock the table while it runs, right?"),
        (
            "Person",
            "preference",
            "why a new helper for this? can't we reuse what the framework gives us instead of rolling our own?",
        ),
        ("Error", "fact", "convert: option --quality was removed in version 7, use -q"),
        ("Error", "report", "File not found: src/old_cart.py"),
        ("Person", "task", "ok let's go with option 2 and skip the rest for now"),
        ("Person", "report", "that's just a dummy file I made earlier"),
        ("Person", "task", "rename that variable to total and push"),
        (
            "Person",
            "rule",
            "sounds good, do that, and keep the handlers thin, logic belongs in the service layer",
        ),
        ("Person", "question", "is the retry logic covered anywhere? should we look at that next?"),
    ]
]

_TEAM = "<goal>Keep what would help with later work on this project.</goal>\n"
PROPOSING = [
    (
        f"{_TEAM}<earlier>I'll mock the database for these tests.</earlier>\n"
        "<person>no, we never do that here, use the fixtures. then rerun them</person>",
        _item(
            "we never do that here, use the fixtures",
            "Never mock the database in tests; use the fixtures.",
            "Fixtures, not database mocks",
        ),
    ),
    (
        "<goal>Keep the guest's food preferences.</goal>\n<person>I always pay by bank transfer.</person>",
        _reply(items=[]),
    ),
    (
        "<goal>Keep the guest's preferences.</goal>\n<earlier>¿Alguna petición?</earlier>\n"
        "<person>Llego el martes. Prefiero los pisos altos, lejos del ascensor.</person>",
        _item(
            "Prefiero los pisos altos, lejos del ascensor.",
            "El huésped prefiere habitaciones en pisos altos y lejos del ascensor.",
            "Pisos altos, lejos del ascensor",
        ),
    ),
    (
        f"{_TEAM}<earlier>The upload now retries three times.</earlier>\n"
        "<person>no, it failed because the proxy drops bodies over 1 MB. can you chunk it?</person>",
        _item(
            "it failed because the proxy drops bodies over 1 MB",
            "The proxy drops request bodies over 1 MB, so send larger uploads in chunks.",
            "Proxy drops bodies over 1 MB",
        ),
    ),
    (
        "<goal>Keep failed commands and their fixes.</goal>\n<person>I like short variable names</person>",
        _reply(items=[]),
    ),
    (
        f"{_TEAM}<earlier>Added print statements to the importer.</earlier>\n"
        "<person>could you use the logger rather than print? easier to filter later</person>",
        _item(
            "could you use the logger rather than print? easier to filter later",
            "Use the logger rather than print, because its output is easier to filter.",
            "Logger instead of print",
        ),
    ),
]


def pair(first: str, second: str) -> str:
    return f"A: {first}\nB: {second}"


_PAIRS = [
    ("same", "Invoices go out on paper.", "Customers get their bills by post, printed."),
    ("contradicts", "The kiosk restarts at 02:00.", "The kiosk restarts at 05:00."),
    ("distinct", "Backups of the wiki are kept for 30 days.", "Backups of the ledger are kept for 7 years."),
    (
        "same",
        "Do not call the vendor's API from a loop.",
        "Batch requests to the supplier instead of sending one per row.",
    ),
    ("contradicts", "Sort the menu by name, not by price.", "Sort the menu by price, not by name."),
    ("distinct", "Guests may edit their own comments.", "Guests may not edit other people's comments."),
    (
        "same",
        "Only the librarian can order books.",
        "Staff must not buy titles themselves; send the request to the library desk.",
    ),
    ("distinct", "Thumbnails are stored as WebP.", "Thumbnails are 200 pixels wide."),
    ("contradicts", "Reports are written by the on-call engineer.", "Reports are written by the team lead."),
    ("same", "Le riunioni durano al massimo mezz'ora.", "No meeting should run longer than 30 minutes."),
    ("distinct", "Lock the screen when you leave.", "Take a row lock before updating stock."),
    ("contradicts", "Die Belege liegen im Ordner Archiv.", "Die Belege liegen im Ordner Finanzen."),
    ("same", "Passwords are never stored readable.", "Keep only a salted hash of each login secret."),
    ("distinct", "Warm the search cache before a sale.", "Clear the price cache after a sale."),
]
_UNLIKE_PAIRS = [
    *(row for row in _PAIRS if row[0] != "same"),
    (
        "distinct",
        "Tickets from staff are answered within a day.",
        "Tickets from suppliers are not answered at all.",
    ),
    ("contradicts", "Compress uploads before storing them.", "Store uploads uncompressed."),
    ("distinct", "Print small labels before packing.", "Print large labels after packing."),
]
IN_CONFLICT, DIFFERENT_CASES = "the same case, in conflict", "different cases"
SAMENESS = [(pair(a, b), _reply(same_rule=relation == "same")) for relation, a, b in _PAIRS]
CONFLICT = [
    (pair(a, b), _reply(they_cover=IN_CONFLICT if relation == "contradicts" else DIFFERENT_CASES))
    for relation, a, b in _UNLIKE_PAIRS
]
