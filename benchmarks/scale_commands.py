"""Every command, as a process, on the small and the large project: python -m benchmarks.scale_commands FOLDER

Most change something, so each runs once, in this order. A $name is an object of tests/stage.py.
"""

import json
import re
import shlex
import subprocess
import time
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from string import Template

import typer

from benchmarks.seeding import PROJECT, arguments, copies, notes_of
from benchmarks.timing import Comparison, Lap
from gleanwell.cli.app import app
from tests.fake_model import FakeModel
from tests.real_server import Server
from tests.scripted import Extractor

# The owner of the stage's objects runs those that begin with `>`, and an admin the others.
COMMANDS = """
link; token create --project acme --user newcomer --role reader; alive worker; doctor; connections; mcp
login $url --token $admin_token; logout $url; traces import chat.json; goals list
goals eval --goal "$goal_name" --limit 5
manage backfill --project acme --goal "$goal_name" --since $month_ago --dry-run
knowledge repeats; knowledge timeline $repeated; knowledge calibration; knowledge import AGENTS.md --yes
> knowledge push --dry-run --from elsewhere; provenance $item; commands; commands pnpm
maintenance list; maintenance list stale; maintenance reconfirm $item; maintenance write --title Lint --content Lint.
> maintenance revise $local --title New; > maintenance share $gap; > maintenance dismiss $gap; > maintenance forget
packs list; packs tags; packs preview --query pnpm; packs create mine --description Mine. --query pnpm
packs show $pack; packs render $pack; packs diff $pack; packs refresh $pack; packs pin $pack; packs unpin $pack
packs install $pack; packs provenance $pack --verify; packs delete $pack; packs test $tried --dry-run
briefs list; briefs add briefs.json; briefs draft $tried --dry-run; briefs cancel; > briefs share $brief
trials list; trials show $trial; trials cancel $outside; > briefs archive $brief
datasets list; datasets create --tag tooling --dry-run; datasets export $dataset --out set; datasets cancel $dataset
tags list; tags describe tooling Tools.; tags rename tooling tools; tags merge tools area1; tags prune
resources add AGENTS.md; resources list; resources show AGENTS.md; resources limit AGENTS.md 3
resources refresh --check; resources forget AGENTS.md
skills list; skills install $skill; skills propose release; maintenance archive $other
knowledge pull; knowledge pull --check; knowledge find pnpm; knowledge find lock; maintenance archive $item
knowledge pull; knowledge pull --into AGENTS.md; knowledge verify; knowledge export export.json
backup backup.gleanwell; restore backup.gleanwell --check
"""
# These say by their exit status what they found.
VERDICTS = ("resources refresh", "trials show", "knowledge pull --check", "doctor")
FILES = {
    "chat.json": json.dumps({"messages": [{"role": "user", "content": "Hello."}]}),
    "briefs.json": json.dumps([{"prompt": "Add a library.", "checks": [{"contains": "pnpm"}]}]),
    "AGENTS.md": "- Always lint before pushing.\n",
    "release/SKILL.md": "---\nname: release\ndescription: How to release.\n---\nTag it, then push the tag.\n",
}


class Checkout:
    def __init__(self, server: Server) -> None:
        self.server, self.root = server, server.folder / "checkout"
        subprocess.run(["git", "init", "-q", self.root], check=True)
        for name, text in FILES.items():
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_text(text)
        self.admin, self.owner = (
            server.token(PROJECT, "administrator"),
            server.token(PROJECT, "owner", "contributor"),
        )
        self.names = notes_of(server)["names"] | {"url": server.url, "admin_token": self.admin}
        self.names["month_ago"] = str(date.today() - timedelta(days=30))
        with server.api(self.admin) as api:
            self.names["goal_name"] = api.get(f"goals/{self.names['goal']}").json()["name"]
            # This waits for the search index to be filled.
            api.get("search", params={"q": "pnpm"}).raise_for_status()

    def run(self, line: str) -> Lap:
        words = shlex.split(Template(line.removeprefix("> ")).substitute(self.names))
        token = self.owner if line.startswith(">") else self.admin
        started = time.perf_counter()
        done = self.server.run(*words, cwd=self.root, GLEANWELL_URL=self.server.url, GLEANWELL_TOKEN=token)
        seconds = time.perf_counter() - started
        has_failed = "Error" in done.stderr or (done.returncode and not line.startswith(VERDICTS))
        return Lap(seconds, f"status {done.returncode}, {done.stderr[-200:]!r}" if has_failed else "")


def every_command(group=None, words: str = "") -> Iterator[str]:
    for name, command in (group or typer.main.get_command(app)).commands.items():
        yield from (
            every_command(command, f"{words}{name} ") if hasattr(command, "commands") else [words + name]
        )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--skip", default="^$", help="a regular expression for the commands to leave out")
    options, comparison = parser.parse_args(), Comparison(rounds=0)
    lines = [line for line in re.split("; |\n", COMMANDS.strip()) if not re.search(options.skip, line)]
    with FakeModel(Extractor()) as model, copies(options, model) as servers:
        checkouts = [Checkout(server.start()) for server in servers]
        for line in lines:
            comparison.time(line, *(partial(checkout.run, line) for checkout in checkouts))
    comparison.summarise()
    left = [
        name
        for name in every_command()
        if not any(f"{one} ".removeprefix("> ").startswith(f"{name} ") for one in lines)
    ]
    print(f"Not run: {', '.join(left)}")


if __name__ == "__main__":
    main()
