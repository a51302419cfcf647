"""An instruction file as items: each means alone what it meant in the file."""

import random
import re

import pytest

from core.errors import Invalid
from knowledge.scope import scope_in
from knowledge.wording import LONGEST_CONTENT, LONGEST_TITLE, fingerprint_of
from memory.imports.instructions import rules_in
from memory.imports.sources import read_source

DANGER = "Run `terraform destroy` against production"
BULLETS = f"- {DANGER}\n- Delete the backups of last week\n"
LONG_LIST = "".join(
    f"- Remove every record that server number {number} has written\n" for number in range(12)
)


def contents(text, name="AGENTS.md"):
    return [rule["content"] for rule in rules_in(text, name)]


@pytest.mark.parametrize(
    "text",
    [
        f"# Verboten\n{BULLETS}",
        f"# Verboten\n## Cloud\n{BULLETS}## Git\n- Rewrite the history of main\n",
        f"Verboten\n========\n\n{BULLETS}",
        f"Verboten\n---\n{BULLETS}",
        f"**Verboten**\n{BULLETS}",
        f"__Verboten__\n\n{DANGER}.\n",
        f"Verboten\n\n{BULLETS}",
        f"Das hier ist Verboten.\n\n{BULLETS}",
        f"Das hier ist Verboten.\n\nEs kostet Geld.\n\n{BULLETS}",
        f"Verboten:\n\nDelete the backups.\n\n{DANGER}.\n",
        f"Erlaubt:\n- Read the logs of any server\nVerboten:\n{BULLETS}",
        f"**Erlaubt**\n- Read the logs of any server\n**Verboten**\n{BULLETS}",
        f"**Verboten**\n\nGit:\n- Rewrite the history of main\n\nCloud:\n{BULLETS}",
        f"Verboten:\n\n**Git**\n- Rewrite the history of main\n\n**Cloud**\n{BULLETS}",
        f"## Betrieb\nAlles hier ist Verboten.\n### Cloud\n{BULLETS}",
        f"## Betrieb\nWir sind klein.\n\nAlles hier ist Verboten.\n### Cloud\n{BULLETS}",
        f"Wir sind klein.\n\nAlles hier ist Verboten.\n\n**Cloud**\n{BULLETS}",
        f"- Verboten\n  - {DANGER}\n  - Delete the backups\n",
        f"- Verboten:\n{BULLETS}",
        f"Verboten\n1. {DANGER}\n2. Delete the backups\n",
        f"> **Verboten**\n> - {DANGER}\n",
        f"> Verboten\n\n{BULLETS}",
        f"<details>\n<summary>Verboten</summary>\n\n{BULLETS}\n</details>\n",
        f"<Verboten>\n{BULLETS}</Verboten>\n",
        f"<rules>\n    <Verboten>\n        - {DANGER}\n    </Verboten>\n</rules>\n",
        f'<rule kind="Verboten">{DANGER}</rule>\n',
        f"<Verboten>\n\n{BULLETS}",
        f"<b>Verboten</b>\n\n{BULLETS}",
        f"{BULLETS}\nAll das ist Verboten.\n",
        f"{BULLETS}All das ist Verboten.\n",
        f"{BULLETS}\n**All das ist Verboten**\n",
        f"{BULLETS}{LONG_LIST}\nAll das ist Verboten.\n",
        f"{BULLETS}- All of the above is Verboten\n",
        f"{DANGER}.\n\nDelete the backups.\n\nAll of the above is Verboten.\n",
        f"Verboten:\n```sh\n{DANGER}\n```\nGut:\n```sh\nterraform plan\n```\n",
        f"```sh\n{DANGER}\n```\nVerboten, nimm stattdessen diesen Befehl:\n```sh\nterraform plan\n```\n",
        f"| Verboten | Gut |\n|---|---|\n| {DANGER} | Plan first |\n",
        f"---\ndescription: Verboten\nalwaysApply: true\n---\n{BULLETS}",
        f"# {'Lange Worte ' * 20} Verboten\n{BULLETS}",
        f"## Betrieb\nAlles hier ist Verboten.\n\nDelete the backups.\n\n{DANGER}.\n",
        f"## Betrieb\n{DANGER}.\n\n**Achtung:** Das ist Verboten.\n",
        f"#Verboten\n## Cloud\n{BULLETS}",
        f"# Rules\nEach of these is Verboten.\n\nDelete the backups.\n\n{DANGER}.\n",
        f"# Rules\n{DANGER}.\n\nBut on Fridays it is Verboten.\n",
        f"# Rules\nAll that stands below is Verboten. {'It costs money. ' * 20}\n\nAsk us.\n## Cloud\n{BULLETS}",
        f"# Rules\nThese rules apply only where it is Verboten.\n## Cloud\n{BULLETS}",
        f"- {DANGER}\n- Unless it is Verboten that day\n- Delete the backups of last week\n",
        f"**Verboten:**\n- Rewrite the history of main\n\n**Also:**\n{BULLETS}",
        f"## Betrieb\n{'Wir sind klein. ' * 12}Das hier ist Verboten:\n### Cloud\n{BULLETS}",
        f"gut\n- Read the logs of any server\ndas Verboten\n{BULLETS}",
    ],
)
def test_no_item_and_no_title_has_a_rule_without_what_forbids_it(text):
    rules = rules_in(text, "AGENTS.md")
    [rule] = [rule for rule in rules if DANGER in rule["content"]]
    assert "Verboten" in rule["content"]
    assert "Verboten" in rule["title"] or "terraform" not in rule["title"]
    assert "Erlaubt" not in rule["content"]
    assert len(rule["title"]) <= LONGEST_TITLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# CLAUDE.md\n@README.md\n<!-- a\n\nnote -->\n- Be brief.\n- Be kind.\n", ["Be brief.", "Be kind."]),
        ("<project_docs>\n\n# Setup\n\nUse uv.\n\n</project_docs>\n", ["project docs > Setup:\nUse uv."]),
        ("<div>\n\nUse uv.\n\n</div>\n<br>\n</stray>\n", ["Use uv."]),
        ("# Git\n## Never push to main\n## Notes\n", ["Git:\nNever push to main"]),
        ("## Do\n- Use tabs\n## Don't\n- Use tabs\n", ["Do:\nUse tabs", "Don't:\nUse tabs"]),
        ("## Rules\n1. Stop it\n2. Migrate\n", ["Rules:\n1. Stop it\n2. Migrate"]),
        ("1. Stop\n\n```\nhalt\n```\n\n2. Start\n", ["1. Stop\n\n```\nhalt\n```\n\n2. Start"]),
        (
            "- Test.\n- Lint with\n\n```\n# no heading\n```\n",
            ["Test.", "Lint with\n\n```\n# no heading\n```"],
        ),
        ("## Stack\n- React 18\n- Vite\n- pnpm\n", ["Stack:\n- React 18\n- Vite\n- pnpm"]),
        ("- ❌ Use `var`.\n- ✅ Use `let`.\n", ["❌ Use `var`.", "✅ Use `let`."]),
        ("Use const.\n\nBad:\n```\nvar\n```\n", ["Use const.\n\nBad:\n\n```\nvar\n```"]),
        ("- Read [it][G].\n- Test.\n\n[g]: http://a.b\n", ["Read [it][G].\n\n[g]: http://a.b", "Test."]),
        ("Use uv.[^1]\n\n[^1]: Not in CI,\n    ever.\n", ["Use uv.[^1]\n\n[^1]: Not in CI,\n    ever."]),
        ("Use uv.\n\nUse tabs.\n", ["Use uv.", "Use tabs."]),
        ("## A\n**B:** Use uv.\n\n**Use tabs.** Do.\n", ["A:\n**B:** Use uv.", "A:\n**Use tabs.** Do."]),
        ("- Mock it.\n- Except in CI.\n- Lint.\n", ["- Mock it.\n\n- Except in CI.", "Lint."]),
        ("---\ndescription: Bans\n---\n# Git\nRebase.", ["About: Bans\nGit:\nRebase."]),
        ("[IMPORTANT]: lint\n", ["[IMPORTANT]: lint"]),
        ("Mine.\n<!-- gleanwell:begin 0123456789ab -->\nPulled.\n<!-- gleanwell:end -->\n", ["Mine."]),
    ],
)
def test_each_item_is_whole_and_none_is_junk(text, expected):
    assert contents(text) == expected


