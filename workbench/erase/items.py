"""Erases text from an item, which keeps its tier, its verdicts and its trust.

A claim cannot change, so the project signs a new one in its place, and the old one stays as a tombstone.
"""

import uuid
from typing import Any

from django.db.models import ForeignKey, Prefetch

from core.identities import COMMONS, project_itself
from core.marks import BLACK
from core.redaction.erased import black_out, black_out_cut, found_in
from knowledge.actions.claims import add_references, retire_claim, sign_claim
from knowledge.actions.items import save_item
from knowledge.models import Claim, Embedding, Endorsement, Evidence, Item, Publication, PurgedQuote, Serving
from knowledge.statements import quotes_in
from knowledge.wording import Wording
from packs.cids import pack_cid, rendering_cid
from packs.models import Entry, Pack
from packs.queries import markdown_of
from review.actions.publishing import announce, publish
from review.models import Promotion, Verdict
from review.queue.placing import place_pending
from review.trail.recording import Act, record

# Whatever else points at a claim follows it to its replacement.
_HANDLED_APART = Embedding, Entry, Item, Publication


def erase_from_item(item_id: Any, quotes: dict[int, str] | None = None) -> None:
    """`quotes` are, by id, new texts for quotes of which only a part was erased. The caller holds the lock."""
    item = Item.objects.get(id=item_id)
    _erase_from_quotes(item, quotes or {})
    claims = [claim for claim in item.claims.order_by("created_at") if _erased(claim) != claim.wording]
    for claim in claims:
        if publication := Publication.objects.filter(claim=claim).first():
            _publish_again(publication, item)
        else:
            _replace(item, claim)
        Claim.objects.filter(id=claim.id).update(title="", content="", tags=[], fingerprint="", body={})
        Embedding.objects.filter(claim=claim).delete()
    if claims:
        # This takes the new wording to every search index and to the next pull.
        save_item(item)
        place_pending([item])
        record(None, Act.ERASED, item)


def _erase_from_quotes(item: Item, quotes: dict[int, str]) -> None:
    """The old salt goes, so that no guess can be tested against the old digest."""
    for evidence in item.evidence.all():
        if (quote := black_out(quotes.get(evidence.id, evidence.quote))) != evidence.quote:
            PurgedQuote.objects.create(item=item, digest=evidence.digest, successor=evidence)
            Evidence.objects.filter(id=evidence.id).update(quote=quote, salt=uuid.uuid4())


def _erased(claim: Claim) -> Wording:
    wording = claim.wording
    title, content = black_out_cut(wording.title, found_in([wording.content])), black_out(wording.content)
    # The signed statement is the two together, and the text may run from one into the other.
    whole = black_out(f"{title}\n\n{content}")
    if whole.count(BLACK) > title.count(BLACK) + content.count(BLACK):
        title, content = whole[: len(title)], whole[len(title) + 2 :]
    tags, refs = tuple(map(black_out, wording.tags)), tuple(map(black_out, wording.refs))
    if (title, content, tags, refs) == (wording.title, wording.content, wording.tags, wording.refs):
        return wording
    return Wording(title, content, tuple(sorted(set(tags))), tuple(dict.fromkeys(refs)))


def _replace(item: Item, old: Claim) -> None:
    """The new claim takes the old one's place in the item's history, so it follows the same wording."""
    digests = {digest: evidence.digest for evidence in item.evidence.all() for digest in evidence.digests}
    new = sign_claim(
        item,
        _erased(old),
        project_itself(item.project_id),
        quotes=[digests.get(digest, digest) for digest in quotes_in(old.body)],
        supersedes=old.body["supersedes"],
    )
    # Its author still answers for it, and so still may not approve it.
    new.author_id, new.created_at = old.author_id, old.created_at
    new.original_id = item.claims.values_list("original", flat=True).get(id=old.id)
    new.save(force_insert=True)
    for key in _keys_to_claims():
        rows = key.model._base_manager.filter(**{key.name: old})
        # These two have no index by claim.
        (rows.filter(item=item) if key.model in (Claim, Serving) else rows).update(**{key.name: new})
    if item.claim_id == old.id:
        item.claim = new
        item.references.all().delete()
        add_references(new)
    _follow_in_choices(old, new)
    _follow_in_packs(old, new)


def _keys_to_claims() -> list[ForeignKey]:
    pointing = (relation.remote_field for relation in Claim._meta.get_fields(include_hidden=True))
    keys = [key for key in pointing if isinstance(key, ForeignKey) and key.related_model is Claim]
    return [key for key in keys if key.model not in _HANDLED_APART]


def _follow_in_choices(old: Claim, new: Claim) -> None:
    """A reviewer's choice about a conflict names the rival by its claim."""
    pending = Promotion.objects.filter(project=old.item.project_id, status=Promotion.Status.PENDING)
    for verdict in Verdict.objects.filter(promotion__in=pending, choices__has_key=old.id):
        verdict.choices[new.id] = verdict.choices.pop(old.id)
        verdict.save(update_fields=["choices"])


def _follow_in_packs(old: Claim, new: Claim) -> None:
    """A pack that a trial cites must keep its CID, so it becomes outdated, as after any edit."""
    for pack in Pack.objects.filter(entries__claim=old, cited=False):
        pack.entries.filter(claim=old).update(claim=new)
        pack.cid = pack_cid(pack.entries.order_by("rank").values_list("claim", flat=True))
        pack.save(update_fields=["cid"])
        if latest := pack.renderings.order_by("created_at").last():
            pack.renderings.exclude(id=latest.id).delete()
            in_order = Prefetch("entries", Entry.objects.select_related("claim").order_by("rank"))
            latest.markdown = markdown_of(Pack.objects.prefetch_related(in_order).get(id=pack.id))
            latest.cid = rendering_cid(latest.markdown)
            latest.save()


def _publish_again(publication: Publication, item: Item) -> None:
    """Followers purge their copies of the old entry, and are offered the new one."""
    if not publication.retirement:
        publish(item, _erased(publication.claim))
        successor = item.publications.latest("change")
        Endorsement.objects.filter(publication=publication).update(
            publication=successor, claim=successor.claim
        )
        publication.retirement = retire_claim(publication.claim, COMMONS, "Withdrawn by its project.")
    announce(publication)
