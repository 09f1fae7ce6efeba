"""The largest input that is accepted. Each limit lies well above what real filings need."""

MAX_EVENT_BYTES = 8 * 2**20
MAX_CLAIMS = 20_000
MAX_CLAIM_CHARS = 1_000_000
MAX_ABSTRACT_CHARS = 100_000
MAX_TITLE_CHARS = 5_000
MAX_NAME_CHARS = 1_000
MAX_LIST_ITEMS = 5_000
MAX_COUNT = 10_000_000
MAX_METADATA_DEPTH = 32
