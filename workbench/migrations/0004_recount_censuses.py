from django.db import migrations


def forget_censuses(apps, schema_editor):
    """They lack the new figures, and the scheduler takes them again."""
    apps.get_model("workbench", "Census").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [("workbench", "0003_retention")]
    operations = [migrations.RunPython(forget_censuses, migrations.RunPython.noop)]
