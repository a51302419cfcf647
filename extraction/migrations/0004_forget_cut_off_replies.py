from django.db import migrations


def forget(apps, schema_editor):
    """A comparison that was cut off would be recalled in place of a real answer."""
    apps.get_model("extraction", "PaidReply").objects.using(schema_editor.connection.alias).filter(
        cut_off=True
    ).delete()


class Migration(migrations.Migration):
    dependencies = [("extraction", "0003_lists_by_owner")]

    operations = [
        migrations.RunPython(forget, migrations.RunPython.noop),
        migrations.RemoveField("paidreply", "cut_off"),
    ]
