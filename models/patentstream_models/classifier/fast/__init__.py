"""`fast`: a linear model of words and word pairs, whose relevance is exact."""
