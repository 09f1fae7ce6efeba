"""Triton's inference request and response, without copies of their tensors.

protobuf would copy a batch several times in each direction, which adds a third to the worker's cost
of a call. So the generated classes handle the small fields, and the tensors' bytes are framed here
as length-delimited fields. See https://protobuf.dev/programming-guides/encoding/.
"""

import numpy as np
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse
from tritonclient.utils import np_to_triton_dtype, triton_to_np_dtype

from patentstream_models.networks import Tensors
from patentstream_models.serving.enrich_tensors import OutgoingTensors, size_in_bytes

_LENGTH_DELIMITED = 2
_INPUT_TAG = ModelInferRequest.RAW_INPUT_CONTENTS_FIELD_NUMBER << 3 | _LENGTH_DELIMITED
_OUTPUT_TAG = ModelInferResponse.RAW_OUTPUT_CONTENTS_FIELD_NUMBER << 3 | _LENGTH_DELIMITED


def encode_request(model: str, inputs: OutgoingTensors) -> bytes:
    """Each tensor gets a leading batch axis of size one."""
    request, contents = ModelInferRequest(model_name=model), []
    for name, tensor in inputs.items():
        size = size_in_bytes(tensor)
        contents.append(_varint(_INPUT_TAG) + _varint(size))
        if isinstance(tensor, list):
            request.inputs.add(name=name, datatype="UINT8", shape=[1, size])
            contents += tensor
        else:
            datatype = np_to_triton_dtype(tensor.dtype)
            request.inputs.add(name=name, datatype=datatype, shape=[1, *tensor.shape])
            contents.append(tensor.tobytes())
    return b"".join([request.SerializeToString(), *contents])


def decode_response(message: bytes) -> Tensors:
    """The outputs, without their batch axis, as views of the message."""
    view, contents, others, start = memoryview(message), [], [], 0
    while start < len(message):
        tag, after_tag = _read_varint(message, start)
        size, content = _read_varint(message, after_tag)  # each of its fields is length-delimited
        if tag == _OUTPUT_TAG:
            contents.append(view[content : content + size])
        else:
            others.append(view[start : content + size])
        start = content + size
    outputs = ModelInferResponse.FromString(b"".join(others)).outputs
    return {
        each.name: np.frombuffer(raw, triton_to_np_dtype(each.datatype)).reshape(each.shape[1:])
        for each, raw in zip(outputs, contents, strict=True)
    }


def _varint(number: int) -> bytes:
    """Seven bits in each byte, lowest first. The top bit says that more follow."""
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def _read_varint(message: bytes, at: int) -> tuple[int, int]:
    """The number, and the position after it."""
    number = shift = 0
    while message[at] > 0x7F:
        number |= (message[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return number | message[at] << shift, at + 1
