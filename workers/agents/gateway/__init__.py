"""Runs a user's agent unchanged, behind a loopback server that speaks OpenAI's APIs. See docs/how-to/evaluate-your-own-agent.md."""
