"""Edge probabilities: what the edge network reads from a finished search, and what it gives."""
