"""Fills the data folder that GLEANWELL_HOME names, unless it is filled: python -m benchmarks.pages_seed ITEMS MESSAGES

Prints a session's key and the pages to time, as JSON.
"""

import json
import sys

from gleanwell.management import migrate, start_django

BATCH = 2000


def main() -> None:
    start_django()
    migrate()
    from django.conf import settings

    from tests.crowd import Crowd, pages_of
    from tests.people import Person
    from workbench.figures import count_large_projects

    items, messages = map(int, sys.argv[1:])
    owner = Person("benchmark", "owner", "admin")
    crowd = Crowd(owner.actor)
    while missing := items - crowd.project.items.count():
        crowd.add_items(min(missing, BATCH))
    if not crowd.project.conversations.filter(message_count=messages).exists():
        crowd.add_conversation(messages)
        crowd.add_disputes(5)
    count_large_projects()
    session = owner.browser.cookies[settings.SESSION_COOKIE_NAME].value
    print(json.dumps({"session": session, "pages": pages_of(owner.actor)}))


if __name__ == "__main__":
    main()
