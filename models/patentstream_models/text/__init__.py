"""The bag-of-words model that the classifier and the claim model are both built on."""
