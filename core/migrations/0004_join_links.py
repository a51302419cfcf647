import uuid
from datetime import timedelta

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


def mark_invited_names(apps, schema_editor):
    """Those of accounts that were made as they were added to a project, unless a sign-on provider verified the name."""
    users = apps.get_model("core", "User").objects.filter(is_superuser=False)
    users = users.exclude(username__contains="@", password__startswith="!", sign_ons__isnull=False)
    for event in apps.get_model("core", "AuditEvent").objects.filter(action="added member"):
        made_then = users.filter(date_joined__gt=event.created_at - timedelta(minutes=1))
        made_then.filter(username=event.subject.partition(" ")[0]).update(named_by_invitation=True)


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0003_endpoint_failures"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="named_by_invitation",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="JoinLink",
            fields=[
                (
                    "id",
                    models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("ingest", "Ingest"),
                            ("reader", "Reader"),
                            ("contributor", "Contributor"),
                            ("reviewer", "Reviewer"),
                            ("admin", "Admin"),
                        ],
                        max_length=20,
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.project"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.RunPython(mark_invited_names, migrations.RunPython.noop),
    ]
