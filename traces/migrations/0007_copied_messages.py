from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("traces", "0006_unknown_records"),
    ]

    operations = [
        # On SQLite, AddField would copy the table, and then give the ids of deleted messages out again.
        migrations.RunSQL(
            "ALTER TABLE traces_message ADD COLUMN copied_from varchar(500) DEFAULT '' NOT NULL",
            "ALTER TABLE traces_message DROP COLUMN copied_from",
            state_operations=[
                migrations.AddField(
                    "message", "copied_from", models.CharField(blank=True, db_default="", max_length=500)
                )
            ],
        ),
    ]
