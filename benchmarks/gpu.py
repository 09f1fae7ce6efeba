"""Checks that the models answer on a device as on the CPU, and times them there.

    python -m benchmarks.gpu [--device cpu] [--encoder-dir FOLDER]

Needs only the model package, with torch. Exits with 1 if any model disagrees.
"""

import argparse
import gzip
import json
import sys
import time
from itertools import batched, cycle, islice
from pathlib import Path
from unittest import mock

import torch

from benchmarks.agreement import compare
from patentstream_models.classifier.predict import LocalClassifier
from patentstream_models.columns.nested import NotFiniteError
from patentstream_models.enrich.loading import load_model
from patentstream_models.errors import PatentstreamError
from patentstream_models.events.canaries import CANARIES
from patentstream_models.events.filing import Filing
from patentstream_models.features.classes import Classes
from patentstream_models.features.table import Table
from patentstream_models.names import CLASSIFIER, CLASSIFIERS, CPU, MODELS, READS_CLASSES, folder_of
from patentstream_models.networks.devices import find_device
from patentstream_models.process_tuning import settle_for_serving
from patentstream_models.repository import store
from patentstream_models.repository.selection import Selection

REPOSITORY = Path(__file__).resolve().parents[1]
REAL_FILINGS = REPOSITORY.parent / "shared/data/applications-2023/test.jsonl.gz"
NAMES = [*CLASSIFIERS, *(name for name in MODELS if name != CLASSIFIER)]
AIMS = {("accurate", "whole"): 5_000, ("fast", "network"): 50_000}
ODD_FILINGS = [Filing(id="blank"), Filing(id="unknown", title="Zzyzx qwfp"), CANARIES[-1]]


def read_filings(path):
    if not path and not (path := REAL_FILINGS).exists():
        path = REPOSITORY / "examples/filings.jsonl"
        print("No real filings are here. The examples are repeated, which flatters the caches.")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        filings = [Filing.model_validate(json.loads(line)) for line in lines if line.strip()]
    print(f"{len(filings):,} filings from {path}")
    return filings


def load(name, selection, connect=None):
    if name in CLASSIFIERS:
        return load_model(CLASSIFIER, selection.model_copy(update={"classifier": name}), connect)
    return load_model(name, selection, connect)


def load_reference(name, selection):
    """On the CPU and in full precision, which `accurate` is not served in on every CPU."""
    model = load(name, selection.model_copy(update={"device": CPU}))
    if name != "accurate":
        return model
    from patentstream_models.classifier.accurate.network import AccurateNetwork
    from patentstream_models.classifier.accurate.precision import FULL
    from patentstream_models.classifier.accurate.pretrained import load_pretrained

    weights = store.load(folder_of(name), selection.models_dir)
    pretrained = load_pretrained(weights.encoder, selection.encoder_dir)
    network = AccurateNetwork(weights, pretrained, precision=FULL)
    return LocalClassifier(weights, model.uncalibrated._replace(network=network))


def with_classes(batches, classifier):
    return [(filings, classifier.classes(filings)) for filings in batches]


def answer(name, model, batch):
    """The JSON of the model's part for each filing, from the text on."""
    filings, predicted = batch
    table = Table(filings)
    inputs = (table, Classes.of(table, predicted)) if name in READS_CLASSES else (table,)
    return model.predict(*inputs).json()


def check(name, model, reference, batches, device):
    def answers(each):
        try:
            return [json.loads(row or "null") for b in batches for row in answer(name, each, b)]
        except NotFiniteError:
            return None

    return compare(answers(model), answers(reference), name, device)


def passes_a_second(run, seconds):
    """Each pass ends on the host, so there is nothing to wait for."""
    run()
    passes, began = 0, time.perf_counter()
    while True:
        run()
        passes += 1
        if (spent := time.perf_counter() - began) >= seconds:
            return passes / spent


def rates(name, model, selection, batches, seconds):
    """Filings a second. The network's time includes the copies to the device and back."""

    def whole(model=model):
        for batch in batches:
            answer(name, model, batch)

    spy = mock.Mock(wraps=model.network)
    whole(load(name, selection, lambda *_: spy))

    def network():
        for call in spy.call_args_list:
            model.network(*call.args)

    parts = {"whole": whole, "network": network} if spy.called else {"whole": whole}
    filings = sum(len(each) for each, _ in batches)
    return {part: filings * passes_a_second(run, seconds) for part, run in parts.items()}


def report_speed(name, by_size):
    for size, found in by_size.items():
        cells = "".join(f"{rate:>12,.0f}/s {part}" for part, rate in found.items())
        print(f"  batch {size:>5}{cells}")
    for (model, part), aim in AIMS.items():
        if model == name:
            best = max(found[part] for found in by_size.values())
            print(f"  {part}: {'meets' if best >= aim else 'misses'} the aim on an H100, {aim:,}/s")


def parse(arguments):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--device", default="cuda", help="cuda, cuda:N or cpu")
    add("--encoder-dir", type=Path, help="the pretrained encoder, where there is no network")
    add("--models-dir", type=Path, help="your own models, such as the paper's classifiers")
    add("--models", nargs="+", choices=NAMES, help="default: all that have weights")
    add("--filings", type=Path, help="JSON Lines, as `patentstream convert` writes them")
    add("--checked", type=int, default=512, help="how many filings are compared")
    add("--batch-sizes", nargs="+", type=int, default=[1, 16, 256, 1_024])
    add("--seconds", type=float, default=2.0, help="for each timing")
    return parser.parse_args(arguments)


def main(arguments=None):
    options = parse(arguments)
    root = options.models_dir
    selection = Selection(models_dir=root, encoder_dir=options.encoder_dir, device=options.device)
    device = find_device(selection.device)
    hardware = "the CPU" if device == CPU else torch.cuda.get_device_name(device)
    print(f"torch {torch.__version__} on {hardware}, threads: {torch.get_num_threads()}")
    filings, classifier = read_filings(options.filings), load_reference("fast", selection)
    # In batches, and the first few alone: a GPU takes other kernels for other sizes.
    some = ODD_FILINGS + filings[: options.checked]
    checked = with_classes([*batched(some, 256), *batched(some[:8], 1)], classifier)
    timed = {
        size: with_classes(batched(islice(cycle(filings), 4 * size), size), classifier)
        for size in options.batch_sizes
    }

    all_agree, seconds = True, options.seconds
    trained = (n for n in NAMES if n in MODELS or store.find(folder_of(n), root).exists())
    for name in options.models or trained:
        model = load(name, selection)
        agreement = check(name, model, load_reference(name, selection), checked, device)
        all_agree &= agreement.holds
        print(f"\n{name} {agreement}", flush=True)
        report_speed(name, {n: rates(name, model, selection, timed[n], seconds) for n in timed})
        if device != CPU:
            print(f"  GPU memory, at most: {torch.cuda.max_memory_reserved(device) >> 20:,} MiB")
            del model
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats(device)
    return 0 if all_agree else 1


if __name__ == "__main__":
    torch.set_num_threads(1)  # as on Triton
    settle_for_serving()
    try:
        sys.exit(main())
    except PatentstreamError as error:
        sys.exit(str(error))
