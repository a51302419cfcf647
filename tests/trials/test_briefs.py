import json

import pytest

from core.errors import Invalid
from packs.trials.files import read_briefs

YAML = """\
# For the build.
- name: Café
  prompt: |
    Add a picker.
    Which command?
  checks:
    - contains: 3.10
    - {lacks: no, weight: 2}

  rubric:
    - It commits the lock file.
"""
READ = {
    "name": "Café",
    "prompt": "Add a picker.\nWhich command?",
    "checks": [
        {"kind": "contains", "text": "3.10", "weight": 1},
        {"kind": "lacks", "text": "no", "weight": 2},
    ],
    "rubric": [{"text": "It commits the lock file.", "weight": 1}],
    "item_id": None,
}


@pytest.mark.parametrize(
    "name, text", [("b.yaml", YAML), ("b.JSON", json.dumps({"briefs": [READ]}, indent="\t"))]
)
@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n")])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, text, start, end):
    (tmp_path / name).write_bytes((start + text.replace("\n", end)).encode())
    assert [one.model_dump() for one in read_briefs(tmp_path / name)] == [READ]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "must hold a list"),
        ("- prompt: [a", "line 1"),
        ("- prompt: Why?", "Brief 1: needs a check"),
        ("- Why?", "Brief 1: must be a mapping"),
        ("- {prompt: Why, check: [], rubric: [a]}", "Brief 1, check: is not a field"),
        ("- {prompt: Why, checks: [{matches: '(a'}]}", "checks 1: is not an RE2 pattern"),
        ("- {prompt: Why, checks: [{runs: rm}]}", "'contains'"),
        ("- {prompt: Why, checks: [{contains: a, contains: b}]}", "`contains` stands twice"),
        ("- {prompt: Why, rubric: [{text: a, weight: 0}]}", "rubric 1, weight"),
        ("[" * 5000, "nested too deeply"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "b.yaml").write_text(text)
    with pytest.raises(Invalid, match=cause):
        read_briefs(tmp_path / "b.yaml")


def test_the_page_and_the_api_make_the_same_brief(teammate):
    form = {
        "name": "Café",
        "prompt": "Add a picker.\r\nWhich command?",
        "checks": "Contains: 3.10\r\n\r\n(2) lacks: no",
        "rubric": "It commits the lock file.",
    }
    teammate.page("packs/briefs/new", form)
    brief = teammate.post("briefs", READ, expect=200)
    assert "contains: 3.10\n(2) lacks: no" in teammate.page(f"packs/briefs/{brief['id']}")
    refused = teammate.page("packs/briefs/new", {**form, "checks": "pnpm"})
    assert "must start with its kind" in refused and "Which command?" in refused
    tab = teammate.open(f"packs/briefs/{brief['id']}").press("Save", name="Renamed")
    assert [(one["id"], one["name"]) for one in teammate.list("briefs")] == [(brief["id"], "Renamed")]
    tab.press("Archive")
    assert teammate.list("briefs") == []
