"""A batch as the models see it: the table, and the features that several models share."""
