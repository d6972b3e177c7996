"""Options that several commands share. The manual shows the first paragraph of a group's help texts."""

import inspect
from collections.abc import Callable, Coroutine, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

RunName = Annotated[str, typer.Argument(metavar="RUN", help="The run's name.", show_default=False)]
RunOrFolder = Annotated[
    str, typer.Argument(metavar="RUN|DIR", help="A run's name, or a run folder.", show_default=False)
]
Redis = Annotated[
    str | None,
    typer.Option(
        metavar="URL", help="The Redis server. Default: GRADEQ_REDIS_URL, else a private one in GRADEQ_HOME."
    ),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. Default: runs/RUN.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ConfigFile = Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Settings. Flags beat them.")]


def _group(panel: str, **options: tuple[Any, str, str]) -> dict[str, Any]:
    """Options by setting: the type, the value's name (for a switch, its spelling) and the help."""

    def declared(kind: Any, value: str, text: str) -> Any:
        spelling, metavar = ((value,), None) if kind is bool else ((), value)
        text += "\n\nRepeatable." * (get_origin(kind) is list)
        option = typer.Option(
            *spelling, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
        )
        return Annotated[kind | None, option]

    return {name: declared(*option) for name, option in options.items()}


TASKS = _group(
    "Tasks",
    data=(str, "DIR|ZIP", "Where the data files are. Default: beside the task file."),
    encoding=(str, "NAME", "The file's encoding, such as cp1250. Default: detected."),
    column=(list[str], "COLUMN=NAME", "Which heading or field to read, as in truth=doc.answer."),
    type=(str, "TYPE", "Only this type of task.\n\nIt is numerical, multiple_choice, text, list or parts."),
    skip_missing=(bool, "--skip-missing", "Skip tasks whose data is missing."),
    limit=(int, "N", "Only the first N tasks."),
    sample=(int, "N", "Only N random tasks.\n\nThe seed draws them."),
    only=(list[str], "ID,ID", "Only these tasks."),
    failed_in=(
        str,
        "RUN|DIR",
        "Only tasks with a wrong episode in that run.\n\nRUN:VARIANT names one of its variants.",
    ),
)
TASK_FILE = {name: TASKS[name] for name in ("data", "encoding", "column")}
ENDPOINT = _group(
    "Models",
    base_url=(
        str,
        "URL",
        "Any OpenAI-compatible server. Default: OPENAI_BASE_URL, else OpenAI.\n\nOPENAI_API_KEY goes to it.",
    ),
)
MATRIX = _group(
    "Models",
    model=(list[str], "M", "A model to evaluate, by name or alias.\n\nThe config file defines aliases."),
    inspector_model=(str, "M", "Advises on errors. Default: the variant's model."),
    temperature=(list[float], "T", "For each `--model`. Default: its setting, else the provider's."),
    prompts=(
        list[str],
        "DIR",
        "Prompts that replace the built-in ones.\n\n`gradeq prompts` writes the built-in ones, to edit.",
    ),
) | _group(
    "Matrix",
    repeats=(int, "N", "Episodes for each task and variant. Default: 1."),
    seed=(int, "S", "The run's seed. Default: 0."),
    agent=(list[str], "NAME", "lambda (the default), react, tools, chat, or yours."),
    agent_version=(str, "V", "Your agent's version.\n\nAnother version is another run."),
    nudge=(
        list[str],
        "a|b|off",
        "Ask for a clear answer with the question (a), without it (b), or never.\n\n"
        "Default: b, or a under --protocol paper.",
    ),
    timeout=(
        float,
        "S",
        "Seconds for an episode. Default: 300.\n\nWaits for rate limits and retries do not count.",
    ),
    count_model_time=(
        bool,
        "--count-model-time/--no-model-time",
        "Whether the model's time counts. By default it does.",
    ),
    max_steps=(int, "N", "Replies for an episode. Default: 20."),
)
KNOWLEDGE = _group(
    "Knowledge",
    knowledge=(
        str,
        "DIR",
        "A folder of described Python files. Each task gets the nearest, if it is near.",
    ),
    knowledge_mode=(list[str], "full|core|off", "Show the code (the default), define it, or neither."),
    embedding_model=(str, "M", "Matches questions with descriptions."),
    knowledge_threshold=(float, "X", "The cosine similarity that a match must exceed. Default: 0.5."),
)
GRADING = _group(
    "Grading",
    protocol=(str, "blind|paper", "How the answer is chosen. Default: blind."),
    rtol=(
        float,
        "X",
        "The relative tolerance. Default: mostly 0.03.\n\n"
        "A known benchmark has its own, and a count, year or id must be exact. A task's own comes first.",
    ),
    grader=(list[str], "FILE.py", "Your own `grade(case)`. The first decides."),
    rubric=(str, "FILE.md", "Criteria for the judge to score."),
    judge_model=(
        str,
        "M",
        "Reads unclear answers, and applies rubrics.\n\n"
        "Default: the run's model, if it has only one. `grade` has no default.",
    ),
    llm_consistency=(
        bool,
        "--llm-consistency",
        "Ask the judge whether prose and output agree.\n\nThat decides nothing.",
    ),
)
VERIFIER = _group(
    "Verification",
    verifier_model=(str, "M", "Scores every step.\n\nIt probes a copy of the agent's session."),
    error_examples=(
        str,
        "FILE",
        "Kinds of error, for the verifier's prompt.\n\nThey are stored with the run.",
    ),
    aggregate=(str, "mean|min|product|last", "How step scores combine. Default: mean."),
)
SEARCH = _group(
    "Search",
    search=(list[str], "beam|dvts|off", "Branch at each step, following the verifier."),
    samples=(
        list[int],
        "N",
        "Candidates for a step. Default: twice the width.\n\nIt must be a multiple of it.",
    ),
    width=(int, "M", "Branches of a kept candidate. Default: 4."),
)
LIMITS = _group(
    "Limits",
    rpm=(
        float,
        "N",
        "Requests a minute. Default: learned.\n\nIt holds for each endpoint and model, over all workers.",
    ),
    tpm=(float, "N", "Tokens a minute, likewise."),
    max_cost=(float, "USD", "Pause the run at this cost."),
    max_tokens_total=(int, "N", "Pause the run at this many tokens."),
)
WORKER = _group(
    "Workers",
    concurrency=(int, "N", "Episodes that a worker holds at once. Default: 128."),
    python=(Path, "PATH", "The environment for agent code and graders.\n\nDefault: gradeq's own."),
    sandbox=(str, "confined|none", "`none` runs that code with your own rights."),
    any_packages=(
        bool,
        "--any-packages",
        "Continue runs that began with other package versions.\n\nThese are the sandbox's packages.",
    ),
)
SANDBOX = {name: WORKER[name] for name in ("python", "sandbox")}
FILTERS = _group(
    "Filters, as in the dashboard",
    task=(str, "ID", "Only this task."),
    variant=(str, "NAME", "Only this variant."),
    status=(str, "STATUS", "Such as graded, ungraded or error."),
    result=(str, "correct|wrong", "Only episodes with this grade."),
    outcome=(str, "OUTCOME", "clean, error_recovered, nudge_recovered or failed."),
    diagnosis=(str, "NAME", "Such as sign, rounding or times_100."),
    disagreement=(str, "GRADER|any", "This grader disagrees with the grade."),
    flag=(str, "FLAG", "needs_review, unprinted or no_code."),
)

Command = Callable[..., Coroutine[Any, Any, int | None]]


def command(*groups: Mapping[str, Any]) -> Callable[[Command], Callable[..., None]]:
    """Make a coroutine a command. It gets the groups' options as `**flags`, and may return an exit status."""

    def decorate(work: Command) -> Callable[..., None]:
        @wraps(work)
        def invoke(**arguments: Any) -> None:
            import asyncio

            try:
                status = asyncio.run(work(**arguments))
            except KeyboardInterrupt:
                status = 130
            raise typer.Exit(status or 0)

        own = [each for each in inspect.signature(work).parameters.values() if each.kind != each.VAR_KEYWORD]
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for group in groups
            for name, kind in group.items()
        ]
        invoke.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        invoke.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
        return invoke

    return decorate
