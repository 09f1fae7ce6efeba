"""The networks of Shajalal et al., "Unveiling Black-boxes" (2023), and their relevance."""
