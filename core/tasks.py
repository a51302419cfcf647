from celery import shared_task

from core import jobs


@shared_task(name="gleanwell.work")  # type: ignore[untyped-decorator]
def work(job_id: int) -> None:
    """Sent when that job falls due. More urgent jobs that have come since are taken first."""
    jobs.start_heartbeat()
    jobs.work()
