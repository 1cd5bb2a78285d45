"""One loaded model for all the voices that are made from it."""

import functools
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

Model = TypeVar("Model")


def shared_while_used(load: Callable[..., Model]) -> Callable[..., Model]:
    """Like `functools.cache`, but a model is freed with its last voice.

    The first argument is the model's file or folder. Once that changes, it is loaded anew.
    """
    models: WeakValueDictionary[Hashable, Model] = WeakValueDictionary()

    @functools.wraps(load)
    def shared(path: Path, *arguments: Any) -> Model:
        files = sorted(filter(Path.is_file, [path, *path.glob("*")]))
        key = path, arguments, *(file.stat().st_mtime_ns for file in files)
        if (model := models.get(key)) is None:
            model = models[key] = load(path, *arguments)
        return model

    return shared
