"""The one exception that the solvers raise."""

from solvers.results import Certificate, History


class SolverError(Exception):
    """A request that has no model for an answer.

    `code` is `invalid_solver`, `invalid_data`, `too_large`, `not_separable`, `diverged` or
    `undecided`. `detail` names the option at fault and the remedy.
    """

    def __init__(self, code: str, detail: str, certificate: Certificate | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.certificate = certificate
        self.history: History | None = None  # of the run, if it began


def invalid(detail: str) -> SolverError:
    return SolverError("invalid_solver", detail)
