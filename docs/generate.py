"""Write the reference pages that come from the code: `make reference`.

Each template in `templates/` gives the page of its name in `reference/`. A command, option, setting, field,
route or function is described by the first paragraph of its help or docstring. Later paragraphs stay in
`--help` and in the code.
"""

import ast
import inspect
import re
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal, get_args, get_origin

import typer
from jinja2 import Environment, FileSystemLoader, StrictUndefined

import gradeq
from gradeq.cli import app
from gradeq.dashboard.routes import TABLES

DOCS = Path(__file__).parent


def summary(text, name):
    if not text:
        raise SystemExit(f"The manual lists {name}, so it needs help text or a docstring.")
    return " ".join(text.strip().partition("\n\n")[0].split())


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def table(headings, rows):
    def line(cells):
        return " ".join(["|", *(cell.replace("|", r"\|") + " |" if cell else "|" for cell in cells)])

    return "\n".join(map(line, [headings, ["---"] * len(headings), *rows]))


def commands(group=None, prefix=""):
    """By the words that name them, such as `labels import`."""
    found = {}
    for word, command in (group or typer.main.get_command(app)).commands.items():
        found |= commands(command, f"{word} ") if hasattr(command, "commands") else {prefix + word: command}
    return found


def options(command):
    return [each for each in command.params if each.param_type_name == "option" and not each.hidden]


def flags(command):
    return {flag for option in options(command) for flag in (*option.opts, *option.secondary_opts)}


def option_groups():
    """The options of `run` that have a panel in `--help`. Other commands share them."""
    groups = {}
    for option in options(commands()["run"]):
        if option.rich_help_panel:
            groups.setdefault(option.rich_help_panel.lower(), []).append(option)
    return groups


def command_table(*everywhere):
    """A command's row leaves out the flags in `everywhere`, and names each group that it has whole."""
    groups, rows = option_groups(), []
    for name, command in commands().items():
        own = [option.opts[0] for option in options(command) if option.opts[0] not in everywhere]
        whole = [group for group, members in groups.items() if {it.opts[0] for it in members} <= set(own)]
        grouped = {option.opts[0] for group in whole for option in groups[group]}
        shown = [*(f"`{flag}`" for flag in own if flag not in grouped), *(f"*{group}*" for group in whole)]
        arguments = (it.metavar or it.name.upper() for it in command.params if it.param_type_name != "option")
        rows.append((code([" ".join([name, *arguments])]), summary(command.help, name), ", ".join(shown)))
    return table(("Command", "Does", "Options"), rows)


def option_table():
    rows = []
    for group, members in option_groups().items():
        rows.append((f"*{group}*", ""))
        for option in members:
            value = f" {option.metavar}{'...' * option.multiple}" if option.metavar else ""
            spelling = code([option.opts[0] + value, *option.secondary_opts])
            rows.append((spelling, summary(option.help, spelling)))
    return table(("Option", "Meaning"), rows)


def attribute_docs(kind):
    """Python keeps no docstring of an attribute, so they are read from the source."""
    found = {}
    for owner in reversed(kind.__mro__):
        if owner.__module__.startswith(("common.", "gradeq.")):
            for node in ast.walk(ast.parse(inspect.getsource(owner))):
                body = getattr(node, "body", None)
                for first, then in pairwise(body if isinstance(body, list) else ()):
                    if isinstance(first, ast.AnnAssign) and isinstance(then, ast.Expr):
                        found[ast.unparse(first.target).removeprefix("self.")] = then.value.value
    return found


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in choices(part)]


def field_table(record, heading, names, *, defaults=False):
    docs, rows = attribute_docs(record), []
    for name in names:
        field = record.model_fields[name]
        values = choices(field.annotation)
        parts = [summary(docs.get(name), name)] if name in docs or not values else []
        parts += [f"It is {code(values[:-1])} or `{values[-1]}`."] if values else []
        if defaults and field.default and isinstance(field.default, str | int | float):
            parts.append(f"Default: `{str(field.default).lower()}`.")
        rows.append((f"`{name}`", " ".join(parts)))
    return table((heading, "Meaning"), rows)


def setting_table(path, *elsewhere):
    """Those that are no option of `run`, nor described `elsewhere` on the page."""
    record, as_options = resolve_name(path), {option.name for option in options(commands()["run"])}
    known = {*elsewhere, *(as_options if record.__name__ in ("RunSettings", "WorkerSettings") else ())}
    names = [name for name in record.model_fields if name not in known]
    return field_table(record, "Setting", names, defaults=True)


def fields(path, *described):
    """The names of a record's fields, and then a table of those that are `described`."""
    record = resolve_name(path)
    named = code(name for name in record.model_fields if name not in described)
    return f"{named}, and:\n\n{field_table(record, 'Field', described)}" if described else f"{named}."


def inputs(route):
    """The classes as which its handler reads the request's body or query."""
    handler = inspect.unwrap(route.handler)
    names = re.findall(r"\b(?:body|query)\(request, (\w+)\)", inspect.getsource(handler))
    return [handler.__globals__[name] for name in names]


def route_table():
    rows = []
    for route in (route for routes in TABLES for route in routes if route.path.startswith("/api/")):
        name, text = (
            f"`{route.method} {plain_path(route)}`",
            summary(inspect.getdoc(route.handler), route.path),
        )
        for kind in inputs(route):
            text += f" Takes {code(kind.model_fields)}."
        rows.append((name, text))
    return table(("Route", "Does"), rows)


def plain_path(route):
    """A part that is one of several words shows the words. Other patterns are left out."""
    path = re.sub(r"\{\w+:(\w+(?:\|\w+)+)\}", r"{\1}", route.path)
    return re.sub(r":[^/]+}", "}", path)


def function_table():
    rows = []
    for function in filter(inspect.isfunction, (getattr(gradeq, name) for name in gradeq.__all__)):
        parameters = inspect.signature(function).parameters.values()
        plain = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        rows.append((f"`{function.__name__}{plain}`", summary(function.__doc__, function.__name__)))
    return table(("Function", "Does"), rows)


def attribute_table(path):
    kind = resolve_name(path)
    docs = attribute_docs(kind) | {name: it.__doc__ for name, it in vars(kind).items() if name[0] != "_"}
    return table(("Attribute", "Content"), ((f"`{name}`", summary(doc, name)) for name, doc in docs.items()))


def pages():
    """The text of each page, by its file."""
    templates = Environment(
        loader=FileSystemLoader(DOCS / "templates"), undefined=StrictUndefined, keep_trailing_newline=True
    )
    helpers = (command_table, option_table, setting_table, fields, route_table, function_table)
    templates.globals |= {each.__name__: each for each in (*helpers, attribute_table, code, resolve_name)}
    return {
        DOCS / "reference" / f"{Path(name).stem}.md": templates.get_template(name).render()
        for name in templates.list_templates()
    }


if __name__ == "__main__":
    for file, text in pages().items():
        file.write_text(text, "utf-8")
