"""The type of each claim: by rule, from its parent, or by a model that the rules taught."""
