"""Facts of the field, each stated once: document numbers, the CPC, companies and claims."""
