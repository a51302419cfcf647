from django.db import models

from core.models.projects import User


class SignOn(models.Model):
    """Who a user is at an OpenID Connect provider. django-allauth's own table exists only while it is loaded."""

    user = models.ForeignKey(User, models.CASCADE, related_name="sign_ons")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_subject"),
            models.UniqueConstraint(fields=["issuer", "user"], name="one_subject_per_user"),
        ]


class Attempts(models.Model):
    """The table of the database cache in which rate limits count. Django fixes its columns."""

    cache_key = models.CharField(primary_key=True, max_length=255)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)
