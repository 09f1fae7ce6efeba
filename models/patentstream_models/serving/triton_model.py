"""The class that each `model.py` in triton_repo exports. Only Triton can import this file."""

import os
from itertools import islice
from typing import Any

import numpy as np
import triton_python_backend_utils as backend

from patentstream_models.ensemble import DEFAULT_TIMEOUT_SECONDS, FAILURE_MARK, READS
from patentstream_models.errors import ModelFailureError
from patentstream_models.serving.process import ModelProcess


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        self.name = arguments["model_name"]
        self.model = ModelProcess(
            self.name,
            os.environ.get("PATENTSTREAM_MODELS_DIR", ""),
            float(os.environ.get("PATENTSTREAM_MODEL_TIMEOUT_SECONDS", DEFAULT_TIMEOUT_SECONDS)),
        )

    def execute(self, requests: list[Any]) -> list[Any]:
        """Triton hands over the requests of a dynamic batch unmerged."""
        tensors = [
            [backend.get_input_tensor_by_name(request, tensor).as_numpy() for request in requests]
            for tensor in READS[self.name]
        ]
        try:
            answers = iter(self.model.answer([np.concatenate(t)[:, 0].tolist() for t in tensors]))
        except ModelFailureError as failure:
            if len(requests) == 1:
                return [
                    backend.InferenceResponse(error=backend.TritonError(f"{FAILURE_MARK}{failure}"))
                ]
            # One worker's bad filing must not fail another worker's request.
            return [self.execute([request])[0] for request in requests]
        return [self._response(list(islice(answers, len(tensor)))) for tensor in tensors[0]]

    def finalize(self) -> None:
        self.model.close()

    def _response(self, answers: list[bytes]) -> Any:
        column = np.array(answers, dtype=object)[:, None]
        return backend.InferenceResponse([backend.Tensor(self.name, column)])
