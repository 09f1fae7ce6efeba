"""Our framing of tensors, against protobuf's own."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse

from patentstream.inference.grpc_messages import decode_response, encode_request

# A length takes one more byte at each of these sizes.
SIZES = st.integers(0, 300) | st.sampled_from([127, 128, 2**14 - 1, 2**14, 2**21 - 1, 2**21])
BUFFERS = SIZES.map(lambda size: np.random.default_rng(size).bytes(size))


@given(st.lists(BUFFERS, max_size=3))
def test_protobuf_reads_our_request(pieces):
    sizes = np.array(list(map(len, pieces)), np.int64)

    request = ModelInferRequest.FromString(encode_request("m", {"a": pieces, "b": sizes}))

    assert request.model_name == "m"
    assert request.raw_input_contents == [b"".join(pieces), sizes.tobytes()]
    assert [(each.name, each.datatype, each.shape) for each in request.inputs] == [
        ("a", "UINT8", [1, sizes.sum()]),
        ("b", "INT64", [1, len(pieces)]),
    ]


@given(BUFFERS, st.text(max_size=200))
def test_we_read_protobufs_response(buffer, text):
    matrix = np.arange(6.0).reshape(2, 3)
    response = ModelInferResponse(model_name="m", id=text)
    response.parameters["any"].int64_param = 5
    response.outputs.add(name="a", datatype="UINT8", shape=[1, len(buffer)])
    response.outputs.add(name="b", datatype="FP64", shape=[1, 2, 3])
    response.raw_output_contents.extend([buffer, matrix.tobytes()])

    outputs = decode_response(response.SerializeToString())

    assert outputs["a"].tobytes() == buffer
    assert outputs["b"].tolist() == matrix.tolist()
