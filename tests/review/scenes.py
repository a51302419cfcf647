"""What the tests of deciding share."""


def approved_by(author, reviewers, title):
    item = author.write(f"{title}.", title)
    promotion = author.nominate(item)
    for reviewer in reviewers:
        reviewer.decide(promotion)
    return item


def proposed_against(author, title, *rivals):
    """The ids of a waiting item that contradicts the rivals, and of its promotion."""
    item = author.write(f"{title}.", title)
    for rival in rivals:
        contradict(author, item, rival)
    return item, author.nominate(item)


def contradict(person, item, other):
    person.post(f"items/{item}/relations", {"kind": "contradicts", "item_id": other})


def trail_of(person, path="review/trail"):
    """Each line's first sentence, the oldest first."""
    cells = person.open(path).html.select("table:last-of-type td:first-child")
    return [" ".join(cell.get_text().strip().splitlines()[0].split()) for cell in reversed(cells)]
