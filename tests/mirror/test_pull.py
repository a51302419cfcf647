import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from core.marks import DELIVERED


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def stamps(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_ino) for path in (folder, *folder.iterdir())}


def pnpm_file(folder):
    (path,) = folder.glob("use-pnpm-*.md")
    return path


def change_everything(snapshots):
    snapshots.approve("1", "Use pnpm", "Use pnpm 10.")
    snapshots.approve("3", "Squash", "Squash before merging.")
    del snapshots.items["2"]


def test_writes_a_marked_file_for_each_item_and_an_index(knowledge, folder):
    assert knowledge("pull").code == 0
    assert len(list(folder.glob("*.md"))) == 3
    assert all(DELIVERED.encode() in data for data in files(folder).values())
    assert pnpm_file(folder).read_text().endswith("not npm.\n\n[Evidence](https://example.com/items/1)\n")
    assert f"[Use pnpm]({pnpm_file(folder).name})" in (folder / "INDEX.md").read_text()


def test_the_same_items_in_any_order_give_the_same_bytes(knowledge, snapshots, folder, tmp_path):
    knowledge("pull")
    snapshots.items = dict(reversed(snapshots.items.items()))
    knowledge("pull", "--dir", tmp_path / "other")
    assert files(folder) == files(tmp_path / "other")


def test_nothing_changed_means_one_request_and_no_write(knowledge, snapshots, folder):
    knowledge("pull")
    before = stamps(folder)
    assert "no changes" in knowledge("pull").out
    assert snapshots.statuses == [200, 304]
    assert stamps(folder) == before


def test_a_deleted_file_comes_back(knowledge, folder):
    knowledge("pull")
    before = files(folder)
    pnpm_file(folder).unlink()
    knowledge("pull")
    assert files(folder) == before


