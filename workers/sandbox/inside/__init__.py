"""What runs on the agent's side of the sandbox.

The user's own Python (3.9 or later, without gradeq) imports this folder as a top-level package. So imports
here are relative or from the standard library, and every analysis library is optional.
"""
