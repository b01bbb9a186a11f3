"""How a criterion is minimised. Each optimiser yields one iterate for each pass over the data."""
