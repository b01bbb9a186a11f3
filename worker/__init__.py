"""The Celery worker: claim a job, train, validate, commit."""