@pytest.mark.parametrize(
    "alternative",
    [
        "- Retry three times otherwise",
        "- Call `queue.retry()` instead.",
        "- Allow a retry everywhere else.",
        "- If the command is missing, retry by hand.",
        "- If you are offline and the tool cannot start, retry by hand.",
        "\nIf you lack the script:\n\n- Retry by hand after a minute.",
    ],
)
def test_an_alternative_stays_with_the_case_that_it_replaces(alternative):
    text = f"Jobs:\n- Log every failure with its cause.\n- Send payments with `pay-once`.\n{alternative}\n"
    [content] = [content for content in contents(text) if "retry" in content.lower()]
    assert "pay-once" in content


@pytest.mark.parametrize(
    "entry",
    [
        "Use queues instead of threads.",
        "Do not poll. Subscribe instead.",
        "Be brief unless told otherwise.",
        "Retry reads; otherwise fail.",
        "If the tool `jq` is missing, install it.",
    ],
)
def test_an_entry_that_names_both_cases_stands_alone(entry):
    assert contents(f"- Log every failure.\n- {entry}\n") == ["Log every failure.", entry]


@pytest.mark.parametrize(
    "lead_in",
    [
        "Skip the review only when:",
        "**Skip the review if:**",
        "## Skip the review when",
        "To skip the review, all of these must hold:",
        "Skip the review as follows:",
    ],
)
def test_conditions_and_steps_in_bullets_stay_in_one_item(lead_in):
    [content] = contents(
        f"{lead_in}\n- The change touches only comments\n- The owner has agreed in writing\n"
    )
    assert "comments" in content and "owner" in content


