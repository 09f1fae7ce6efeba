"""The models on a Triton server: one gRPC call for a batch."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import grpc
from tritonclient.grpc.service_pb2 import ModelConfigRequest
from tritonclient.grpc.service_pb2_grpc import GRPCInferenceServiceStub

from patentstream.errors import SetupError, UnavailableError
from patentstream.inference.grpc_messages import decode_response, encode_request
from patentstream.settings import Settings
from patentstream_models.drift.bins import COLUMNS
from patentstream_models.drift.reference import SHARE_KEYS
from patentstream_models.errors import ModelFailureError
from patentstream_models.events.canaries import CANARY_EVENTS
from patentstream_models.events.results import Enriched
from patentstream_models.networks import Tensors
from patentstream_models.serving import ENRICH, enrich_tensors, packing
from patentstream_models.serving.failures import from_message

# A larger batch takes several calls. That bounds Triton's shared memory, and the time of a call.
MAX_EVENTS_PER_CALL = 512
MAX_BYTES_PER_CALL = 8 * 2**20

_CONFIG_DEADLINE_SECONDS = 5.0
_CHANNEL_OPTIONS = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    # gRPC would otherwise wait up to two minutes before it notices that Triton is back.
    ("grpc.max_reconnect_backoff_ms", 2_000),
    ("grpc.http2.max_frame_size", 2**24 - 1),  # the most that HTTP/2 allows
]


class TritonModels:
    def __init__(self, settings: Settings, address: str | None = None) -> None:
        """`address` is that of one of the servers behind `triton_url`."""
        self._url = address or settings.triton_url
        self._deadline_seconds = settings.triton_deadline_seconds
        self._channel = _open_channel(settings, self._url)
        self._infer = self._channel.unary_unary("/inference.GRPCInferenceService/ModelInfer")
        self._is_known_to_match = False

    def enrich(self, events: Sequence[bytes]) -> Enriched:
        parts = [self._enrich(each) for each in _in_calls(events)]
        return packing.join_enriched(parts)

    def canary(self) -> Enriched:
        return self.enrich(CANARY_EVENTS)

    def close(self) -> None:
        self._channel.close()

    def _enrich(self, events: Sequence[bytes]) -> Enriched:
        outputs = self._call(packing.pack_events(events))
        if outputs[enrich_tensors.READINGS].shape != (len(events), len(COLUMNS)):
            raise self._mismatch(f"give {len(COLUMNS)} readings for each event")
        if len(outputs[enrich_tensors.REFERENCE_SHARES]) != len(SHARE_KEYS):
            raise self._mismatch(f"give {len(SHARE_KEYS)} reference shares")
        return packing.unpack_enriched(outputs)

    def _call(self, inputs: enrich_tensors.OutgoingTensors) -> Tensors:
        try:
            if not self._is_known_to_match:
                self._require_match()
            reply = self._infer(encode_request(ENRICH, inputs), timeout=self._deadline_seconds)
        except grpc.RpcError as rpc_error:
            error = from_message(rpc_error.details() or "")
            if isinstance(error, ModelFailureError):
                raise error from None
            self._is_known_to_match = False  # another release may come back in its place
            raise UnavailableError(f"Triton at {self._url}: {error}") from None
        return decode_response(reply)

    def _require_match(self) -> None:
        ask = GRPCInferenceServiceStub(self._channel).ModelConfig
        config = ask(ModelConfigRequest(name=ENRICH), timeout=_CONFIG_DEADLINE_SECONDS).config
        theirs = {each.name for each in config.input}, {each.name for each in config.output}
        if theirs != (enrich_tensors.INPUTS, enrich_tensors.OUTPUTS):
            raise self._mismatch(
                f"take {sorted(enrich_tensors.INPUTS)} and give {sorted(enrich_tensors.OUTPUTS)}"
            )
        self._is_known_to_match = True

    def _mismatch(self, duty: str) -> SetupError:
        return SetupError(
            f"The model '{ENRICH}' at {self._url} does not match this worker: it should {duty}. "
            "Run the same release of patentstream on Triton and on the workers."
        )


def _open_channel(settings: Settings, url: str) -> grpc.Channel:
    options: list[tuple[str, int | str]] = [*_CHANNEL_OPTIONS]
    if url != settings.triton_url:
        # `url` is a replica's IP address. Its certificate bears the host name instead, and no_proxy
        # would list only that name.
        options += [("grpc.default_authority", settings.triton_url)]
        options += [("grpc.ssl_target_name_override", settings.triton_url.rpartition(":")[0])]
        options += [("grpc.enable_http_proxy", 0)]
    if not settings.triton_uses_tls:
        return grpc.insecure_channel(url, options)
    files = settings.triton_tls_ca_file, settings.triton_tls_key_file, settings.triton_tls_cert_file
    pems = (Path(file).read_bytes() if file else None for file in files)
    return grpc.secure_channel(url, grpc.ssl_channel_credentials(*pems), options)


def _in_calls(events: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    start = size = 0
    for at, event in enumerate(events):
        size += len(event)
        if at > start and (size > MAX_BYTES_PER_CALL or at - start == MAX_EVENTS_PER_CALL):
            yield events[start:at]
            start, size = at, len(event)
    yield events[start:]
