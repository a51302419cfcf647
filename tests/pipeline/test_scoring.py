from extraction.pipeline.scoring import Label, score
from extraction.pipeline.shapes import Finding
from tests.pipeline.talk import talk

TURNS = talk(
    "person: Use blue. Then push.", "person: Blue, as I said.", "person: No Fridays.", "person: Thanks"
)


def finding(turn, confidence):
    return Finding("Title", "Content", turn, "human", TURNS[turn].text[-5:], 0, False, confidence)


def test_each_label_counts_for_one_item_and_the_queue_is_ordered_by_confidence():
    labels = [Label("a", "Use blue"), Label("a", "No Fridays"), Label("unread", "Use blue")]
    result = score(
        {"a": (TURNS, [finding(3, 0.2), finding(0, 0.5), finding(0, 0.9)]), "b": (TURNS, [])}, labels
    )
    assert (result.found, result.missed, result.recall) == ([labels[0]], [labels[1]], 0.5)
    assert (result.precision(), result.precision(1), result.items_per_conversation) == (1 / 3, 1, 1.5)


def test_a_lesson_is_found_through_its_topic_in_the_same_conversation_only():
    labels = [Label(name, "Use blue", topic="blue") for name in "ab"]
    labels.append(Label("a", "as I said", must=False, topic="blue"))
    result = score({"a": (TURNS, [finding(1, 0.5)]), "b": (TURNS, [])}, labels)
    assert (result.found, result.missed, result.precision()) == ([labels[0]], [labels[1]], 1)


def test_nothing_scores_zero():
    result = score({}, [])
    assert (result.recall, result.precision(), result.items_per_conversation) == (0, 0, 0)