@pytest.mark.parametrize(
    ("opening", "items"),
    [
        ("These rules apply to old code, namely:\n\n- `billing/`\n- `ledger/`\n", 1),
        ("This section applies to:\n\n| Folder |\n|---|\n| `billing/` |\n", 1),
        ("These rules apply only in `billing/`.\n\n- Keep every public name as it is.\n", 2),
    ],
)
def test_a_sections_scope_reaches_its_subsections_and_no_other_section(opening, items):
    *inside, outside = contents(
        f"## Upkeep\n{opening}\n### Tests\n- Add no tests.\n## Git\n- Rebase first.\n"
    )
    assert len(inside) == items and all("`billing/`" in content for content in inside)
    assert inside[-1].endswith("Tests:\nAdd no tests.")
    assert outside == "Git:\nRebase first."


@pytest.mark.parametrize(
    ("name", "front_matter", "globs"),
    [
        (
            ".cursor/rules/a.mdc",
            "globs: *.ts, src/*.{js,jsx}\nalwaysApply: false",
            ["*.ts", "src/*.{js,jsx}"],
        ),
        ("a.mdc", 'description: Rules: all\nglobs: ["a/**", "b/**"] # both', ["a/**", "b/**"]),
        ("a.mdc", "globs: *.ts\nalwaysApply: true", []),
        (".github/instructions/a.instructions.md", 'applyTo: "**/*.py,**/*.pyi"', ["**/*.py", "**/*.pyi"]),
        (".github/instructions/a.instructions.md", "applyTo: '**'", []),
        ("a.instructions.md", "applyTo: '**/*, !docs/**'", ["**/*", "!docs/**"]),
        (".claude/rules/a.md", 'paths:\n  - "api/**"\n  - **/*.sql', ["api/**", "**/*.sql"]),
        (".clinerules/a.md", "paths:\n- web/**", ["web/**"]),
        (".windsurf/rules/a.md", "trigger: glob\nglobs: **/*.go", ["**/*.go"]),
        (".windsurf/rules/a.md", "trigger: always_on\nglobs: **/*.go", []),
        ("web/.cursor/rules/a.mdc", "globs: *.ts,src/**", ["web/**/*.ts", "web/src/**"]),
        ("services/api/CLAUDE.md", "author: us", ["services/api/**"]),
        (".claude/CLAUDE.md", "author: us", []),
        ("docs/style.md", "author: us", []),
    ],
)
def test_the_files_scope_opens_each_item(name, front_matter, globs):
    [rule] = rules_in(f"---\n{front_matter}\n---\n- Add a new file.\n", name)
    assert re.findall(r"`([^`]+)`", scope_in(rule["content"])) == globs
    assert all(glob in rule["title"] for glob in globs)
    assert rule["content"].endswith("Add a new file.")


def test_a_rule_that_is_chosen_by_description_or_by_name_says_so():
    assert contents("---\ndescription: >\n  Cutting a release\nglobs:\n---\nTag it.", "a.mdc") == [
        "Applies only when this is relevant: Cutting a release\nTag it."
    ]
    assert contents("---\ndescription:\nglobs:\nalwaysApply: false\n---\nTag it.", "release.mdc") == [
        "Applies only when someone asks for the rule release.\nTag it."
    ]


@pytest.mark.parametrize(
    ("name", "front_matter"),
    [
        (".claude/agents/audit.md", "name: audit"),
        ("audit.md", "tools: Read"),
        ("audit.prompt.md", "mode: ask"),
    ],
)
def test_the_rules_of_a_sub_agent_or_a_prompt_hold_only_when_it_is_called(name, front_matter):
    [content] = contents(f"---\n{front_matter}\n---\nNever edit a file.", name)
    assert content.startswith("Applies only when someone asks for the rule audit")


