"""What each provider does. Only llama.cpp's replies were taken from a running server, build 9222.

"What was tested" in docs/reference/model-endpoints.md says how far the others have been checked.
"""

import json
from dataclasses import dataclass, field

from core.llm.failures import BadOutput, Busy, NeedsSetup, Overflow, RateLimited, Refused
from tests.fake_model import Answer


@dataclass
class Provider:
    # Pairs of a test for a request that it refuses, and its answer.
    refuses: list = field(default_factory=list)
    # How its model's thinking shows: the name of the message's field, or one of the ways in `imitation.py`.
    thinking: str = ""
    # In tokens. `too_long` answers a prompt beyond it, or is None if the prompt is silently shortened.
    context: int = 4096
    too_long: Answer | None = None
    counts_allowance: bool = False
    # In place of a completion that is cut off.
    cut_off: Answer | None = None
    # By situation, which names the failure in MEANINGS.
    errors: dict = field(default_factory=dict)


MEANINGS = {
    "wrong key": NeedsSetup,
    "spent": NeedsSetup,
    "unknown model": NeedsSetup,
    "wrong address": NeedsSetup,
    "rate limit": RateLimited,
    "overload": Busy,
    "failed": Busy,
    "filter": Refused,
    "too large": Overflow,
    "not json": BadOutput,
}


def raw(status, body, **headers):
    return Answer(status=status, body=json.dumps(body).encode(), headers=headers)


def error(status, message, **fields):
    return raw(status, {"error": {"message": message, **fields}})


def invalid(message, status=400, **fields):
    return error(status, message, type="invalid_request_error", **fields)


def google(status, name, message, *details):
    return raw(status, [{"error": {"code": status, "message": message, "status": name, "details": details}}])


def google_quota(quota, limit=10):
    message = (
        "You exceeded your current quota, please check your plan and billing details.\n"
        f"* Quota exceeded for metric: generate_content_free_tier_requests, limit: {limit}\nPlease retry in 17.3s."
    )
    return google(
        429, "RESOURCE_EXHAUSTED", message, {"violations": [{"quotaId": quota}]}, {"retryDelay": "17s"}
    )


def flat(status, message, kind="invalid_request_error"):
    return raw(status, {"object": "error", "message": message, "type": kind, "param": None, "code": None})


def stopped(reason, content=None, **choice):
    return raw(200, {"choices": [{"message": {"content": content}, "finish_reason": reason, **choice}]})


def has(option):
    return lambda request: option in request


def format_is(kind):
    return lambda request: request.get("response_format", {}).get("type") == kind


def is_lax(request):
    return format_is("json_schema")(request) and not request["response_format"]["json_schema"].get("strict")


def has_bounds(request):
    return "maxItems" in str(request.get("response_format")) or "maxLength" in str(
        request.get("response_format")
    )


def has_system_role(request):
    return request["messages"][0]["role"] == "system"


# fmt: off
OPENAI_REASONING = [
    (has("max_tokens"), invalid("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", param="max_tokens", code="unsupported_parameter")),
    (has("temperature"), invalid("Unsupported value: 'temperature' does not support 0 with this model. Only the default (1) value is supported.", param="temperature", code="unsupported_value")),
]
OPENAI_TOO_LONG = invalid("This model's maximum context length is 4096 tokens. However, your messages resulted in 6120 tokens.", code="context_length_exceeded")
MISTRAL_EXTRA = {"detail": [{"type": "extra_forbidden", "loc": ["body", "store"], "msg": "Extra inputs are not permitted", "input": False}]}

