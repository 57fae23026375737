"""Writes glmkit/signatures.pyi, from which editors and the API reference learn each model's options and statistics.

The functions and attributes are made when glmkit is imported, where no static tool can see them. Run this after a
change to a model's options, docstring or details: `python tools/signatures.py`.
"""

import dataclasses
import inspect
import re
import subprocess
import sys
import textwrap
import typing
from pathlib import Path

import glmkit as gk
from glmkit.api.registry import MODELS
from glmkit.core.statistics import Statistics
from glmkit.results.requirements import Attribute

STUB = Path(gk.__file__).parent / "signatures.pyi"
HEADING = "# Written by tools/signatures.py. At run time, each class here is `Result` itself.\n# ruff: noqa: E501\n"
HEADING += '# mypy: disable-error-code="assignment, override"\n'


class Writer:
    """Collects the modules that the annotations name."""

    def __init__(self):
        self.modules = {"typing", "glmkit.results.result"}

    def annotation(self, value):
        text = value.__module__ + "." + value.__name__ if isinstance(value, type) else str(value)
        text = re.sub(
            r"numpy\.ndarray\[tuple\[typing\.Any, \.\.\.\], numpy\.dtype\[typing\.Any\]\]", "glmkit.arrays.Array", text
        )
        text = re.sub(r"\bAxes\b", "matplotlib.axes.Axes", text).replace("builtins.", "").replace("NoneType", "None")
        self.modules |= set(re.findall(r"\b((?:[a-z_]+\.)*[a-z_]+)\.[A-Za-z]\w*\b(?![.'])", text))
        return text

    def parameters(self, parameters):
        """The text of each, with the / and the * that a signature has between its kinds."""
        unannotated = [each.replace(annotation=each.empty) for each in parameters]
        parts = {each.name: self.parameter(each) for each in parameters}
        layout = str(inspect.Signature([each.replace(default=each.empty) for each in unannotated]))[1:-1]
        return [re.sub(r"\w+", lambda name: parts[name[0]], part) for part in layout.split(", ") if part]

    def parameter(self, parameter):
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        return f"{parameter.name}: {self.annotation(parameter.annotation)}{default}"

    def function(self, name, parameters, returned, doc):
        return f"def {name}({', '.join(parameters)}) -> {returned}:\n{indented(docstring(doc))}"

    def fields(self, record, names):
        """A statistic that may be None in the record is there or absent in a result, and never None."""
        hints = typing.get_type_hints(record)
        return {name: f"{name}: {self.annotation(hints[name]).removesuffix(' | None')}" for name in names}

    def members(self, owner, hidden):
        """The lines of each attribute and method for users. Their functions have `hidden` parameters in front."""
        members = {}
        for name, member in vars(owner).items():
            if hasattr(member, "requirements"):
                is_attribute = isinstance(member, Attribute)
                signature = inspect.signature(member.function if is_attribute else member)
                parameters = ["self", *self.parameters(list(signature.parameters.values())[hidden:])]
                text = self.function(name, parameters, self.annotation(signature.return_annotation), member.__doc__)
                members[name] = f"@property\n{text}" if is_attribute else text
        return members

    def own_members(self, details):
        """What a model's details add to its result."""
        members = self.fields(details, [field.name for field in dataclasses.fields(details) if field.repr])
        for owner in reversed(details.__mro__):
            members |= self.members(owner, hidden=2)
        return members


def docstring(text):
    return 'r"""' + inspect.cleandoc(text) + '\n"""' if text else "..."


def indented(text):
    return textwrap.indent(text, "    ")


def view(name, base, members):
    return f"class {name}({base}):\n" + indented("\n".join(members) or "...")


def stub():
    writer = Writer()
    shared = writer.fields(Statistics, Statistics._fields) | writer.members(gk.Result, hidden=1)
    blocks = [view("SharedResult", "glmkit.results.result.Result", shared.values())]
    views, every_member = {}, {}
    for name, model in MODELS.items():
        members = writer.own_members(model.details)
        result = model.details.__name__.removesuffix("Details") + "Result" if members else "SharedResult"
        if members and result not in views:
            views[result] = view(result, "SharedResult", members.values())
        every_member = members | every_member
        parameters = writer.parameters(model.parameters)
        blocks.append(writer.function(name, parameters, result, model.function.__doc__))
    every_option = {name: option for model in reversed(MODELS.values()) for name, option in model.options.items()}
    loose = [f"{name}: object = ..." for name in sorted(every_option)]
    leading = ["formula: str | list[str]", "data: object", "model: str | None = None", "*"]
    blocks.append(writer.function("regress", [*leading, *loose], "AnyResult", gk.regress.__doc__))
    blocks += [*views.values(), view("AnyResult", "SharedResult", every_member.values())]
    imports = "".join(f"import {module}\n" for module in sorted(writer.modules))
    text = f"{HEADING}{imports}\n__all__ = {sorted([*MODELS, 'regress'])}\n\n" + "\n\n".join(blocks)
    return formatted(formatted(text, "check", "--fix", "--quiet", "--exit-zero"), "format")


def formatted(text, *command):
    arguments = [sys.executable, "-m", "ruff", *command, "--stdin-filename", str(STUB), "-"]
    return subprocess.run(arguments, input=text, capture_output=True, text=True, check=True, encoding="utf-8").stdout


if __name__ == "__main__":
    STUB.write_text(stub(), "utf-8")
