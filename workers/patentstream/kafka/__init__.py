"""Kafka clients, topics and offsets. Only the worker's stream has clients of its own."""