PROVIDERS = {
    "OpenAI": Provider(
        refuses=OPENAI_REASONING,
        thinking="reasoning_tokens",
        too_long=OPENAI_TOO_LONG,
        cut_off=invalid("Could not finish the message because max_tokens or model output limit was reached. Please try again with higher max_tokens."),
        errors={
            "wrong key": invalid("Incorrect API key provided: test-key.", 401, code="invalid_api_key"),
            "spent": error(429, "You exceeded your current quota, please check your plan and billing details.", code="insufficient_quota"),
            "unknown model": invalid("The model `m` does not exist or you do not have access to it.", 404, code="model_not_found"),
            "rate limit": error(429, "Rate limit reached for m on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000. Please try again in 820ms.", code="rate_limit_exceeded"),
            "too large": error(429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 45000.", code="rate_limit_exceeded"),
            "overload": error(503, "The engine is currently overloaded, please try again later."),
            "filter": invalid("Invalid prompt: your prompt was flagged as potentially violating our usage policy.", code="invalid_prompt"),
        },
    ),
    "Azure": Provider(
        refuses=[
            (has("store"), invalid("Unrecognized request argument supplied: store")),
            (format_is("json_schema"), error(400, "response_format value as json_schema is enabled only for api versions 2024-08-01-preview and later", code="BadRequest")),
            *OPENAI_REASONING,
        ],
        thinking="reasoning_tokens",
        too_long=OPENAI_TOO_LONG,
        errors={
            "wrong key": error(401, "Access denied due to invalid subscription key or wrong API endpoint.", code="401"),
            "unknown model": error(404, "The API deployment for this resource does not exist.", code="DeploymentNotFound"),
            "rate limit": error(429, "Requests to the ChatCompletions_Create Operation have exceeded token rate limit of your current OpenAI S0 pricing tier. Please retry after 7 seconds.", code="429"),
            "overload": error(503, "The service is temporarily unable to process your request.", code="ServiceUnavailable"),
            "filter": error(400, "The response was filtered due to the prompt triggering Azure OpenAI's content management policy.", param="prompt", code="content_filter", innererror={"code": "ResponsibleAIPolicyViolation"}),
            "filter, of the reply": stopped("content_filter"),
        },
    ),
    "Anthropic": Provider(
        refuses=[
            (is_lax, invalid("response_format.json_schema.strict: Field required")),
            (has_bounds, invalid("response_format.json_schema.schema: For 'array' type, property 'maxItems' is not supported")),
            (format_is("json_object"), invalid("response_format.type: Input should be 'json_schema'")),
        ],
        too_long=invalid("prompt is too long: 6120 tokens > 4096 maximum"),
        errors={
            "wrong key": error(401, "invalid x-api-key", type="authentication_error"),
            "spent": invalid("Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing to upgrade or purchase credits."),
            "spent, by a limit of one's own": invalid("You have reached your specified API usage limits. You will regain access on 2027-02-01 at 00:00 UTC."),
            "unknown model": error(404, "model: m", type="not_found_error"),
            "rate limit": error(429, "This request would exceed the rate limit for your organization of 30,000 input tokens per minute. Please reduce the prompt length or the maximum tokens requested, or try again later.", type="rate_limit_error"),
            "overload": raw(529, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
            "filter": invalid("Output blocked by content filtering policy"),
        },
    ),
    "Gemini": Provider(
        refuses=[(has("store"), google(400, "INVALID_ARGUMENT", 'Invalid JSON payload received. Unknown name "store": Cannot find field.'))],
        thinking="total_tokens",
        too_long=google(400, "INVALID_ARGUMENT", "The input token count (6120) exceeds the maximum number of tokens allowed (4096)."),
        errors={
            "wrong key": google(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.", {"reason": "API_KEY_INVALID"}),
            "wrong key, expired": google(400, "INVALID_ARGUMENT", "API key expired. Please renew the API key."),
            "wrong key, for the country": google(400, "FAILED_PRECONDITION", "User location is not supported for the API use."),
            "spent": google_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"),
            "spent, with none in the plan": google_quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier", 0),
            "unknown model": google(404, "NOT_FOUND", "models/m is not found for API version v1main."),
            "rate limit": google_quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier"),
            "overload": google(503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
            "filter": raw(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT", "index": 0}]}),
        },
    ),
    "Gemini, with Gemma": Provider(
        refuses=[
            (has_system_role, google(400, "INVALID_ARGUMENT", "Developer instruction is not enabled for models/m")),
            (has("response_format"), google(400, "INVALID_ARGUMENT", "JSON mode is not enabled for models/m")),
        ],
        thinking="<thought>",
        too_long=google(400, "INVALID_ARGUMENT", "The input token count (6120) exceeds the maximum number of tokens allowed (4096)."),
    ),
    "Mistral": Provider(
        refuses=[(has("store"), flat(422, MISTRAL_EXTRA, "invalid_request_message_error"))],
        thinking="parts",
        too_long=flat(400, "Prompt contains 6120 tokens and 0 draft tokens, too large for model with 4096 maximum context length", "invalid_request_prompt_too_long"),
        errors={
            "wrong key": raw(401, {"detail": "Unauthorized"}),
            "unknown model": flat(400, "Invalid model: m", "invalid_model"),
            "rate limit": flat(429, "Service tier capacity exceeded for this model."),
            "overload": flat(503, "Service unavailable.", "internal_server_error"),
            "failed": stopped("error", '{"items": []}'),
        },
    ),
    "OpenRouter": Provider(
        refuses=[(has("temperature"), error(400, "Provider returned error", code=400, metadata={"raw": OPENAI_REASONING[1][1].body.decode(), "provider_name": "OpenAI"}))],
        thinking="reasoning",
        too_long=error(400, "This endpoint's maximum context length is 4096 tokens. However, you requested about 8120 tokens (6120 of text input, 2000 in the output).", code=400),
        counts_allowance=True,
        errors={
            "wrong key": error(401, "No auth credentials found", code=401),
            "spent": error(402, "This request requires more credits, or fewer max_tokens. You requested up to 2000 tokens, but can only afford 663.", code=402),
            "spent, by the key's limit": error(403, "Key limit exceeded (total limit).", code=403),
            "unknown model": error(400, "m is not a valid model ID", code=400),
            "rate limit": error(429, "Provider returned error", code=429, metadata={"raw": "m is temporarily rate-limited upstream."}),
            "rate limit, after a 200": error(200, "Rate limit exceeded", code=429),
            "overload": error(502, "Provider returned error", code=502),
            "failed": stopped("error", '{"items": []}', error={"code": 502, "message": "Provider disconnected"}),
            "filter": error(403, 'm requires moderation on OpenAI. Your input was flagged for "violence".', code=403, metadata={"reasons": ["violence"], "flagged_input": "an invalid API key for zanzibar"}),
        },
    ),
    "Groq": Provider(
        refuses=[
            (format_is("json_schema"), invalid("This model does not support response format `json_schema`.", param="response_format")),
            (lambda request: request["max_tokens"] > 4096, invalid("`max_tokens` must be less than or equal to `4096`, the maximum value for `max_tokens` is less than the `context_window` for this model", param="max_tokens")),
        ],
        thinking="reasoning",
        context=6000,
        too_long=error(413, "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 8120, please reduce your message size and try again.", type="tokens", code="rate_limit_exceeded"),
        counts_allowance=True,
        cut_off=invalid("Failed to generate JSON. Please adjust your prompt.", code="json_validate_failed", failed_generation="max completion tokens reached before generating a valid document"),
        errors={
            "wrong key": invalid("Invalid API Key", 401, code="invalid_api_key"),
            "unknown model": invalid("The model `m` has been decommissioned and is no longer supported.", code="model_decommissioned"),
            "rate limit": error(429, "Rate limit reached for model `m` on tokens per day (TPD): Limit 100000, Used 99000, Requested 2300. Please try again in 18m43.2s. Upgrade at https://console.groq.com/settings/billing", code="rate_limit_exceeded"),
            "overload": error(498, "Flex tier capacity exceeded", code="capacity_exceeded"),
            "not json": invalid("Failed to generate JSON. Please adjust your prompt.", code="json_validate_failed", failed_generation="On zanzibar:"),
        },
    ),
    "Ollama": Provider(
        thinking="reasoning",
        errors={
            "unknown model": error(404, 'model "m" not found, try pulling it first', type="api_error"),
            "wrong address": Answer(status=404, body=b"404 page not found"),
            "overload": error(503, "server busy, please try again.  maximum pending requests exceeded", type="api_error"),
        },
    ),
    "LM Studio": Provider(
        refuses=[(format_is("json_object"), raw(400, {"error": "'response_format.type' must be 'json_schema' or 'text'"}))],
        thinking="answer as reasoning",
        too_long=raw(400, {"error": "The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 6120>= n_ctx: 4096). Try to load the model with a larger context length, or provide a shorter input."}),
        errors={
            "unknown model": invalid("No models loaded. Please load a model in the developer page or use the 'lms load' command."),
            "wrong address": raw(200, {"error": "Unexpected endpoint or method. (POST /chat/completions). Returning 200 anyway"}),
        },
    ),
    "vLLM": Provider(
        thinking="reasoning_content",
        context=2048,
        too_long=flat(400, "'max_tokens' or 'max_completion_tokens' is too large: 2000. This model's maximum context length is 2048 tokens and your request has 602 input tokens (2000 > 2048 - 602).", "BadRequestError"),
        counts_allowance=True,
        errors={
            "wrong key": raw(401, {"error": "Unauthorized"}),
            "unknown model": flat(404, "The model `m` does not exist.", "NotFoundError"),
            "failed": stopped("abort", '{"items": []}'),
        },
    ),
    "llama.cpp": Provider(
        thinking="reasoning_content",
        context=1024,
        too_long=error(400, "request (3010 tokens) exceeds the available context size (1024 tokens), try increasing it", code=400, type="exceed_context_size_error", n_prompt_tokens=3010, n_ctx=1024),
        errors={
            "wrong key": error(401, "Invalid API Key", type="authentication_error", code=401),
            "wrong address": error(404, "File Not Found", type="not_found_error", code=404),
            "overload": error(503, "Loading model", type="unavailable_error", code=503),
            "not json": error(500, "Failed to parse input at pos 22: On zanzibar we", code=500, type="server_error"),
        },
    ),
}
# fmt: on