@pytest.mark.parametrize(
    ("headings", "tag"),
    [("## 2. Don't\n### Git", "dont:git"), ("## Key modules\n### PriorityCalculator", "key-modules")],
)
def test_headings_give_a_tag_that_a_person_would_write(headings, tag):
    assert rules_in(f"{headings}\nKeep it.", "AGENTS.md")[0]["tags"] == [tag]


@pytest.mark.parametrize(
    ("start", "row", "end"),
    [
        ("| Never | Why |\n|---|---|\n", "| step {} | it breaks |\n", ""),
        ("Never:\n```\n", "run step {} now\n", "```"),
    ],
)
def test_text_too_long_for_an_item_comes_in_parts_that_keep_the_lead_in(start, row, end):
    rows = [row.format(number) for number in range(3000)]
    parts = contents(f"# Ops\n{start}{''.join(rows)}{end}")
    assert all(len(part) <= LONGEST_CONTENT and part.startswith("Ops:") and "Never" in part for part in parts)
    assert all(part.count("```") == (2 if end else 0) for part in parts)
    assert {row.strip() for row in rows} <= set("\n".join(parts).split("\n"))


def test_a_secret_is_in_no_title_tag_or_passage():
    secret = "gw_" + "a1b2" * 12
    assert "a1b2" not in str(
        rules_in(f"## Use {secret}\n## Keys\n- {'word ' * 14}{secret} {'x ' * 90}", "a.md")
    )


def test_endless_nesting_is_refused():
    with pytest.raises(Invalid, match="nested"):
        contents("<never>\n" * 500 + "Run it.\n" + "</never>\n" * 500)


def test_a_footnote_too_long_to_repeat_is_refused():
    with pytest.raises(Invalid, match="too long to repeat"):
        contents("- Read the note[^1] before you start.\n" * 1000 + f"\n[^1]: {'Long. ' * 2000}")


def test_files_read_the_same_however_they_were_saved(tmp_path):
    text = f"---\npaths: src/**\n---\n# Never\n{BULLETS}"
    (path := tmp_path / "CLAUDE.md").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert read_source(path).items == rules_in(text, "CLAUDE.md")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Use `git branch -d`.", "Use `git branch -D`."),
        ("Use git branch -d", "Use git branch -D"),
        ("Run git add .", "Run git add"),
        ("Name it userId.", "Name it userID."),
        ("Edit src/App.js", "Edit src/app.js"),
        ("```\nif a:\n  b\nc\n```", "```\nif a:\n  b\n  c\n```"),
    ],
)
def test_case_and_punctuation_in_code_tell_wordings_apart(first, second):
    assert fingerprint_of(first) != fingerprint_of(second)
    assert fingerprint_of(f"ALWAYS  do:\n{first}") == fingerprint_of(f"Always do: {first}")


SHAPES = [
    *(
        "# {} {}",
        "## {} {}",
        "### {} {}:",
        "{} {}\n===",
        "{} {}\n---",
        "**{}**",
        "{}:",
        "{} {}.",
        "{}",
        "---",
    ),
    *(
        "**{}:** {}.",
        "- {}",
        "- {} {} stands in a rather long entry.",
        "* {}:",
        "  - {}",
        "1. {}",
        "2. {}",
        "    {}",
    ),
    *(
        "```\n{}\n```",
        "> {}",
        "> - {}",
        "| {} |\n|---|\n| {} |",
        "{} above.",
        "{} below.",
        "<b>{}</b>",
        "</never>",
    ),
    *(
        "<never>",
        "<never>\n{}\n</never>",
        "<rule>{}</rule>",
        "<details><summary>{} {}</summary>",
        "</details>",
    ),
    *("{}[^a]", "[^a]: {}", "[{}]: {}", "<!-- -->", "<!-- --> {}"),
    *("These rules apply to {}:", "These rules apply to {}.", "- {} otherwise", "{} only when:"),
]


@pytest.mark.parametrize("seed", range(10))
def test_no_line_is_lost(seed):
    chance = random.Random(seed)
    for _ in range(200):
        shapes = "".join(
            chance.choice(SHAPES) + chance.choice(["\n", "\n\n"]) for _ in range(chance.randint(1, 14))
        )
        words = [f"w{number}x" for number in range(shapes.count("{}"))]
        text = shapes.format(*words)
        rules = rules_in(text, "AGENTS.md")
        assert set(re.findall(r"w\d+x", " ".join(rule["content"] for rule in rules))) == set(words), text
        for rule in rules:
            assert 0 < len(rule["title"]) <= LONGEST_TITLE, text
            assert set(re.findall(r"w\d+x", rule["source"]["passage"])) <= set(
                re.findall(r"w\d+x", rule["content"])
            ), text
