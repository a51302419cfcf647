"""Claude Code, Codex and Gemini CLI themselves, typed to in a terminal, with a real server."""

from functools import partial

import pytest

from tests.agents.programs import ClaudeCode, Codex, Gemini
from tests.agents.provider import REPLY

pytestmark = pytest.mark.agents

CORRECTION = "No, always use pnpm to install dependencies."
LESSON = "Always use pnpm to install dependencies."
TASK = "Install the dependencies of the pnpm workspace"
UNANSWERED = "Stop, that is the wrong file"


def start_unanswered_turn(developer):
    developer.provider.stalls.add(UNANSWERED)
    developer.say(UNANSWERED)
    # An agent may ask the model a moment before it writes the prompt down.
    developer.wait_until(lambda: developer.has_written(UNANSWERED))


def wait_for_one_copy(developer, *prompts):
    """The telemetry's copy of a turn may stand beside the transcript for a moment."""

    def is_stored_once():
        owners = {conversation["owner"] for conversation in developer.list("conversations")}
        return owners == {"owner"} and developer.said("human") == list(prompts)

    developer.wait_until(is_stored_once)


def ask_until_the_mcp_server_answers(developer):
    """Gives the prompts that it took, as an agent need not wait for an MCP server to start."""
    provider, prompts = developer.provider, []
    for attempt in range(10):
        prompts.append(prompt := f"Look it up, try {attempt}")
        provider.answers[prompt] = developer.program.search_call
        before = developer.say(prompt)
        [after, *_] = developer.wait_until(lambda: provider.requests_with(prompts[-1])[1:])
        if after.count(LESSON) > before.count(LESSON):
            return prompts
    pytest.fail(f"The MCP server never gave the lesson:\n{developer.terminal.screen}")


def test_a_correction_is_uploaded_extracted_approved_and_given_to_the_next_conversation(developer):
    developer.api.patch("settings", json={"auto_extract": True}).raise_for_status()
    developer.post("goals", name="Rules", instruction="Keep the rules that people state.")
    developer.connect()

    developer.start_agent()
    developer.say(CORRECTION)
    developer.wait_until(lambda: REPLY in developer.said("agent"))
    start_unanswered_turn(developer)
    developer.interrupt()
    developer.quit()
    wait_for_one_copy(developer, CORRECTION, UNANSWERED)

    [promotion] = developer.wait_until(lambda: developer.list("promotions", status="pending"))
    developer.post(f"promotions/{promotion['id']}/verdicts", verdict="approve")
    developer.wait_until(lambda: developer.list("search", q=TASK))

    developer.start_agent()
    developer.provider.answers[TASK] = echo = f"I was told: {LESSON}"
    assert LESSON in developer.say(TASK)
    developer.wait_until(lambda: echo in developer.said("agent"))
    searches = ask_until_the_mcp_server_answers(developer)
    developer.quit()
    wait_for_one_copy(developer, CORRECTION, UNANSWERED, TASK, *searches)

    [goal] = developer.list("goals")
    backfill = developer.post(f"goals/{goal['id']}/backfills")
    developer.wait_until(lambda: developer.api.get(f"backfills/{backfill['id']}").json()["status"] == "done")
    [item] = developer.list("items")
    assert [(quote["speaker"], quote["quote"]) for quote in item["evidence_refs"]] == [
        ("human", CORRECTION[4:])
    ]
    assert developer.list("deliveries", channel="hook")
    assert {source["channel"] for source in developer.list("sources")} == {"import", "otlp"}
    assert developer.list("refusals") == []
    assert "unknown types" not in developer.connect("--import-past")
    assert "Last error" not in developer.gleanwell("connections")


@pytest.mark.parametrize("ending", ["close", "kill"])
def test_a_turn_is_sent_when_the_agent_gets_no_chance_to_end_it(developer, ending):
    developer.connect("--no-deliver", "--no-mcp")
    developer.start_agent()
    start_unanswered_turn(developer)
    getattr(developer.terminal, ending)()
    wait_for_one_copy(developer, UNANSWERED)


def test_telemetry_alone_gives_the_prompt_once_and_then_gives_way_to_the_transcript(developer):
    developer.start_agent()
    developer.say(CORRECTION)
    developer.wait_until(lambda: REPLY in developer.terminal.screen and developer.said("human"))
    developer.quit()
    assert developer.said("human") == [CORRECTION]
    assert [conversation["owner"] for conversation in developer.list("conversations")] == [None]
    developer.connect("--import-past")
    wait_for_one_copy(developer, CORRECTION)
    assert developer.said("agent") == [REPLY]


# Gemini CLI's transcript does not say whether a script ran it.
@pytest.mark.parametrize("program", [ClaudeCode(), Codex()], ids=lambda program: program.name)
def test_a_scripts_prompt_is_uploaded_but_not_as_a_persons_words(developer, program):
    developer.connect("--no-mcp")
    output = developer.run(developer.executable, *program.script_arguments, CORRECTION)
    assert "hooks.json" not in output, "The agent complains of the hooks"
    developer.wait_until(lambda: REPLY in developer.said("agent"))
    wait_for_one_copy(developer)
    assert CORRECTION in developer.said("system")


@pytest.mark.parametrize("program", [Gemini()], ids=lambda program: program.name)
def test_gemini_exports_its_logs_spans_and_metrics_without_an_error(developer):
    assert "Error" not in developer.run(developer.executable, "-p", CORRECTION)
    assert (developer.said("system"), developer.said("agent")) == ([CORRECTION], [REPLY])


def test_an_installed_skill_and_an_installed_pack_are_offered_and_loaded(developer, program):
    source = developer.home / "SKILL.md"
    source.write_text(
        "---\nname: ship-it\ndescription: Use for a release.\nallowed-tools: Read\n---\nTag it mauve."
    )
    developer.gleanwell("skills", "propose", source)
    item = developer.post("items", title="Paint", content="Paint it teal.")
    developer.post(f"items/{item['id']}/promotions", tier="team")
    for promotion in developer.list("promotions", status="pending"):
        developer.post(f"promotions/{promotion['id']}/verdicts", verdict="approve")
    pack = developer.post("packs", name="Shed rules", description="Use for sheds.", item_ids=[item["id"]])
    developer.gleanwell("skills", "install", "ship-it")
    developer.gleanwell("packs", "install", pack["id"])

    developer.start_agent()
    offer = developer.say(TASK)
    developer.wait_until(lambda: REPLY in developer.terminal.screen)
    for name, words in {"ship-it": "Tag it mauve.", "shed-rules": "Paint it teal."}.items():
        assert name in offer and words not in offer
        prompt = f"Use ${name} for this"
        if program.skill_tool:
            tool, argument = program.skill_tool
            developer.provider.answers[prompt] = tool, {argument: name}
        developer.say(prompt)
        developer.wait_until(partial(developer.provider.requests_with, words))
