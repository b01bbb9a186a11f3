"""The layout of the store. A change to it needs a new FORMAT and a migration.

Every key starts with `halfspace:`. A stamp is Redis's clock in microseconds, made unique.

format                 the version of this layout
clock                  the last stamp
dataset:ID, model:ID   hash: `stamp`, `document` (JSON), `parts` (JSON: name -> bytes),
                       and `files` (JSON: `place`, `checksums`) if the parts are in an object store
chunks:ID              hash: `PART:N` -> the Nth chunk of that part, if they are not
loose                  see `store.files`
samples:DATASET        set of the models that keep some of its rows, as their part `sample`
traffic:MODEL:HOUR     hash: process -> counts of predictions; see `store.traffic`
served                 sorted set of models by the last hour that has such counts
unerased               see `store.log`
job:ID                 hash: see `store.jobs`
index:KIND             sorted set of ids by stamp, for dataset, job, model and name
users:DATASET          set of the unfinished jobs that read it
queued                 sorted set of job ids by stamp
leases                 sorted set of running job ids by the time their lease ends
outcomes               hash: status -> the number of jobs that ended so
name:NAME              hash: `model`, `stamp` (of the move), `turn` (of whoever asked for it)
earlier:NAME           list of `STAMP MODEL`, newest first
version, settling,     see `store.names`
  readers
once:KIND:DIGEST       hash: `fingerprint`, `id` of an idempotent request
workers, retired:ID    see `store.workers`
wakeups                Celery's list of messages
"""

FORMAT = 2
PREFIX = "halfspace:"


def key(*parts: str) -> str:
    return PREFIX + ":".join(parts)


ENDED_CHANNEL = key("ended")
