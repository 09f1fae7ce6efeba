"""Types each claim: by rule, from its parent, or by a model trained on the rules' labels."""
