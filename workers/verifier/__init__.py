"""The step verifier: an agent that probes a copy of the session, then scores one step."""
