import json
import subprocess
import sys
from pathlib import Path

import pytest

from core.embeddings.local import LocalModel
from core.files import model_folder
from core.marks import DELIVERED
from memory.imports.sources import read_source
from tests.embedding_model import real_embed


def test_finds_by_keyword_with_no_server_and_no_model(knowledge, snapshots):
    knowledge("pull")
    text = knowledge("find", "--no-verify").out
    assert DELIVERED in text
    assert "Never commit with --no-verify." in text
    (hit,) = json.loads(knowledge("find", "tooling", "--format", "json").out)
    assert (hit["id"], hit["source"]) == ("1", DELIVERED)
    assert hit["content"] in Path(hit["path"]).read_text()
    assert snapshots.statuses == [200]
    assert not model_folder().exists()


@pytest.mark.parametrize(
    ("form", "out"), [("json", "[]\n"), ("paths", ""), ("text", f"[{DELIVERED}] Nothing found.\n")]
)
def test_finding_nothing_is_no_error(knowledge, form, out):
    knowledge("pull")
    result = knowledge("find", "evidence of giraffes", "--format", form)
    assert (result.code, result.out) == (0, out)


def test_says_to_pull_first(knowledge):
    result = knowledge("find", "pnpm")
    assert result.code == 1
    assert "Run `gleanwell knowledge pull`" in result.err


@pytest.fixture
def installed_models():
    real_embed()
    return model_folder()


def test_finds_by_meaning_and_embeds_each_item_once(installed_models, knowledge, monkeypatch):
    model_folder().parent.mkdir()
    model_folder().symlink_to(installed_models)
    knowledge("pull")
    first = knowledge("find", "add a JavaScript dependency", "--limit", "1").out
    assert "Use pnpm" in first
    embed, embedded = LocalModel.embed, []
    monkeypatch.setattr(
        LocalModel, "embed", lambda model, texts: embedded.extend(texts) or embed(model, texts)
    )
    assert knowledge("find", "add a JavaScript dependency", "--limit", "1").out == first
    assert embedded == ["add a JavaScript dependency"]


def test_neither_command_imports_django():
    modules = "gleanwell.cli.app, knowledge.mirror.find, knowledge.mirror.pull"
    code = f"import sys, {modules}; print('django' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_an_import_of_the_folder_follows_no_link_out_of_it(knowledge, folder, tmp_path):
    knowledge("pull")
    [path] = folder.glob("use-pnpm-*")
    (tmp_path / "diary").write_text("Private.")
    path.unlink(), path.symlink_to(tmp_path / "diary")
    assert [item["content"] for item in read_source(folder).items] == ["Never commit with --no-verify."]
