"""The worker's Faust transport, on librdkafka. The commands use kafka-python instead.

Faust's own transports can lose events or stall. They acknowledge an event even when its agent
raises, and commit even when a produce failed. Their offset arithmetic stalls on the holes that
transactions and compaction leave, and their buffer is bounded by count alone.

Here the agent gets one `Batch` each time it asks. An offset is committed only once its batch and
all earlier ones are acknowledged. A batch is dropped only when the partitions are being given up,
after which reading starts again from the committed offsets. It is published only while the
worker holds a `Lease` on them.
"""
