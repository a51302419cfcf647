"""The scripted model, behind one provider's habits."""

import json
from copy import deepcopy

from core.llm.chat import COUNTING_ALLOWANCE
from tests.providers.table import raw
from tests.scripted import Extractor, in_a_trial

THOUGHT = 'If nothing applies I say {"items": []}, or {"relations": ["distinct"]}. Let me look again.'
THOUGHT_TOKENS = 600
GENERAL = {"title": "Use one package manager", "content": "Keep to one package manager.", "tags": []}


class Imitation:
    def __init__(self, provider):
        self.provider = provider
        self.extractor = Extractor()
        self.extractor.judgement = "same"
        self.tokens_billed = 0
        self.cut_offs = 0

    def __call__(self, request):
        provider = self.provider
        if refusal := next((answer for applies, answer in provider.refuses if applies(request)), None):
            return refusal
        allowance = request.get("max_tokens") or request["max_completion_tokens"]
        read = sum(len(message["content"]) for message in request["messages"]) // 4
        if read + allowance * provider.counts_allowance > provider.context:
            if provider.too_long:
                return provider.too_long
            request, read = deepcopy(request), provider.context // 2 + 2
            request["messages"] = [
                {"content": "<goal><person>" + request["messages"][-1]["content"][-read * 4 :]}
            ]
        thought = min(THOUGHT_TOKENS, allowance) if provider.thinking else 0
        is_cut_off = thought == allowance
        self.cut_offs += is_cut_off and allowance > COUNTING_ALLOWANCE
        if is_cut_off and provider.cut_off:
            return provider.cut_off
        text = "" if is_cut_off else json.dumps(self.answer(request))
        written = len(text) // 4
        usage = {"prompt_tokens": read, "completion_tokens": written + thought}
        usage["total_tokens"] = read + written + thought
        self.tokens_billed += usage["total_tokens"]
        message = {"content": text}
        match provider.thinking:
            case "reasoning" | "reasoning_content":
                message[provider.thinking] = THOUGHT
            case "reasoning_tokens":
                usage["completion_tokens_details"] = {"reasoning_tokens": thought}
            case "total_tokens":
                usage["completion_tokens"] = written
            case "<thought>":
                message["content"] = f"<thought>{THOUGHT}" + (text and f"</thought>{text}")
            case "parts":
                thinking = {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]}
                message["content"] = [thinking, {"type": "text", "text": text}]
            case "answer as reasoning":
                message = {"content": "", "reasoning_content": text or THOUGHT}
        choice = {"message": message, "finish_reason": "length" if is_cut_off else "stop"}
        return raw(200, {"choices": [choice], "usage": usage})

    def answer(self, request):
        """Goes by the instructions, as not every provider takes a schema."""
        task = request["messages"][0]["content"]
        for field in ("answer", "met", "question"):
            if f'Reply {{"{field}"' in task:
                return in_a_trial(request, field)
        if "connection test" in task:
            return {"ok": True}
        if "general advice" in task:
            return GENERAL
        if '{"questions"' in task:
            return {"questions": ["Which tool installs packages?"]}
        return self.extractor(request | {"response_format": {}})
