"""patentstream's batch function as one custom runtime, so that an event is one request."""

from mlserver import MLModel
from mlserver.types import InferenceResponse, ResponseOutput

from benchmarks.in_process import load_enricher, results_of


class Enrich(MLModel):
    async def load(self):
        self.enricher = load_enricher()
        return True

    async def predict(self, payload):
        filings = [filing.encode() for filing in payload.inputs[0].data]
        events = [event.json.decode() for event in results_of(filings, self.enricher)]
        output = ResponseOutput(name="event", datatype="BYTES", shape=[len(events), 1], data=events)
        return InferenceResponse(model_name=self.name, outputs=[output])
