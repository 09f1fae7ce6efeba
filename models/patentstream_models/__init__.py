"""Patents and mathematics: the events, the claim parser and the four models."""
