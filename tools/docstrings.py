"""Lets MkDocs show docstrings that are written for `help()`: tables of options and examples keep their layout."""

import re

import griffe

ALIGNED = re.compile(r"^ *>>> |\S {2,}\S|^ {4}", re.MULTILINE)


class KeepLayout(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            paragraphs = obj.docstring.value.split("\n\n")
            fenced = (f"```text\n{text}\n```" if ALIGNED.search(text) else text for text in paragraphs)
            obj.docstring.value = "\n\n".join(fenced)
