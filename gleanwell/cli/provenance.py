"""`gleanwell provenance` and `gleanwell packs provenance`."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import typer

from core.errors import Invalid
from gleanwell.cli.client import ProjectOption, connect
from gleanwell.cli.output import JsonOption, count, say, say_json, warn

app = typer.Typer()
for_packs = typer.Typer()

LONGEST_LABEL = 100
_REFERENCE = re.compile(r"[A-Za-z0-9-]{32,64}")


@app.command("provenance")
def follow(
    start: Annotated[
        str,
        typer.Argument(
            metavar="FILE_OR_ID",
            help="A pulled file, a SKILL.md, or the id or CID of an item, claim, pack, rendering, trial or score.",
        ),
    ],
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Follow something back to who approved it and who said it. Exit 1 if a hash or signature fails."""
    from gleanwell.checkout.origins import origin_of

    origin = None if _REFERENCE.fullmatch(start) else origin_of(Path(start).expanduser())
    client = connect(project)
    chain = client.get(f"provenance/{origin.reference if origin else start}")
    if origin:
        root = next(hop for hop in chain["hops"] if hop["id"] == chain["root_id"])
        # The server withholds a wording that the caller may no longer read.
        state = "unchecked" if not root["text"] else "sound" if origin.says(root["text"]) else "broken"
        faults = ["It differs from what was signed."] if state == "broken" else []
        file = dict.fromkeys(("detail", "path", "address", "text"), "") | {
            "id": f"file:{start}",
            "kind": "file",
        }
        chain["hops"].insert(0, file | {"label": start, "closed": False, "state": state, "faults": faults})
        chain["edges"].insert(0, {"source": file["id"], "target": root["id"], "label": "holds"})
        chain["broken"] += [file["id"]] if faults else []
    if as_json:
        say_json(chain)
    else:
        _draw(chain)
        say(
            f"\n{client.target.url}/p/{client.get('me')['project']}/provenance/{chain['root_id'].partition(':')[2]}"
        )
    _conclude(chain)


@for_packs.command("provenance")
def export(
    pack_id: Annotated[UUID, typer.Argument(metavar="PACK_ID", help="From `gleanwell packs list`.")],
    depth: Annotated[int, typer.Option(min=0, max=10, help="How many predecessors to follow.")] = 2,
    verify: Annotated[bool, typer.Option("--verify", help="Only verify, and print no graph.")] = False,
    project: ProjectOption = None,
) -> None:
    """Print a pack's moltnet.provenance-graph/v1, and verify its chain. Exit 1 if a hash or signature fails."""
    client = connect(project)
    if not verify:
        say_json(client.get(f"packs/{pack_id}/provenance", depth=depth))
    chain = client.get(f"provenance/{pack_id}")
    if chain["root_id"] != f"pack:{pack_id}":
        raise Invalid("That is not a pack's id. Use `gleanwell provenance` for it.")
    _conclude(chain)


def _draw(chain: Any) -> None:
    hops, under = {hop["id"]: hop for hop in chain["hops"]}, defaultdict(list)
    for edge in chain["edges"]:
        under[edge["source"]].append(edge)
    drawn = set()

    def draw(hop: Any, depth: int, link: str) -> None:
        label = " ".join(hop["label"].split())
        label = label if len(label) <= LONGEST_LABEL else f"{label[:LONGEST_LABEL]}…"
        marks = ", ".join([hop["state"], *(["closed"] if hop["closed"] else [])])
        say(f"{'  ' * depth}{link}{hop['kind']}: {label} [{marks}]")
        if hop["id"] not in drawn:
            drawn.add(hop["id"])
            for edge in under[hop["id"]]:
                draw(hops[edge["target"]], depth + 1, f"{edge['label']} → ")

    targets = {edge["target"] for edge in chain["edges"]}
    for hop in hops.values():
        if hop["id"] not in targets:
            draw(hop, 0, "")


def _conclude(chain: Any) -> None:
    broken = [hop for hop in chain["hops"] if hop["faults"]]
    for hop in broken:
        warn(f"Fails: {hop['id']}: {' '.join(hop['faults'])}")
    sound = sum(hop["state"] == "sound" for hop in chain["hops"])
    warn(f"{count(len(chain['hops']), 'hop')}: {sound:,} verified, {len(broken):,} broken.")
    if broken:
        raise typer.Exit(1)
