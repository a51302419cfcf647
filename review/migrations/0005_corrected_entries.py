from django.db import migrations, models


def link_adoptions(apps, schema_editor):
    """Each item so far came from one entry, whose words are its first claim."""
    claims = apps.get_model("knowledge", "Claim").objects.filter(item=models.OuterRef("item"))
    first = models.Subquery(claims.order_by("created_at").values("id")[:1])
    apps.get_model("review", "Adoption").objects.update(series=models.F("entry"), wording=first)
    # PostgreSQL alters no table that has deferred checks waiting.
    schema_editor.connection.check_constraints(["review_adoption"])


def wording(**options):
    return models.ForeignKey("knowledge.claim", models.CASCADE, related_name="+", **options)


class Migration(migrations.Migration):
    dependencies = [
        ("review", "0004_fill_trail"),
    ]

    operations = [
        migrations.AlterModelOptions("adoption", {"ordering": ["-id"]}),
        migrations.AlterField(
            "adoption", "item", models.ForeignKey("knowledge.item", models.CASCADE, related_name="adoptions")
        ),
        migrations.AddField("adoption", "is_waiting", models.BooleanField(db_index=True, default=False)),
        migrations.AddField("adoption", "series", models.UUIDField(db_index=True, null=True)),
        migrations.AddField("adoption", "wording", wording(null=True)),
        migrations.RunPython(link_adoptions, migrations.RunPython.noop),
        migrations.AlterField("adoption", "series", models.UUIDField(db_index=True)),
        migrations.AlterField("adoption", "wording", wording()),
    ]
