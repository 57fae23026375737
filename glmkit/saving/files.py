"""The file around a saved model: its version, its checksum, and a write that is all or nothing."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from glmkit.core.estimates import Estimates
from glmkit.errors import GlmkitError, listing
from glmkit.formula.scope import caller_scope
from glmkit.saving import checks
from glmkit.saving.codec import Decoder, Encoder
from glmkit.saving.migrations import STEPS, Json
from glmkit.saving.vocabulary import RESULTS

FORMAT, VERSION = "glmkit model", 2

Location: TypeAlias = str | os.PathLike[str]


class Contents(NamedTuple):
    """What a file holds: the class of a result, its estimates and its model's details."""

    result: type
    estimates: Estimates
    details: object


def write(path: Location, contents: Contents) -> None:
    """Save a model."""
    result, estimates, details = contents
    scope = caller_scope()
    encoder = Encoder({name: scope[name] for name in re.findall(r"(\w+)\s*\(", estimates.formula) if name in scope})
    model = {"result": encoder.name(result), "estimates": encoder.encode(estimates), "details": encoder.encode(details)}
    model["needs"] = list(encoder.own)
    document = {"format": FORMAT, "version": VERSION, "checksum": checksum(model), "model": model}
    _replace(Path(path).expanduser().resolve(), json.dumps(document) + "\n")


def checksum(model: object) -> str:
    """A digest that a changed digit alters, and a changed layout of the text does not."""
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def reading(path: Location, own: Mapping[str, Callable[..., object]]) -> Iterator[Contents]:
    """The contents of a file. Any error while they are in use is reported as a fault of the file."""
    content = Path(path).expanduser().read_bytes()
    try:
        model = _model(json.loads(content), own)
        decoder = Decoder(own)
        estimates, details = decoder.decode([model["estimates"], model["details"]])
        checks.check_shapes(estimates)
        yield Contents(decoder.find(model["result"], RESULTS), estimates, details)
    except GlmkitError as error:
        raise GlmkitError(f"Cannot load {path}: {error}.") from None
    except Exception as error:
        raise GlmkitError(f"Cannot load {path}: it is damaged, or is not a file that fit.save() wrote.") from error


def _model(document: Json, own: Mapping[str, object]) -> Json:
    if document["format"] != FORMAT or document["version"] < 1:
        raise GlmkitError("it is not a file that fit.save() wrote")
    if document["version"] > VERSION:
        raise GlmkitError(
            f"its format is version {document['version']}, which is newer than this glmkit's {VERSION}. Upgrade glmkit"
        )
    model: Json = document["model"]
    if document["checksum"] != checksum(model):
        raise GlmkitError("it was damaged or edited after it was saved. Restore a copy, or fit the model again")
    if absent := [name for name in model["needs"] if name not in own]:
        example = ", ".join(f"{name!r}: {name}" for name in absent)
        raise GlmkitError(f"it needs {listing(absent)}, which no file can carry. Pass functions={{{example}}}")
    for version in range(document["version"], VERSION):
        model = STEPS[version](model)
    return model