@pytest.mark.parametrize(
    "saved", [lambda data: data, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")]
)
def test_changes_arrive_and_withdrawn_items_go(knowledge, snapshots, folder, tmp_path, saved):
    knowledge("pull")
    for path in folder.iterdir():
        path.write_bytes(saved(path.read_bytes()))
    change_everything(snapshots)
    assert knowledge("pull").err == ""
    knowledge("pull", "--dir", tmp_path / "fresh")
    assert files(folder) == files(tmp_path / "fresh")


def test_an_edited_file_stays_and_is_named_every_time(knowledge, snapshots, folder):
    knowledge("pull")
    path = pnpm_file(folder)
    path.write_text("my pnpm notes")
    for change in (dict, lambda: change_everything(snapshots), dict, snapshots.items.clear, dict):
        change()
        assert f"{path.name} was edited here" in knowledge("pull").err
        assert path.read_text() == "my pnpm notes"
    assert knowledge("find", "pnpm", "--format", "paths").out == ""


def test_foreign_files_and_links_stay(knowledge, snapshots, folder, tmp_path):
    folder.mkdir(parents=True)
    for name in ("INDEX.md", "notes.md"):
        (folder / name).write_text("mine")
    assert "INDEX.md was not written by a pull" in knowledge("pull").err
    link = pnpm_file(folder)
    link.symlink_to(link.rename(tmp_path / "elsewhere.md"))
    change_everything(snapshots)
    assert link.name in knowledge("pull").err
    assert link.is_symlink()
    assert "not npm" in link.read_text()
    assert (folder / "INDEX.md").read_text() == (folder / "notes.md").read_text() == "mine"


def test_after_a_lost_manifest_a_withdrawn_file_is_named(knowledge, snapshots, folder):
    knowledge("pull")
    (folder / ".manifest.json").unlink()
    del snapshots.items["1"]
    assert f"{pnpm_file(folder).name} is named like a pulled file" in knowledge("pull").err


def test_check_tells_whether_a_pull_is_due_and_writes_nothing(knowledge, snapshots, folder):
    assert knowledge("pull", "--check").code == 1
    assert not folder.exists()
    knowledge("pull")
    assert knowledge("pull", "--check").code == 0
    before = stamps(folder)
    change_everything(snapshots)
    result = knowledge("pull", "--check")
    assert result.code == 1
    assert "Withdrawn: .gleanwell/knowledge/keep-the-hooks-on" in result.out
    assert stamps(folder) == before


@pytest.mark.parametrize("step", range(5))
def test_ctrl_c_at_any_step_leaves_the_old_snapshot(knowledge, snapshots, folder, monkeypatch, step):
    knowledge("pull")
    before = files(folder)
    change_everything(snapshots)
    replace, steps = Path.replace, iter(range(100))

    def interrupted(path, target):
        if next(steps) == step:
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    assert knowledge("pull").code != 0
    assert files(folder) == before


def test_after_a_kill_find_sees_the_old_snapshot_and_the_next_pull_finishes(
    knowledge, snapshots, folder, tmp_path
):
    knowledge("pull")
    change_everything(snapshots)
    dies_before_the_commit = (
        "import os, sys; from gleanwell.cli import main\n"
        "sys.addaudithook(lambda event, to: event == 'os.rename' and 'manifest' in str(to) and os._exit(9))\n"
        "main()"
    )
    assert subprocess.run([sys.executable, "-c", dies_before_the_commit, "knowledge", "pull"]).returncode == 9
    assert "Never commit" in knowledge("find", "hooks").out
    assert knowledge("pull").err == ""
    knowledge("pull", "--dir", tmp_path / "fresh")
    assert files(folder) == files(tmp_path / "fresh")


def test_a_subfolder_of_a_worktree_pulls_to_the_worktrees_top(knowledge, folder, monkeypatch):
    worktree = Path.cwd() / "worktree"
    (worktree / "src").mkdir(parents=True)
    (worktree / ".git").write_text("gitdir: ../.git/worktrees/worktree\n")
    monkeypatch.chdir(worktree / "src")
    knowledge("pull")
    assert not folder.exists()
    found = Path(knowledge("find", "pnpm", "--format", "paths").out.strip())
    assert found.samefile(pnpm_file(worktree / ".gleanwell" / "knowledge"))


def test_another_project_is_refused(knowledge, snapshots, folder):
    knowledge("pull")
    before = files(folder)
    snapshots.project = "billing"
    assert "holds the knowledge of web, not billing" in knowledge("pull").err
    assert files(folder) == before


def test_an_unreadable_snapshot_changes_nothing(knowledge, snapshots, folder):
    knowledge("pull")
    before = files(folder)
    snapshots.items["1"]["content"] = None
    assert "cannot read" in knowledge("pull").err
    assert files(folder) == before


def test_a_manifest_cannot_point_outside_the_folder(knowledge, folder):
    knowledge("pull")
    name = pnpm_file(folder).name
    outside = Path(shutil.copy(folder / name, folder.parent))
    manifest = folder / ".manifest.json"
    manifest.write_text(manifest.read_text().replace(name, f"../{name}"))
    assert "is damaged" in knowledge("pull").err
    assert outside.exists()


@pytest.mark.parametrize(
    "title",
    [
        "../../up",
        "CON",
        "a\n---\ntier: commons",
        '!!python/x "y" #',
        "\x1b[2J\x85\u2028\x9b\ufffe",
        "𠀀" * 300,
        "",
        "no",
    ],
)
def test_any_text_stays_text(knowledge, snapshots, folder, title):
    content = "---\n# Heading\n  \x1b]0;x\x07 indented\n\n[Evidence](elsewhere)\n---\nzebra"
    snapshots.items.clear()
    snapshots.approve("1", title, content, [title])
    assert knowledge("pull").code == 0
    (path,) = set(folder.glob("*.md")) - {folder / "INDEX.md"}
    front_matter = yaml.safe_load(path.read_text().split("---")[1])
    assert (front_matter["title"], front_matter["tags"], front_matter["tier"]) == (title, [title], "team")
    assert content in path.read_text()
    assert json.loads(knowledge("find", "zebra", "--format", "json").out)[0]["content"] == content
    assert "\x1b" not in knowledge("find", "zebra").out + (folder / "INDEX.md").read_text()
