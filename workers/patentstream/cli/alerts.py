"""The command that watches the enriched topic."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from patentstream.cli.options import MODELS, json_option, optional_files_argument, with_settings
from patentstream.cli.reading import Tally
from patentstream.cli.terminal import printable, say, write_line
from patentstream.logs import configure_logging
from patentstream.settings import Settings

if TYPE_CHECKING:
    from patentstream.alerts.events import Alert
    from patentstream.alerts.rules import Rules
    from patentstream.alerts.service import Start

_SETTINGS = (
    *("kafka_", "enriched_topic", "alerts_", "metrics_host", "log_level"),
    *("startup_", "drain_", "stall_", "secrets_", *MODELS),
)


@click.command()
@click.argument(
    "rules_file", metavar="RULES.yaml", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@optional_files_argument
@click.option(
    "--dry-run",
    is_flag=True,
    help="Show what would fire on FILE..., enriched or not. Without files, only check the rules.",
)
@click.option("--from-start", is_flag=True, help="Check old events again, as for a new rule.")
@click.option("--from-now", is_flag=True, help="On a first start, skip the events that are there.")
@click.option("--resend-refused", is_flag=True, help="Post again what webhooks have refused.")
@json_option
@with_settings(*_SETTINGS)
def alerts(
    settings: Settings,
    rules_file: Path,
    files: tuple[str, ...],
    dry_run: bool,
    from_start: bool,
    from_now: bool,
    resend_refused: bool,
    as_json: bool,
) -> None:
    from patentstream.alerts.rules import load_rules

    if files and not dry_run:
        raise click.UsageError("FILE... goes with --dry-run.")
    if from_start and from_now:
        raise click.UsageError("Give either --from-start or --from-now.")
    rules = load_rules(rules_file)
    if files:
        _try_on_files(rules, files, settings, as_json)
    elif dry_run:
        click.echo(f"{rules_file}: {len(rules.rules):,} rules, no mistakes", err=True)
    else:
        with suppress(KeyboardInterrupt):
            from patentstream.alerts.service import run_alerts

            configure_logging(settings.log_level)
            start: Start = "oldest" if from_start else "now" if from_now else "saved"
            run_alerts(settings, rules, start, resend_refused)


def _try_on_files(rules: Rules, files: tuple[str, ...], settings: Settings, as_json: bool) -> None:
    from patentstream.alerts.dry_run import FilingOrEvent, events_of, would_fire
    from patentstream.alerts.near_names import NearNames

    tally, fired = Tally(prints_results=True), Counter[str]()
    events = events_of(tally.filings(files, FilingOrEvent), settings.selection, tally.fail)
    near_names = NearNames(rules.rules)
    for alert in would_fire(rules, near_names.noting(events)):
        fired[alert.rule] += 1
        write_line(alert.model_dump_json().encode()) if as_json else _print_alert(alert)
    for rule in rules.rules:
        how = " in a digest" if rule.digest else ""
        where = f" to {', '.join(rule.webhook)}" if rule.webhook else ""
        say(f"{rule.name}: {fired[rule.name]:,} would fire{how}{where}")
        if names := near_names.left_out_by(rule):
            say(f"  `company` leaves out: {names}")
    tally.finish("checked")


def _print_alert(alert: Alert) -> None:
    rule = click.style(printable(alert.rule), fg="cyan")
    filing = click.style(printable(alert.id), bold=True) + "  " + printable(alert.title or "")
    click.echo(f"{rule}  {filing}")
    for reason in alert.reasons:
        click.echo(f"  {printable(reason.text)}")
    click.echo()
