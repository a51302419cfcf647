from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("traces", "0008_corrections_and_webhooks"),
    ]

    operations = [
        migrations.AddField(
            "conversation", "channel", models.CharField(blank=True, db_default="", max_length=10)
        ),
        migrations.AddField(
            "conversation", "sender", models.CharField(blank=True, db_default="", max_length=100)
        ),
    ]
