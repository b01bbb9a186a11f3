"""Train a model: fit, validate or compare, calibrate, and report."""

from collections.abc import Callable
from dataclasses import replace

from msgspec import UNSET

from halfspace.errors import HalfspaceError
from halfspace.limits import Limits
from halfspace.model.discriminant import flag
from halfspace.model.model import Model
from halfspace.model.report import Failure, Report
from halfspace.tables.dataset import Dataset
from halfspace.training.budget import most_rows
from halfspace.training.calibration import Calibration, fit_temperature
from halfspace.training.candidates import Candidate, fixed_candidates
from halfspace.training.choosing import Chooser
from halfspace.training.decision import settle, share_of_rows, shortfall
from halfspace.training.diagnostics import diagnose
from halfspace.training.fitting import FitFailed, Trained, Trainer
from halfspace.training.importance import hold_out, rank_inputs
from halfspace.training.progress import Progress, Reporter
from halfspace.training.reference import make_reference
from halfspace.training.schemes import first_scheme
from halfspace.training.search import search
from halfspace.training.spec import TrainingSpec
from halfspace.training.task import Task, make_task
from halfspace.training.validation import Trial, Validator
from halfspace.training.words import telling_words, with_common_words
from solvers.threads import one_blas_thread


def train(
    dataset: Dataset,
    spec: TrainingSpec,
    progress: Callable[[Progress], object] | None,
    second: Dataset | None,
    limits: Limits,
) -> Model:
    """`second` is the validation dataset, if the spec names one."""
    task, reporter = make_task(dataset, spec, second, limits), Reporter(progress)
    validator = Validator(task, reporter, first_scheme(task)) if task.spec.method else None
    with one_blas_thread():
        if validator is None:
            model = _unvalidated(task, *_fit(task, reporter, _only_candidate(task)))
        elif task.spec.compares:
            model = _compare(task, reporter, validator)
        else:
            model = _validate(task, reporter, validator, _only_candidate(task))
    reporter.update(phase="done", fraction=1.0)
    model = model.with_report(words=telling_words(model))
    return model.with_notes(model.report.notes + diagnose(task, model))


def _only_candidate(task: Task) -> Candidate:
    return fixed_candidates(task, 0, learns=False)[0]


def _fit(task: Task, reporter: Reporter, candidate: Candidate) -> tuple[Trainer, Trained]:
    reporter.update(phase="encoding")
    trainer = Trainer(task, reporter, candidate)
    reporter.update(phase="training")
    return trainer, trainer.final(candidate)


def _validate(task: Task, reporter: Reporter, validator: Validator, candidate: Candidate) -> Model:
    """The model comes first, so that its history is live at once and a failure is its own."""
    reporter.expect(0 if task.second else len(validator.scheme.splits))
    trainer, trained = _fit(task, reporter, candidate)
    reporter.fit_done()
    model = _model(task, trainer, trained)
    reporter.update(phase="validating")
    if task.second:
        chooser = Chooser(validator, [validator.of_final(trainer, trained)])
    else:
        del trainer  # Its matrix and a split's must not be held together.
        chooser = search(validator)
    (trial,) = chooser.trials
    if not trial.error:
        return _validated(model, chooser, trial, trial.calibration)
    model = _unvalidated(task, Trainer(task, reporter, candidate), trained)
    note = f"There are no validation figures, as a split failed: {trial.error.detail}"
    return model.with_notes([*model.report.notes, note])


