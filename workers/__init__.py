"""The agents, their sandbox, the verifier and search."""
