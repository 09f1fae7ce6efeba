"""Faults in what the input topic holds: gaps, and edits whose newest version must win."""

import signal
from contextlib import contextmanager
from datetime import UTC, datetime

from patentstream.kafka.offsets import rewind
from tests.faults.cluster import OUTPUT_LIMIT_BYTES
from tests.kafka_tools import configure_topic, delete_group, expire_input, recreate_topic
from tests.support import eventually, metric, run

HISTORIES = []


def history(function):
    HISTORIES.append(function)
    return function


@contextmanager
def _worker_stopped(cluster, ledger):
    ledger.settle()
    assert cluster.terminate_worker() == 0
    yield
    cluster.wait_until_ready(cluster.add_worker())


def _gaps(cluster, cause):
    return metric(cluster.workers[0].settings, "patentstream_gaps_total", cause=cause)


def _rewind(cluster, ledger, first_serial):
    with _worker_stopped(cluster, ledger):
        milliseconds = ledger.inputs[first_serial].timestamp_ms + 0.5
        rewind(cluster.settings, datetime.fromtimestamp(milliseconds / 1000, UTC), ())
        ledger.await_again(first_serial)


def _own_ids(ledger, count):
    """No later filing has one of these, which would hide that it has ended stale."""
    return [f"E{ledger.sent}-{number}" for number in range(count)]


@history
def input_topic_recreated(cluster, ledger, send_more):
    """Twice, so that the old offsets lie first beyond the new topic's end, and then within it."""
    worker = cluster.workers[0].child.process
    for send in (lambda: ledger.send_filings(30), send_more):
        ledger.settle()
        before = _gaps(cluster, "recreated")
        with ledger.order_not_promised():
            worker.send_signal(signal.SIGSTOP)
            recreate_topic(cluster.settings, cluster.settings.input_topic)
            ledger.reconnect()
            send()
            ledger.flush()
            worker.send_signal(signal.SIGCONT)
            eventually(lambda before=before: _gaps(cluster, "recreated") > before)


@history
def records_expired(cluster, ledger, send_more):
    with _worker_stopped(cluster, ledger):
        ledger.send_filings(70)
        ledger.flush()
        expire_input(cluster.settings)
        expired = ledger.write_off_awaited()
        send_more()
    assert metric(cluster.workers[0].settings, "patentstream_expired_offsets_total") == expired
    assert _gaps(cluster, "expired") > 0


@history
def offsets_lost(cluster, ledger, send_more):
    ledger.settle()
    expire_input(cluster.settings)  # or all earlier faults' inputs would be enriched again
    first = ledger.sent
    send_more()
    with _worker_stopped(cluster, ledger):
        delete_group(cluster.settings)
        ledger.await_again(first)
    assert (_gaps(cluster, "offsets_lost"), _gaps(cluster, "expired")) == (1, 0)


@history
def edited_back_and_rewound(cluster, ledger, send_more):
    first = ledger.sent
    for name in _own_ids(ledger, 50):
        original = ledger.send_filing(name)
        ledger.send_filing(name)
        ledger.send_again(*original)
    send_more()
    _rewind(cluster, ledger, first)


@history
def deleted_and_restored(cluster, ledger, send_more):
    for number, name in enumerate(_own_ids(ledger, 60)):
        original = ledger.send_filing(name)
        ledger.send_tombstone(name)
        if number % 3:
            ledger.send_again(*original)
        if number % 3 == 2:
            ledger.send_tombstone(name)
    send_more()


@history
def corrected_through_another_partitioner(cluster, ledger, send_more):
    ledger.settle()
    first, names = ledger.sent, _own_ids(ledger, 60)
    with ledger.order_not_promised():
        for partitioner in ("consistent_random", "murmur2_random"):  # kcat's, and Kafka's own
            ledger.reconnect(partitioner)
            for name in names:
                ledger.send_filing(name)
            ledger.flush()
        _rewind(cluster, ledger, first)
    send_more()


@history
def replayed_after_a_correction(cluster, ledger, send_more):
    settings, [name] = cluster.settings, _own_ids(ledger, 1)
    serial, value = ledger.send_filing(name, padding="x" * OUTPUT_LIMIT_BYTES, is_bad=True)
    ledger.send_filing(name)
    ledger.settle()
    limit = settings, settings.enriched_topic, "max.message.bytes"
    configure_topic(*limit, 2 * OUTPUT_LIMIT_BYTES)
    source = ledger.inputs[serial].source
    run("dead-letters", "replay", f"{source.partition}:{source.offset}", settings=settings)
    ledger.settle()
    assert ledger.violations()["bad but enriched"] == 0
    with ledger.order_not_promised():  # a correction can also arrive while `replay` runs
        ledger.replay(serial, value)
    configure_topic(*limit, OUTPUT_LIMIT_BYTES)
    send_more()
