"""What the fake model answers, unless a test scripts something else."""

import json
import re

RULE = re.compile(r"\b(?:always|never) [^.<\n]+\.", re.IGNORECASE)


def item(quote, content=None):
    content = content or quote[0].upper() + quote[1:]
    return {"quote": quote, "content": content, "title": content[:40]}


def is_extraction(request):
    return "<goal>" in request["messages"][-1]["content"]


def field_asked(request):
    """The first field of the reply's schema."""
    return next(
        iter(
            request.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", ())
        ),
        "",
    )


def pack_in(request):
    """Empty on the side without one."""
    return request["messages"][-1]["content"].rpartition("\n\nTask: ")[0]


def in_a_trial(request, field=""):
    """Answers with whatever its pack says, judges by whether the rule is in the answer, and drafts from the request."""
    question, field = request["messages"][-1]["content"], field or field_asked(request)
    if field == "answer":
        return {
            "answer": " ".join(re.findall(r"\n\n(.*)\n\n\(item ", pack_in(request))) or "I would improvise."
        }
    if field == "met":
        case = json.loads(question)
        return {"met": case["criterion"].rpartition("rule: ")[2] in case["answer"]}
    return {"question": "How do you go about it?", "work": re.search("<person>(.*?)</person>", question)[1]}


class Extractor:
    """Finds each sentence that says "always" or "never". Gives `judgement` on every pair of statements."""

    judgement = "distinct"

    def __call__(self, request):
        question = request["messages"][-1]["content"]
        if field_asked(request) in ("answer", "met", "question"):
            return in_a_trial(request)
        if not is_extraction(request):
            return self.judge(request)
        excerpts = re.findall(r"<(person|agent|tool)>(.*?)</\1>", question, re.DOTALL)
        return {"items": [item(quote) for _, text in excerpts for quote in RULE.findall(text)]}

    def judge(self, request):
        return {"relations": [self.judgement] * request["messages"][-1]["content"].count("<note>")}
