from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0006_room_for_thinking"),
    ]

    operations = [
        migrations.AddField(
            model_name="endpointhealth",
            name="made_up_count",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
