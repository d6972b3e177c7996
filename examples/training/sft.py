"""Fine-tune a verifier on `gradeq export RUN --as prm`, or an agent on `--as sft`.

    python sft.py data/prm.jsonl --model_name_or_path MODEL --output_dir verifier

Every option of TRL's SFTConfig is taken.
"""

from datasets import load_dataset
from trl import SFTConfig, SFTTrainer, TrlParser


def replies(batch):
    """One example a reply, so that the model learns to write its own turns and never a cell's output."""
    pairs = [
        (messages[:place], [message])
        for messages in batch["messages"]
        for place, message in enumerate(messages)
        if message["role"] == "assistant"
    ]
    return {"prompt": [prompt for prompt, _ in pairs], "completion": [reply for _, reply in pairs]}


def main():
    parser = TrlParser(SFTConfig)
    parser.add_argument("data", help="prm.jsonl or sft.jsonl")
    parser.add_argument("--model_name_or_path", required=True)
    # TRL's default length would cut the verdict off most dialogues.
    parser.set_defaults(max_length=16_384)
    config, given = parser.parse_args_into_dataclasses()

    dialogues = load_dataset("json", data_files=given.data, split="train")
    examples = dialogues.map(replies, batched=True, remove_columns=dialogues.column_names)
    trainer = SFTTrainer(model=given.model_name_or_path, args=config, train_dataset=examples)
    trainer.train()
    trainer.save_model()
    trainer.save_state()


if __name__ == "__main__":
    main()
