"""Features that are learnt from the training rows: the φ in g(x) = a·φ(x)."""
