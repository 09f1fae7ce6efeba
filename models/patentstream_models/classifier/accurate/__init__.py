"""`accurate`: a pretrained transformer with our adapters, plus a model of words and pairs."""
