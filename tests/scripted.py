"""What the fake model answers, unless a test scripts something else."""

import re

RULE = re.compile(r"\b(?:always|never) [^.<\n]+\.", re.IGNORECASE)


def item(quote, content=None):
    content = content or quote[0].upper() + quote[1:]
    return {"quote": quote, "content": content, "title": content[:40]}


def is_extraction(request):
    return "<goal>" in request["messages"][-1]["content"]


class Extractor:
    """Finds each sentence that says "always" or "never". Gives `judgement` on every pair of statements."""

    judgement = "distinct"

    def __call__(self, request):
        question = request["messages"][-1]["content"]
        if not is_extraction(request):
            return self.judge(request)
        excerpts = re.findall(r"<(person|agent|tool)>(.*?)</\1>", question, re.DOTALL)
        return {"items": [item(quote) for _, text in excerpts for quote in RULE.findall(text)]}

    def judge(self, request):
        return {"relations": [self.judgement] * request["messages"][-1]["content"].count("<note>")}
