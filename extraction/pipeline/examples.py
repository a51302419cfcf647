"""Worked examples for small models. They are invented, and their subjects are far apart on purpose."""

import json
from typing import Any


def _reply(**fields: Any) -> str:
    return json.dumps(fields, ensure_ascii=False)


def said(speaker: str, text: str) -> str:
    return f"{speaker}: {json.dumps(text, ensure_ascii=False)}"


FOCUSING = [
    (said("Goal", goal), _reply(mostly_in=place))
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


KINDS = [
    (said("Person", text), _reply(kind=kind))
    for kind, text in [
        ("task", "can you add a delete button to the invoices page?"),
        ("rule", "no, we never mock the database here, use the fixtures"),
        ("question", "why is the build so slow today?"),
        ("rule", "ok do that, and keep the handlers thin, logic belongs in the service layer"),
        ("report", "it still crashes when I click save, here's the trace: KeyError 'id' in views.py line 40"),
        ("preference", "could you use the logger rather than print? easier to filter later"),
        ("task", "rename that variable to total and push"),
        ("fact", "turns out the upload failed because the proxy drops bodies over 1 MB"),
        ("question", "is the retry logic covered anywhere? should we look at that next?"),
        ("decision", "I want exports to be CSV only, we're dropping the Excel format"),
        ("task", 'change the banner text to "You have new messages" and make it blue'),
        ("task", "looks good, go with option 2"),
    ]
]
KINDS_FROM_OTHERS = [
    (said(speaker, text), _reply(kind=kind))
    for speaker, kind, text in [
        ("Agent", "report", "The handler reads the cart and then calls the tax service. I've updated it."),
        ("Agent", "rule", "I'm sorry, but opened software can't be returned after 14 days. Anything else?"),
        ("Error", "report", "Exit code 1 FAIL test_totals: expected 12, got 13"),
        ("Agent", "question", "To find your order I need its number and your postcode. Could you send them?"),
        ("Error", "fact", "convert: option --quality was removed in version 7, use -q"),
        (
            "Agent",
            "report",
            "Your order is confirmed: 2 lamps, $80 in total, paid by card. It ships on Monday.",
        ),
        ("Tool", "fact", '{"plan": "basic", "seats_included": 5}'),
        ("Error", "report", "File not found: src/old_cart.py"),
        ("Agent", "rule", "I can move it. Note that bookings changed on the day cost $10 more. Go ahead?"),
        ("Error", "fact", "403 Forbidden: uploads to this bucket need the writer role"),
        ("Agent", "report", "You're welcome! Let me know if there is anything else."),
    ]
]
PRINCIPLES = [
    (said("Person", text), _reply(contains=answer))
    for answer, text in [
        ("task", "can you add a delete button to the invoices page?"),
        ("principle", "no, we never mock the database here, use the fixtures"),
        ("question", "why is the build so slow today?"),
        ("principle", "can you also check the other endpoints? they should all return UTC dates. much work?"),
        ("report", "it still crashes when I click save, here's the trace: KeyError 'id' in views.py line 40"),
        ("principle", "could you use the logger rather than print? easier to filter later"),
        ("task", "yes, leave that one as it is"),
        ("fact", "turns out the upload failed because the proxy drops bodies over 1 MB"),
        ("question", "isn't that handled in the parser already? I thought we did that last week"),
        (
            "principle",
            "go over the pages, make sure they have no inline styles and don't hard-code colours, ok?",
        ),
        ("task", 'instead of "Hello" the banner should say something like "You have new messages"'),
        ("decision", "I want exports to be CSV only, we're dropping the Excel format"),
        ("question", "but that would lock the table while it runs, right?"),
        ("principle", "why a new helper? can't we reuse what the framework has instead of rolling our own?"),
        ("task", "ok let's go with option 2 and skip the rest for now"),
        ("report", "that's just a dummy file I made earlier"),
        ("task", "rename that variable to total and push"),
        ("principle", "sounds good, do that, and keep the handlers thin, logic belongs in the service layer"),
        ("question", "is the retry logic covered anywhere? should we look at that next?"),
    ]
]

_TEAM = "Keep what would help with later work on this project."
WORDING = [
    (
        f"<goal>{goal}</goal>\n<earlier>{earlier}</earlier>\n<{tag}>{text}</{tag}>",
        _reply(language=language, content=content, title=title, on_topic=on_topic),
    )
    for goal, earlier, tag, text, language, content, title, on_topic in [
        (
            _TEAM,
            "I'll mock the database for these tests.",
            "person",
            "no, we never do that here, use the fixtures. then rerun them",
            "English",
            "Never mock the database in tests; use the fixtures.",
            "Fixtures, not database mocks",
            True,
        ),
        (
            "Keep the guest's food preferences.",
            "How would you like to pay?",
            "person",
            "By bank transfer, as always.",
            "English",
            "The guest always pays by bank transfer.",
            "Pays by transfer",
            False,
        ),
        (
            "Keep the guest's preferences.",
            "¿Alguna petición?",
            "person",
            "Llego el martes. Prefiero los pisos altos, lejos del ascensor.",
            "Español",
            "El huésped prefiere los pisos altos, lejos del ascensor.",
            "Pisos altos",
            True,
        ),
        (
            _TEAM,
            "The upload now retries three times.",
            "person",
            "no, it failed because the proxy drops bodies over 1 MB. can you chunk it?",
            "English",
            "The proxy drops bodies over 1 MB, so chunk larger uploads.",
            "Proxy size limit",
            True,
        ),
        (
            "Keep the shop's return policy.",
            "Can I send it back?",
            "agent",
            "Thanks for waiting. Your parcel left the depot on Monday.",
            "English",
            "The parcel left the depot on Monday.",
            "Parcel status",
            False,
        ),
        (
            _TEAM,
            "报表已经生成。",
            "person",
            "先这样吧。以后金额都保留两位小数。",
            "中文",
            "报表中的金额都保留两位小数。",
            "金额保留两位小数",
            True,
        ),
        (
            _TEAM,
            "I wrote a slugify() helper for the page names.",
            "person",
            "why a new one? can't we reuse what the framework gives us?",
            "English",
            "Reuse what the framework provides instead of writing new helpers.",
            "Reuse the framework",
            True,
        ),
    ]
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
