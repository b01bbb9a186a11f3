"""From a table's rows to a feature matrix. Each block named here is a module with a `BLOCK`."""

BLOCKS = (
    "numbers",
    "categories",
    "tags",
    "text.block",
    "indexes",
    "blanks",
    "calendar",
    "codes",
    "products",
)

# The modules of `learnt` that `features.basis` may name.
BASES = ("curves", "rules", "radial")