def _compare(task: Task, reporter: Reporter, validator: Validator) -> Model:
    reporter.update(phase="comparing")
    chooser = search(validator)
    while not (trial := chooser.ranked()[0]).error:
        try:
            reporter.expect(0)
            trainer, trained = _fit(task, reporter, trial.candidate)
        except FitFailed as error:
            trial.error = Failure.of(error)
            chooser = Chooser(chooser.validator, chooser.trials)
            continue
        calibration = _carried_over(chooser.validator, trial, len(trainer.examples.y))
        model = _model(task, trainer, trained.recounted(trainer.examples.y, calibration))
        del trainer
        trial.inputs = [len(model.inputs_in_use)]
        model = _validated(model, chooser, trial, calibration)
        return replace(model, leaderboard=chooser.leaderboard())
    reasons = (f"{t.candidate.spec.name}: {t.error.detail}" for t in chooser.trials if t.error)
    detail = " ".join(["Every candidate failed.", *dict.fromkeys(reasons)])
    raise HalfspaceError("all_candidates_failed", detail)


def _carried_over(validator: Validator, trial: Trial, rows: int) -> Calibration:
    """A fit to several times the rows that the search saw needs little of its correction."""
    if not trial.candidate.sampled:
        return trial.calibration
    seen = most_rows(validator.task, len(validator.scheme.splits))
    gain = sum(factor for factor, _ in trial.candidate.parts) or 1.0
    return trial.calibration.faded((seen / rows) ** 2, gain)


def _model(task: Task, trainer: Trainer, trained: Trained) -> Model:
    """The parts of a model that need the feature matrix. Calibration and importance come later."""
    notes = list(task.notes)
    if (used := trainer.rows) < task.rows:
        notes.append(
            f"The model was fitted to a sample of {used:,} rows, which keeps the rare classes. To "
            "fit them all, name a solver and a features.basis."
        )
    model = Model(
        list(task.plan.classes),
        with_common_words(trainer.encoder, trainer.examples).with_basis(trained.discriminant.basis),
        trained.discriminant,
        Report(trainer.describe(trained), None, [], [*notes, *trained.fit.notes]),
        history=trained.fit.history,
        sample=trainer.keep_sample(trained.fit),
    )
    intervals = trainer.intervals(trained) if model.has_odds_ratios else UNSET
    return model.with_report(intervals=intervals, monotone={**task.plan.monotone} or UNSET)


def _validated(model: Model, chooser: Chooser, winner: Trial, calibration: Calibration) -> Model:
    fits = [(held, fit.tempered(*winner.calibration)) for held, fit in winner.fits]
    importance = rank_inputs(model.encoder.used, fits, winner.class_weights)
    task, answers = chooser.validator.task, chooser.answers()
    decision = settle(task.spec.decision, task, answers) if task.spec.decision else UNSET
    notes, positive = model.report.notes + chooser.validator.notes, task.plan.positive
    if decision and positive is not None:
        labels = flag(answers.probabilities, positive, decision.threshold)
        validation = chooser.report(decided := answers._replace(predicted=labels))
        notes += shortfall(decision := decision.measured(validation, positive))
        if task.plan.weight and not (task.frequency_weights or task.stream):
            notes += share_of_rows(decision, decided, positive)
    else:
        validation = chooser.report(answers)
    model = replace(model, discriminant=model.discriminant.tempered(*calibration))
    model = model.with_report(validation=validation, importance=importance, decision=decision)
    model = model.with_notes(notes)
    return replace(model, reference=make_reference(task, model, answers))


def _unvalidated(task: Task, trainer: Trainer, trained: Trained) -> Model:
    """With no other rows to go by, the training rows set the temperature and the importance."""
    model, discriminant = _model(task, trainer, trained), trained.discriminant
    X, examples = trainer.sample()
    if trained.needs_calibration:
        logits = discriminant.logits(discriminant.scores(X))
        temperature = fit_temperature(logits, examples.y, task.class_weights, examples.weights)
        discriminant = discriminant.tempered(temperature)
    fits = []
    if len(model.encoder.used) > 1:
        fits = [(hold_out(trainer, X, examples, 1), discriminant)]
    importance = rank_inputs(model.encoder.used, fits, task.class_weights)
    decision = settle(task.spec.decision, task, None) if task.spec.decision else UNSET
    model = replace(model, discriminant=discriminant).with_report(
        importance=importance, decision=decision
    )
    return replace(model, reference=make_reference(task, model, None))
