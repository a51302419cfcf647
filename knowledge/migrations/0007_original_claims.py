import django.db.models.deletion
from django.db import migrations, models
from django.db.models import Count, F


def find_originals(apps, schema_editor):
    Claim = apps.get_model("knowledge", "Claim")
    Claim.objects.update(original=F("id"))
    edited = Claim.objects.values("item").annotate(count=Count("id")).filter(count__gt=1)
    for item_id in list(edited.values_list("item", flat=True)):
        claims = {claim.id: claim for claim in Claim.objects.filter(item=item_id)}
        for claim in claims.values():
            original = claim
            while (earlier := claims.get(original.body.get("supersedes"))) and words(earlier) == words(claim):
                original = earlier
            if original is not claim:
                Claim.objects.filter(id=claim.id).update(original=original.id)


def words(claim):
    refs = [ref["uri"] for ref in claim.body.get("refs", ()) if not ref["uri"].startswith("gleanwell:")]
    return claim.title, claim.content, refs


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0006_misattributed_quotes")]

    operations = [
        migrations.AddField(
            model_name="claim",
            name="original",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                default="",
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="knowledge.claim",
            ),
            preserve_default=False,
        ),
        migrations.RunPython(find_originals, migrations.RunPython.noop),
    ]
