"""Clients, topics and offsets, for every command and service but the worker's own stream."""
