"""The maximum-margin hyperplane (section 5.11): the least ‖w‖ with every a·y ≥ 1.

Loss: none is allowed; the hinge only counts errors. Optimiser: an active-set method for the
quadratic program. Stops: when every constraint holds, or with proof that they cannot all hold.
"""

from solvers.criteria.losses import HINGE
from solvers.driver import Run
from solvers.errors import SolverError
from solvers.linalg.conditioning import well_posed
from solvers.optimisers.hard_margin import MarginSearch
from solvers.procedures.procedure import LIMITS, TOLERANCE, Context, Pairing, Procedure
from solvers.separability import certify, decide_separability
from solvers.stopping import SECOND_ORDER_PASSES, StoppingRule

_RESCALED = (
    "The columns differ too much in scale for the widest margin to be found in their own units. "
    "This is the widest with every column at unit size; set features.standardize to true."
)


class MaxMargin(Procedure):
    minimises = "‖w‖ with every a·y ≥ 1"
    choose_when = "You want the widest separating hyperplane, or proof that none exists."
    loss = HINGE
    streams = False
    defaults = LIMITS | {"tol": TOLERANCE}
    class_weights = False
    has_support_vectors = True

    def pair(self, context: Context, rescale: bool = False) -> Pairing:
        spec, criterion = context.spec, context.criterion
        coordinates = well_posed(criterion.problem, criterion.tick, exact=True)
        search = MarginSearch(criterion.on(coordinates.problem), spec.tol or 0.0, rescale=rescale)
        rule = StoppingRule(spec.max_iter or SECOND_ORDER_PASSES)
        notes = (_RESCALED,) if rescale else ()
        return Pairing(search, coordinates, rule, notes=notes, support=search.support)

    def retry(self, context: Context, pairing: Pairing, run: Run) -> Pairing | None:
        """Raise if the classes cannot be split. If only rounding ended the search, rescale."""
        if run.stop not in ("stalled", "diverged"):
            return None
        assert isinstance(pairing.optimiser, MarginSearch)
        criterion = context.criterion
        certificate = certify(criterion.problem, pairing.optimiser.proof, criterion.tick)
        if certificate is None:
            separable, certificate = decide_separability(criterion)
            if separable:
                return self.pair(context, rescale=True)
        if certificate is None:
            raise SolverError(
                "undecided",
                "The classes come so close that rounding decides whether a hyperplane splits them. "
                "Choose svm, whose soft margin needs no such answer.",
            )
        raise SolverError(
            "not_separable",
            "No hyperplane splits these classes, so max_margin has no answer; the certificate "
            "proves it. Choose svm, whose soft margin allows errors, or raise features.degree.",
            certificate,
        )


PROCEDURE = MaxMargin()
