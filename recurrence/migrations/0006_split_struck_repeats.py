"""Lists the repeats that were struck out, for a sweep to split. Filing their lessons takes the signing keys."""

from django.db import migrations


def list_struck_repeats(apps, schema_editor):
    split = apps.get_model("knowledge", "Split")
    struck = apps.get_model("recurrence", "Repeat").objects.filter(outcome="mistaken")
    split.objects.bulk_create(
        split(item_id=repeat.item_id, quote_id=repeat.evidence_id, repeat_id=repeat.id) for repeat in struck
    )
    struck.delete()


class Migration(migrations.Migration):
    dependencies = [
        ("recurrence", "0005_no_struck_repeats"),
        ("extraction", "0006_wordings_of_merged_quotes"),
    ]
    operations = [migrations.RunPython(list_struck_repeats, migrations.RunPython.noop)]
