"""Answering with trained models: the cache, prediction, and the forms that models travel in."""
