"""Gives stored quotes what it takes to split them off, as far as the run logs and the links between items tell."""

from django.db import migrations


def copy_findings(apps, schema_editor):
    quotes = apps.get_model("knowledge", "Evidence").objects
    runs = apps.get_model("extraction", "Run").objects.filter(
        dry_run=None, status__in=["produced", "partial"]
    )
    for run in runs.order_by("created_at").iterator(500):
        for found in run.log.get("found", ()):
            said = quotes.filter(item=found.get("item_id"), conversation=run.conversation_id)
            for evidence in said.filter(quote=found.get("quote", "")):
                evidence.found_by.add(run.version_id)
                if evidence.confidence is None:
                    evidence.confidence = found.get("confidence")
                    if found.get("filed") == "joined":
                        evidence.lesson_title, evidence.lesson_content = (
                            found["title"][:200],
                            found["content"][:16_000],
                        )
                    evidence.save(update_fields=["confidence", "lesson_title", "lesson_content"])


def mark_copies(apps, schema_editor):
    """In the order of merging, so that a copy of a copy names the item that the quote began on."""
    quotes = apps.get_model("knowledge", "Evidence").objects
    for link in apps.get_model("knowledge", "Relation").objects.filter(kind="duplicates").order_by("id"):
        # The merged item's very words, said again after the merge.
        said_since = quotes.filter(item=link.target_id, lesson_content=link.source.claim.content)
        said_since.exclude(lesson_content="").update(merged_from=link.source_id)
        for original in quotes.filter(item=link.source_id):
            saying = {name: getattr(original, name) for name in ("conversation_id", "quote", "said_at")}
            # An older quote with the same words is the target's own.
            copies = quotes.filter(item=link.target_id, id__gt=original.id, confidence=None, **saying)
            copies.update(
                merged_from=original.merged_from_id or link.source_id,
                lesson_title=original.lesson_title,
                lesson_content=original.lesson_content,
            )


class Migration(migrations.Migration):
    dependencies = [
        ("extraction", "0005_moved_backfills_and_unsaved_fields"),
        ("knowledge", "0012_splits_and_withheld_quotes"),
    ]
    operations = [
        migrations.RunPython(copy_findings, migrations.RunPython.noop),
        migrations.RunPython(mark_copies, migrations.RunPython.noop),
    ]
