from django.db import migrations, models


def add_to_messages(name, column, field):
    """On SQLite, AddField would copy the table, and then give the ids of deleted messages out again."""
    return migrations.RunSQL(
        f"ALTER TABLE traces_message ADD COLUMN {name} {column} NOT NULL",
        f"ALTER TABLE traces_message DROP COLUMN {name}",
        state_operations=[migrations.AddField("message", name, field)],
    )


class Migration(migrations.Migration):
    dependencies = [
        ("traces", "0007_copied_messages"),
    ]

    operations = [
        add_to_messages(
            "mark", "varchar(21) DEFAULT ''", models.CharField(blank=True, db_default="", max_length=21)
        ),
        add_to_messages("reader_version", "smallint DEFAULT 0", models.SmallIntegerField(db_default=0)),
        migrations.AddIndex(
            "message",
            models.Index(condition=models.Q(position__lt=16), fields=["key"], name="opening_messages"),
        ),
        migrations.AddField("conversation", "corrected", models.BooleanField(db_default=False)),
        migrations.AddIndex(
            "conversation",
            models.Index(condition=models.Q(corrected=True), fields=["id"], name="corrected_conversations"),
        ),
        migrations.AddField("conversation", "webhook", models.CharField(max_length=100, null=True)),
        migrations.AddField("tombstone", "webhook", models.CharField(max_length=100, null=True)),
        migrations.RemoveConstraint("conversation", "one_unowned"),
        migrations.AddConstraint(
            "conversation",
            models.UniqueConstraint(
                condition=models.Q(owner=None),
                fields=("project", "external_id", "webhook"),
                name="one_per_webhook",
            ),
        ),
    ]
