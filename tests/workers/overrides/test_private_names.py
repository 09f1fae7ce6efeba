"""Each private part of another library that we use still exists. Run this after raising a pin."""

import inspect
import io

import faust
import numba
import openpyxl
import pytest
import torch
from faust.transport.consumer import Consumer
from kafka.record import default_records, memory_records
from prometheus_client import Histogram

from patentstream.overrides import faust_app, kafka_python
from patentstream.overrides.openpyxl_sheets import open_xml

SUBCLASSES = [
    faust_app.BareApp,
    faust_app.BareApp.BootStrategy,
    kafka_python._LenientBatch,
]


@pytest.mark.parametrize("subclass", SUBCLASSES)
def test_each_overridden_method_exists_in_the_library(subclass):
    marked = [name for name, each in vars(subclass).items() if hasattr(each, "__override__")]

    assert marked
    assert [name for name in marked if not hasattr(subclass.__base__, name)] == []


@pytest.mark.parametrize(
    ("owner", "names"),
    [
        (faust.App, "consumer producer transport flow_control crash_reason"),
        (Consumer, "unacked on_task_error"),
        (memory_records, "DefaultRecordBatch"),
        (default_records.DefaultRecordBatch, "_buffer"),
        (Histogram("h", "", registry=None), "_sum _buckets _upper_bounds _labelnames"),
        (numba.config, "CACHE_DIR"),
        (torch, "_int_mm"),
        (torch.cpu, "_is_avx512_bf16_supported"),
    ],
)
def test_each_name_exists(owner, names):
    assert [name for name in names.split() if not hasattr(owner, name)] == []


def test_fausts_consumer_keeps_its_messages_under_the_name_that_we_imitate():
    assert "self._unacked_messages" in inspect.getsource(Consumer.__init__)


def test_openpyxl_gives_the_xml_of_a_sheet():
    openpyxl.Workbook().save(file := io.BytesIO())

    with open_xml(openpyxl.load_workbook(file, read_only=True).active) as xml:
        assert b"<sheetData" in xml.read()
