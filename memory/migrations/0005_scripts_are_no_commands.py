from django.db import migrations


def forget_scripts(apps, schema_editor):
    """Codex's JavaScript was recorded as a shell command. A run that went to review stays."""
    scripts = apps.get_model("memory", "Command").objects.filter(
        command__contains="tools.", call__text__startswith="exec\n", call__conversation__source="codex"
    )
    scripts.filter(attachments=None, skill=None).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0004_why_not_compared"),
    ]

    operations = [migrations.RunPython(forget_scripts, migrations.RunPython.noop)]
