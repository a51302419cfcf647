"""What comes with an item's words: links to other items, and the snapshots and commands behind it.

Callers hold the project's lock.
"""

from collections.abc import Mapping, Sequence

from core.access import Actor
from core.errors import Invalid
from core.identities import identity_of
from knowledge.actions.claims import add_claim, use_claim
from knowledge.actions.items import save_item
from knowledge.models import Item, Relation
from knowledge.queries import items_for_agent
from memory import uris
from memory.models import Attachment, Command, Snapshot
from memory.shapes import Proposal, Revision
from review.actions.editing import propose_instead
from review.models import Promotion
from traces.actions.rows import insert_objects


class Companions:
    """Looks up at once all that a batch names."""

    def __init__(self, actor: Actor, entries: Sequence[Proposal | Revision]) -> None:
        linked = {link.id for entry in entries for link in entry.links}
        self.items = set(items_for_agent(actor).filter(id__in=linked).values_list("id", flat=True))
        runs = actor.project.commands.filter(
            owner=actor.user, id__in={one for entry in entries for one in entry.commands}
        )
        self.commands = {command.id: command for command in runs.only("id")}
        snapshots = Snapshot.objects.filter(
            owner=actor.user,
            resource__project=actor.project,
            resource__uri__in={uris.plain(ref) for entry in entries for ref in entry.refs or ()},
        ).exclude(text="", refresh="", description="")
        self.snapshots = dict(snapshots.order_by("created_at").values_list("resource__uri", "id"))

    def check(self, entry: Proposal | Revision) -> None:
        if missing := [link.id for link in entry.links if link.id not in self.items]:
            raise Invalid(f"links: there is no item {missing[0]}. Take ids from a search.")
        if missing := [one for one in entry.commands if one not in self.commands]:
            raise Invalid(f"commands: {missing[0]} is not a command that you recorded.")

    def save(self, entries: Mapping[Item, Proposal]) -> None:
        """For new items."""
        insert_objects([link for item, entry in entries.items() for link in links_of(item, entry)])
        insert_objects([one for item, entry in entries.items() for one in self.attachments_of(item, entry)])
        proving = {one: item for item, entry in entries.items() for one in entry.commands}
        for command_id, item in proving.items():
            self.commands[command_id].skill = item
        Command.objects.bulk_update([self.commands[one] for one in proving], ["skill"])

    def attachments_of(self, item: Item, entry: Proposal | Revision) -> list[Attachment]:
        snapshots = {self.snapshots.get(uris.plain(ref)) for ref in entry.refs or ()} - {None}
        return [
            *(Attachment(item=item, snapshot_id=one) for one in snapshots),
            *(Attachment(item=item, command_id=one) for one in dict.fromkeys(entry.commands)),
        ]


def links_of(item: Item, entry: Proposal | Revision) -> list[Relation]:
    """Retiring an item takes a person, so a supersession is only proposed."""
    kinds = {Relation.Kind.SUPERSEDES.value: Relation.Kind.WOULD_SUPERSEDE.value}
    pairs = dict.fromkeys((kinds.get(link.kind, link.kind), link.id) for link in entry.links)
    return [Relation(source=item, target_id=target, kind=kind) for kind, target in pairs]


def attach(item: Item, attachments: Sequence[Attachment]) -> bool:
    """Whether any was new to the item."""
    present = set(item.attachments.values_list("snapshot", "command"))
    new = [one for one in attachments if (one.snapshot_id, one.command_id) not in present]
    return bool(Attachment.objects.bulk_create(new))


def show_again(actor: Actor, item: Item) -> None:
    """For a local item that gained something. Under a new claim, no verdict given before then covers that."""
    if pending := item.promotions.filter(status=Promotion.Status.PENDING).first():
        # The promotion's wording may be a reviewer's edit, which the item does not have yet.
        use_claim(item, add_claim(item, pending.claim.wording, identity_of(actor)))
        propose_instead(pending, item.claim)
        save_item(item)
