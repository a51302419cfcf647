import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0003_endpoint_failures"),
        ("traces", "0003_indexes_for_large_projects"),
    ]

    operations = [
        migrations.AlterField(
            model_name="refusal",
            name="project",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="core.project"
            ),
        ),
    ]
