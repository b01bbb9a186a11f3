"""The mathematics of linear discriminants: arrays in, weights and history out."""
