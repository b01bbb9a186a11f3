"""Boosted trees, grown only to propose rules: their own weights are thrown away."""
