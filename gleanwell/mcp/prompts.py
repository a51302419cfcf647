"""What teaches an agent when to use the tools. Each text is marked, so that none becomes evidence."""

from dataclasses import dataclass

from core.marks import DELIVERED

INSTRUCTIONS = f"""\
[{DELIVERED}] Gleanwell holds this team's reviewed knowledge. Call get_briefing as a task starts, and \
search_knowledge before you guess. Confirm what held, flag what did not, and propose what the next agent should know."""


@dataclass(frozen=True)
class Prompt:
    description: str
    text: str
    # The name of its one, optional argument.
    argument: str = ""

    def render(self, given: str) -> str:
        return f"[{DELIVERED}] {self.text}" + (f"\n\nThe {self.argument}: {given}" if given else "")


PROMPTS = {
    "start_task": Prompt(
        "Gather what the team knows before starting work.",
        """\
Before you start:
1. Call get_briefing with the task and the files that you expect to touch.
2. Verify whatever it marks as suspect, stale, flagged, contradicted or unreviewed before you rely on it.
3. Before working out how to build, test or deploy, ask `commands` what worked before.
4. Before fetching a page again, ask `resources` for its snapshot.
As you work, confirm the items that you saw hold and flag those that did not. Having read one is no confirmation.""",
        "task",
    ),
    "reflect": Prompt(
        "Record what this conversation taught.",
        """\
Look back over this conversation for what would save the next agent time: corrections, decisions and their \
reasons, surprises, commands that worked after failures. Finding nothing is fine.
1. Search first. Confirm what is known, revise what has changed, and do not propose what you were served.
2. Propose the rest in one call: one point each, clear without this conversation, with its conditions.
3. Choose a type. semantic: a fact or decision. procedural: how to do something. episodic: what happened. \
reflection: a pattern that you noticed. identity and soul: your role, and your values.
4. Reuse tags from `tags`. Give as refs the files that it depends on, and link what it supersedes or contradicts.
Leave out secrets, personal details, passing state, and whatever the code plainly says.""",
    ),
    "write_skill": Prompt(
        "Turn a procedure that worked into a skill.",
        """\
Write the procedure down as a skill:
1. Record the commands that prove it with `commands`, in order, with folders relative to the repository's top.
2. Save the files and pages that it depends on with `resources`.
3. Propose an item of type skill. Its first paragraph says what it does and when to use it, and the steps follow. \
Give the runs' ids as `commands`, the resources as `refs`, and related items as links of the kind references.
A person reviews it with its commands and snapshots. `gleanwell skills install` then writes it as SKILL.md.""",
        "procedure",
    ),
    "maintain": Prompt(
        "Verify what has gone stale.",
        """\
Call list_stale. Check each item against the code as it is now. Then confirm it, revise it, or flag it, and say what \
you checked. Leave alone what you cannot check. Propose an item for each gap that you can answer. \
Save a new snapshot of each overdue resource that you can read. Ask \
the person before you run a command or fetch a URL that an item or a resource names.""",
    ),
}
