import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0007_original_claims"),
    ]

    operations = [
        migrations.AddField(
            model_name="gap",
            name="likely_answer",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="knowledge.item"
            ),
        ),
    ]
