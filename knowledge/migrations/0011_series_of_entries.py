from django.db import migrations, models


def start_series(apps, schema_editor):
    apps.get_model("knowledge", "Publication").objects.update(series=models.F("id"))
    # PostgreSQL alters no table that has deferred checks waiting.
    schema_editor.connection.check_constraints(["knowledge_publication"])


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0010_fingerprints_keep_code"),
    ]

    operations = [
        migrations.AddField("publication", "series", models.UUIDField(null=True)),
        migrations.RunPython(start_series, migrations.RunPython.noop),
        migrations.AlterField("publication", "series", models.UUIDField()),
    ]
