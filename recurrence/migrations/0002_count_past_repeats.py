from django.db import migrations
from django.utils import timezone


def mark_approved_items(apps, schema_editor):
    quoted = apps.get_model("knowledge", "Item").objects.filter(review="approved", evidence_count__gt=0)
    quoted.update(recount_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("recurrence", "0001_initial"), ("knowledge", "0003_recount")]
    operations = [migrations.RunPython(mark_approved_items, migrations.RunPython.noop)]
