"""Train a model: fit, validate or compare, calibrate, and report."""

from collections.abc import Callable
from dataclasses import replace

from halfspace.errors import HalfspaceError
from halfspace.limits import Limits
from halfspace.model.model import Model
from halfspace.model.report import Failure, Report
from halfspace.model.sample import draw_sample
from halfspace.tables.table import Table
from halfspace.training.calibration import fit_temperature
from halfspace.training.candidates import Candidate, candidates
from halfspace.training.diagnostics import diagnose, importance
from halfspace.training.fitting import FitFailed, Trained, Trainer
from halfspace.training.progress import Progress, Reporter
from halfspace.training.spec import TrainingSpec
from halfspace.training.task import Task, make_task
from halfspace.training.validation import Trial, Validator
from solvers.spec import SolverSpec


def train(
    table: Table,
    spec: TrainingSpec,
    progress: Callable[[Progress], object] | None,
    second: Table | None,
    limits: Limits,
) -> Model:
    """`second` is the validation dataset, if the spec names one."""
    task, reporter = make_task(table, spec, second, limits), Reporter(progress)
    validator = Validator(task, reporter) if task.spec.method else None
    entrants = candidates(task, validator.rounds if validator else 0)
    if validator:
        reporter.fits += len(entrants) * validator.rounds
        method = _validate if isinstance(task.spec.solver, SolverSpec) else _compare
        model, trials, winner = method(task, reporter, validator, entrants)
        model = _with_validation(model, validator, trials, winner)
    else:
        model = _model(task, *_fit(task, reporter, entrants[0]))
    reporter.update(phase="done", fraction=1.0)
    return model.with_notes(model.report.notes + diagnose(task, model.report.validation))


def _fit(task: Task, reporter: Reporter, candidate: Candidate) -> tuple[Trainer, Trained]:
    reporter.update(phase="encoding")
    trainer = Trainer(task, reporter, candidate.degree)
    reporter.update(phase="training")
    return trainer, trainer.final(candidate.spec)


def _validate(
    task: Task, reporter: Reporter, validator: Validator, entrants: list[Candidate]
) -> tuple[Model, list[Trial], Trial]:
    """The model comes first, so that its history is live at once and a failure is its own."""
    trainer, trained = _fit(task, reporter, entrants[0])
    model = _model(task, trainer, trained)
    reporter.fit_done(phase="validating")
    if task.second:
        trial = validator.of_final(entrants[0], trainer, trained)
    else:
        del trainer  # Its matrix and a split's must not be held together.
        (trial,) = validator.run(entrants)
    if not trial.error:
        model = replace(model, discriminant=trained.discriminant)
    return model, [trial], trial


def _compare(
    task: Task, reporter: Reporter, validator: Validator, entrants: list[Candidate]
) -> tuple[Model, list[Trial], Trial]:
    reporter.update(phase="comparing")
    trials = validator.run(entrants)
    for trial in validator.ranked(trials):
        if not trial.error:
            try:
                trainer, trained = _fit(task, reporter, trial.candidate)
            except FitFailed as error:
                trial.error = Failure.of(error)
                continue
            model = replace(_model(task, trainer, trained), discriminant=trained.discriminant)
            return replace(model, leaderboard=validator.leaderboard(trials)), trials, trial
    reasons = (f"{t.candidate.spec.name}: {t.error.detail}" for t in trials if t.error)
    detail = " ".join(["Every candidate failed.", *dict.fromkeys(reasons)])
    raise HalfspaceError("all_candidates_failed", detail)


def _model(task: Task, trainer: Trainer, trained: Trained) -> Model:
    """All that needs the feature matrix. The temperature is fitted to the training scores."""
    discriminant, notes = trained.discriminant, [*task.notes, *trained.fit.notes]
    report = Report(trainer.describe(trained), None, importance(trainer, discriminant), notes)
    if trained.needs_calibration:
        X, y = trainer.sample()
        discriminant = discriminant.tempered(
            fit_temperature(discriminant.logits(discriminant.scores(X)), y)
        )
    return Model(
        list(task.plan.classes),
        trainer.encoder,
        discriminant,
        report,
        history=trained.fit.history,
        sample=draw_sample(trainer.encoder, trainer.X, trainer.examples.y, trained.fit.support),
    )


def _with_validation(
    model: Model, validator: Validator, trials: list[Trial], winner: Trial
) -> Model:
    report = model.report
    if winner.error:
        note = f"There are no validation figures, as a split failed: {winner.error.detail}"
        return model.with_notes([*report.notes, note])
    validation = validator.report([trial for trial in trials if not trial.error])
    return replace(
        model,
        discriminant=model.discriminant.tempered(validator.temperature(winner)),
        report=Report(
            report.training, validation, report.importance, report.notes + validator.notes
        ),
    )
