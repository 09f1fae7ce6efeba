"""Prints docs/reference.md from the declarations of the settings and the metrics."""

import json

from prometheus_client.metrics import MetricWrapperBase

from patentstream.alerts import metrics as alerts_metrics
from patentstream.kafka.gaps import GAPS
from patentstream.settings import Settings
from patentstream.worker import metrics

SETTINGS = """# Settings and metrics

<!-- Written by `make reference`. Edit the declarations, not this page. -->

## Settings

`batch_size` is the flag `--batch-size`, the variable `PATENTSTREAM_BATCH_SIZE`, the file
`PATENTSTREAM_BATCH_SIZE` in `secrets_dir`, or the key `batch_size` in the TOML file that `--config`
or `PATENTSTREAM_CONFIG` names. The first of these that is set wins. Secrets have no flag.

| Setting | Default | Meaning |
|---|---|---|"""

METRICS = """
## Metrics

A worker serves these at `/metrics`, beside the client library's `process_*` and `python_*`.
`patentstream alerts` serves those that start with `patentstream_alerts_`.

| Metric | Type | Labels | Meaning |
|---|---|---|---|"""


def main() -> None:
    print(SETTINGS)
    for name, field in Settings.model_fields.items():
        default = "" if field.default is None else f"`{json.dumps(field.default)}`"
        print(f"| `{name}` | {default} | {' '.join(str(field.description).split())} |")
    print(METRICS)
    for metric in [*vars(metrics).values(), GAPS, *vars(alerts_metrics).values()]:
        if isinstance(metric, MetricWrapperBase):
            [family] = metric.describe()
            name = family.name + ("_total" if family.type == "counter" else "")
            labels = ", ".join(f"`{label}`" for label in metric._labelnames)
            print(f"| `{name}` | {family.type} | {labels} | {family.documentation} |")
        elif isinstance(metric, metrics.Collected):
            kind, labels = metric.family().type, ", ".join(f"`{each}`" for each in metric.labels)
            print(f"| `{metric.name}` | {kind} | {labels} | {metric.documentation} |")


if __name__ == "__main__":
    main()
