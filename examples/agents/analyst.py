"""An agent of your own, in the standard library: ask the model, run its code, and repeat until it answers."""

import json
import sys

SYSTEM = (
    "Answer the question by writing Python in fenced blocks. You will see what each block prints. "
    "When you know the answer, state it without code."
)


def tell(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def ask(kind, **fields):
    tell(kind, **fields)
    return json.loads(sys.stdin.readline())


def work(messages, instruction):
    while True:
        messages.append({"role": "user", "content": instruction})
        reply = ask("model", messages=messages)
        messages.append({"role": "assistant", "content": reply["text"]})
        if not reply["code"]:
            return reply["text"]
        cell = ask("code", code=reply["code"])
        instruction = cell["error"] or cell["output"] or "The code printed nothing."


def main():
    messages = [{"role": "system", "content": SYSTEM}]
    instruction = ask("ready")["prompt"]
    while True:
        # The worker replies to an answer with a nudge, or ends the program.
        instruction = ask("answer", text=work(messages, instruction))["text"]


if __name__ == "__main__":
    main()
