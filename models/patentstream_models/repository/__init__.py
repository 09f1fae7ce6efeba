"""Trained models on disk: their files, their versions, and which of them are live."""
