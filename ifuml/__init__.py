"""ifuml: what an emission line is made of."""
