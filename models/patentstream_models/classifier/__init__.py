"""The CPC subclass, with the words that explain it."""
