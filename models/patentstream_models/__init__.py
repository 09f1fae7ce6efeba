"""The events, the facts of patents and the four models. docs/architecture.md has the map."""
