"""Agents that are programs of the user's. docs/reference/agents.md has the protocol."""
