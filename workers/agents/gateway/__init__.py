"""Runs a user's agent unchanged, behind a loopback server that speaks OpenAI's APIs."""
