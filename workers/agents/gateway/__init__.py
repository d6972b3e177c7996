"""Runs a user's agent unchanged, behind a loopback server that speaks OpenAI's APIs.

docs/reference/agents.md says what it serves. tests/real/test_frameworks.py has passed with smolagents 1.26,
LangGraph 1.3, the OpenAI Agents SDK 0.30, pydantic-ai 2.84 and the Codex CLI 0.177.
"""
