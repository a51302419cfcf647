"""What is kept between a form and the page after it. Only the browser that sent the form can decrypt a row."""

from django.db import models


class Submission(models.Model):
    """A form that is being handled, or has succeeded."""

    digest = models.CharField(primary_key=True, max_length=64)
    browser_digest = models.CharField(max_length=64, db_index=True)
    started_at = models.DateTimeField()
    # Both are empty until the form has succeeded.
    encrypted_reply = models.BinaryField(null=True)
    finished_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField()


class Handout(models.Model):
    """What the page after a form shows once, such as a new token."""

    digest = models.CharField(primary_key=True, max_length=64)
    encrypted_values = models.BinaryField()
    expires_at = models.DateTimeField()
