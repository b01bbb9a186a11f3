"""A trained model: prediction, explanation, storage and export."""
