"""From a task to a finished model: train, validate or compare, calibrate, describe."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from halfspace.model.sample import plot_sample
from halfspace.training.calibration import fit_temperature
from halfspace.training.candidates import Candidate, candidates
from halfspace.training.diagnostics import findings, importance
from halfspace.training.fitting import FitFailed, Trained, Trainer
from halfspace.training.promotion import Evidence
from halfspace.training.task import Task
from halfspace.training.validation import Trial, Validator
from store.claims import JobResult
from store.encoding import Document, pack, to_json
from worker.lease import Lease


@dataclass(frozen=True)
class _Outcome:
    trained: Trained
    description: "_Description"
    trials: list[Trial]
    """Every candidate's, simplest first; none without validation."""
    winner: Trial | None


@dataclass(frozen=True)
class _Description:
    """All that needs the final feature matrix, which can then be freed."""

    document: Document
    parts: dict[str, list[bytes]]
    training_temperature: float


def produce(task: Task, lease: Lease) -> tuple[JobResult, Evidence]:
    spec = task.spec
    validation = Validator(task, lease) if spec["validation"] else None
    rounds = validation.rounds if validation else 0
    entrants = candidates(task, rounds)
    fits = 1 + len(entrants) * rounds
    progress = (done / fits for done in range(1, fits + 1))
    comparing = validation is not None and not isinstance(spec["solver"], dict)
    if validation and comparing:
        outcome = _compare(task, lease, validation, entrants, progress)
    else:
        outcome = _train_one(task, lease, validation, entrants[0], progress)

    notes = [*task.notes, *outcome.trained.fit.notes]
    temperature, figures = outcome.description.training_temperature, None
    result: Document = {}
    if validation and outcome.winner:
        temperature = validation.temperature(outcome.winner)
        figures = validation.figures([trial for trial in outcome.trials if not trial.error])
        notes += validation.notes
    elif outcome.trials and (error := outcome.trials[0].error):
        notes.append(f"There are no validation figures, as a split failed: {error['detail']}")
    if validation and comparing:
        result["leaderboard"] = [
            _standing(validation, t) for t in _ranked(validation, outcome.trials)
        ]

    discriminant = outcome.trained.discriminant
    discriminant = replace(discriminant, temperature=discriminant.temperature * temperature)
    notes = list(dict.fromkeys(notes + findings(task, figures)))
    document = outcome.description.document | {"validation": figures, "notes": notes}
    parts = outcome.description.parts | {"discriminant": [pack(**discriminant.to_arrays())]}
    result |= {name: document[name] for name in ("training", "validation", "notes")}
    return JobResult(document, parts, result), Evidence(validation, outcome.winner, figures)


def _train_one(
    task: Task,
    lease: Lease,
    validation: Validator | None,
    candidate: Candidate,
    progress: Iterator[float],
) -> _Outcome:
    """The model comes first, so that its history is live at once and a failure is its own."""
    trainer, trained = _train(task, lease, candidate)
    description = _describe(task, trainer, trained)
    if validation is None:
        return _Outcome(trained, description, [], None)
    lease.update(phase="validating", fraction=next(progress))
    if validation.method == "dataset":
        trial = validation.of_final(candidate, trainer, trained)
    else:
        del trainer  # Its matrix and a split's must not be held together.
        (trial,) = validation.run([candidate], progress)
    return _Outcome(trained, description, [trial], None if trial.error else trial)


def _compare(
    task: Task,
    lease: Lease,
    validation: Validator,
    entrants: list[Candidate],
    progress: Iterator[float],
) -> _Outcome:
    lease.update(phase="comparing")
    trials = validation.run(entrants, progress)
    for trial in _ranked(validation, trials):
        if not trial.error:
            try:
                trainer, trained = _train(task, lease, trial.candidate)
                return _Outcome(trained, _describe(task, trainer, trained), trials, trial)
            except FitFailed as failure:
                trial.error = failure.document
    reasons = (f"{t.candidate.spec.name}: {t.error['detail']}" for t in trials if t.error)
    detail = " ".join(["Every candidate failed.", *dict.fromkeys(reasons)])
    raise FitFailed({"code": "all_candidates_failed", "detail": detail})


def _train(task: Task, lease: Lease, candidate: Candidate) -> tuple[Trainer, Trained]:
    lease.update(phase="encoding")
    trainer = Trainer(task, lease, candidate.degree)
    lease.update(phase="training")
    return trainer, trainer.final(candidate.spec)


def _ranked(validation: Validator, trials: list[Trial]) -> list[Trial]:
    return sorted(trials, key=lambda t: 1 if t.error else -round(validation.score(t), 12))


def _standing(validation: Validator, trial: Trial) -> Document:
    entry = {"solver": trial.candidate.spec.options(), "degree": trial.candidate.degree}
    if trial.error:
        return entry | {"status": "failed", "error": trial.error}
    return entry | {
        "status": "succeeded",
        "score": validation.score(trial),
        "accuracy": float((trial.predicted == validation.y).mean()),
        "stops": sorted(trial.stops),
        "seconds": trial.seconds,
    }


def _describe(task: Task, trainer: Trainer, trained: Trained) -> _Description:
    plan, encoder, fit = task.plan, trainer.encoder, trained.fit
    told = (
        "stop",
        "separable",
        "iterations",
        "updates",
        "errors",
        "criterion",
        "margin",
        "seconds",
    )
    options = trained.spec.options()
    document = {
        "job": task.job,
        "dataset": task.spec["dataset"],
        "classes": plan.classes,
        "positive": task.spec["positive"],
        **encoder.describe(),
        "importance": importance(trainer, trained.discriminant),
        "training": {
            "solver": trained.spec.name,
            **{name: getattr(fit, name) for name in told},
            "rows": len(trainer.examples.y),
            "options": options | ({"rate": fit.rate} if "rate" in options else {}),
            **trainer.certificate(fit.certificate),
        },
    }
    parts = {
        "encoder": [to_json(encoder.to_json())],
        "history": [to_json(trainer.history(fit.history))],
        "sample": [pack(**plot_sample(trainer, fit))],
    }
    temperature = 1.0
    if trained.needs_calibration:
        X, y = trainer.sample()
        temperature = fit_temperature(
            trained.discriminant.logits(trained.discriminant.scores(X)), y
        )
    return _Description(document, parts, temperature)
