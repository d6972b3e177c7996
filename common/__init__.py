"""Records, settings, the Redis store, the queues and the model client."""
