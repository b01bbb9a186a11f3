"""Gram matrices, Hessians and conditioning."""
