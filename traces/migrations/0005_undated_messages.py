from django.db import migrations, models
from django.db.models import F, Q


def add_flag(name):
    """On SQLite, AddField would copy the table, and then give the ids of deleted messages out again."""
    return migrations.RunSQL(
        f"ALTER TABLE traces_message ADD COLUMN {name} boolean DEFAULT false NOT NULL",
        f"ALTER TABLE traces_message DROP COLUMN {name}",
        state_operations=[migrations.AddField("message", name, models.BooleanField(db_default=False))],
    )


def mark_undated(apps, schema_editor):
    """Those of a conversation's first and latest upload, which have that upload's time to the microsecond."""
    received = Q(written_at=F("conversation__created_at")) | Q(written_at=F("conversation__updated_at"))
    apps.get_model("traces", "Message").objects.filter(received).update(undated=True)


class Migration(migrations.Migration):
    dependencies = [
        ("traces", "0004_refusals_without_project"),
    ]

    operations = [
        add_flag("undated"),
        add_flag("backfill_only"),
        migrations.RunPython(mark_undated, migrations.RunPython.noop),
    ]
