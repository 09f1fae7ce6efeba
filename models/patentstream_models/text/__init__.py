"""The words of a batch, and their bags, which all models that read text share."""
