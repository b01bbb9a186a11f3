"""The procedures of Duda, Hart and Stork's chapter 5. Each module here defines a `PROCEDURE`."""

NAMES = (
    "perceptron",
    "squared_perceptron",
    "relaxation",
    "least_squares",
    "ho_kashyap",
    "max_margin",
    "svm",
    "logistic",
)
