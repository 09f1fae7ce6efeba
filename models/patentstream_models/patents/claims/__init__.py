"""The structure of a claim set: where claims start, their numbers and their dependencies."""
