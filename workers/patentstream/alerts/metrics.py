"""The Prometheus metrics of `alerts`, in their own module so that a worker does not export them."""

from prometheus_client import Counter, Gauge

EVENTS = Counter(
    "patentstream_alerts_events_total",
    "Records read from the enriched topic: checked against the rules, stale, deleted or invalid.",
    ["outcome"],
)
MATCHES = Counter(
    "patentstream_alerts_matches_total",
    "Matches of each rule: fired, repeated for the same application, or withdrawn from a digest.",
    ["rule", "outcome"],
)
LAG = Gauge("patentstream_alerts_consumer_lag", "Offsets of the enriched topic not yet checked.")
EXPIRED = Counter(
    "patentstream_alerts_expired_offsets_total",
    "Offsets that a topic's retention removed before the rules or a webhook had seen them.",
    ["topic"],
)
POSTS = Counter(
    "patentstream_alerts_webhook_posts_total",
    "Requests to each webhook: delivered, refused and set aside, or failed and to be tried again.",
    ["webhook", "outcome"],
)
WEBHOOK_DELAY = Gauge(
    "patentstream_alerts_webhook_delay_seconds",
    "How long the next message for each webhook has waited. 0 when there is none.",
    ["webhook"],
)

for _outcome in ("checked", "stale", "deleted", "invalid"):
    EVENTS.labels(_outcome)
