"""A choice of solver and options. Each option is declared here, with its type, range and help."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from solvers.procedures import NAMES

Name = Annotated[str, Meta(extra={"choices": NAMES})]
Positive = Annotated[float, Meta(gt=0)]
NonNegative = Annotated[float, Meta(ge=0)]


def about(text: str) -> Meta:
    return Meta(description=text)


class SolverSpec(Struct, frozen=True):
    """None means that an option is not given, does not apply, or is derived from the data."""

    name: Name
    update: Annotated[
        Literal["batch", "single"] | None,
        about("Move by the sum over all samples (batch), or after each sample (single)."),
    ] = None
    step: Annotated[
        Literal["auto", "fixed", "decreasing", "optimal", "newton"] | None,
        about(
            "The step rule: η = rate (fixed), rate/k in pass k (decreasing), ‖∇J‖²/∇JᵀH∇J "
            "(optimal), a ← a − H⁻¹∇J (newton), or the fastest sound route to the optimum (auto)."
        ),
    ] = None
    rate: Annotated[
        Positive | None,
        about(
            "The learning rate η of fixed and decreasing steps. If omitted, a safe one is derived."
        ),
    ] = None
    shuffle: Annotated[
        bool | None,
        about("Visit single samples in a new random order each pass; false is file order."),
    ] = None
    keep: Annotated[
        Literal["best", "last", "average"] | None,
        about(
            "Return the weights with the fewest training errors (best), the final ones (last), or "
            "the mean over all steps (average)."
        ),
    ] = None
    init: Annotated[
        Annotated[tuple[float | tuple[float, ...], ...], Meta(min_length=1)] | None,
        about("The start vector, bias first; one per class for three classes or more."),
    ] = None
    max_iter: Annotated[
        Annotated[int, Meta(ge=1, le=1_000_000_000)] | None,
        about("The most passes over the data. If omitted, it follows from the size of the data."),
    ] = None
    max_seconds: Annotated[Positive | None, about("The longest that one fit may run.")] = None
    tol: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        about("How near the optimum counts as reaching it, as a share of the criterion."),
    ] = None
    margin: Annotated[NonNegative | None, about("The margin b that every a·y should exceed.")] = (
        None
    )
    targets: Annotated[
        Literal["ones", "fisher"] | tuple[Positive, ...] | None,
        about(
            "The vector b: ones, fisher (n/n_class), or a positive number per row. "
            "The last two need two classes."
        ),
    ] = None
    l2: Annotated[
        NonNegative | None, about("Adds (l2/2)‖w‖², so it is 1/C. The bias is never penalised.")
    ] = None
    l1: Annotated[
        NonNegative | None, about("Adds l1·‖w‖₁, which makes some weights exactly 0.")
    ] = None

    trace: Annotated[
        bool | None, about("Record each update in the history. For small problems only.")
    ] = None

    @property
    def factors_hessian(self) -> bool:
        """Whether the optimiser factors a matrix of all the unknowns, however many they are."""
        return self.step in (None, "newton")
