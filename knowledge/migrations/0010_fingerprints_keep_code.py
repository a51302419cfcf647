from django.db import migrations

from knowledge.wording import fingerprint_of

CLAIMS_AT_ONCE = 2000


def fingerprint_again(apps, schema_editor):
    """Letter case and punctuation in code were ignored, so `git branch -D` was known as `git branch -d`."""
    claims = apps.get_model("knowledge", "Claim").objects
    worded = claims.exclude(fingerprint="").only("content", "fingerprint").order_by("id")
    last = ""
    while batch := list(worded.filter(id__gt=last)[:CLAIMS_AT_ONCE]):
        for claim in batch:
            if (fingerprint := fingerprint_of(claim.content)) != claim.fingerprint:
                claims.filter(id=claim.id).update(fingerprint=fingerprint)
        last = batch[-1].id


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0009_purged_words"),
    ]

    operations = [migrations.RunPython(fingerprint_again, migrations.RunPython.noop)]
