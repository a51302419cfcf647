from django.db import migrations, models


def forget_crashes(apps, schema_editor):
    """A job that crashed on a fault which this release mends should not start out set aside."""
    apps.get_model("core", "Job").objects.update(crashes=0)


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0004_join_links"),
    ]

    operations = [
        migrations.CreateModel(
            name="Clock",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("trusted_at", models.DateTimeField()),
                ("read_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="job",
            name="failure",
            field=models.CharField(blank=True, db_default="", max_length=100),
        ),
        migrations.RunPython(forget_crashes, migrations.RunPython.noop),
    ]
