from django.db import models


class Pulse(models.Model):
    """A running process's latest sign of life."""

    # Its kind, machine and process id.
    name = models.CharField(primary_key=True, max_length=300)
    kind = models.CharField(max_length=10)
    # Tells processes with different secret keys apart.
    key_mark = models.CharField(max_length=16)
    seen_at = models.DateTimeField()


class Clock(models.Model):
    """What the scheduler has seen of the machine's clock. There is at most one."""

    # The latest time that is known to have come.
    trusted_at = models.DateTimeField()
    # What the clock last said, right or wrong.
    read_at = models.DateTimeField()


class Total(models.Model):
    """One Prometheus series, summed over every process that has ever run."""

    # The sample's name and labels, as JSON.
    series = models.CharField(primary_key=True, max_length=500)
    value = models.FloatField(default=0)
