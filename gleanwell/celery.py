from celery import Celery

from gleanwell.management import start_django

start_django()

app = Celery("gleanwell", include=["core.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
