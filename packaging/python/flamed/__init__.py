"""Signposts for the flamed profiler: spans and events that it counts and times.

An id left out is 0, or within an asyncio task that task's own, so that the spans of tasks which
take turns on one thread stay apart.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeVar, cast, overload

from . import _signpost

__all__ = ["Span", "begin", "end", "event", "span"]

_Function = TypeVar("_Function", bound="Callable[..., Any]")


def _id_or_task(given: int | None) -> int:
    if given is not None:
        return given
    # Importing asyncio would slow the start of a program that does not use it.
    asyncio = sys.modules.get("asyncio")
    loop = asyncio._get_running_loop() if hasattr(asyncio, "current_task") and asyncio else None
    task = asyncio.current_task(loop) if asyncio and loop is not None else None
    return 0 if task is None else id(task)


def begin(name: str, id: int | None = None, message: str | None = None) -> None:
    """Begins a span that `end` closes, with the same name and id, on any thread."""
    _signpost.begin(name, _id_or_task(id), message)


def end(name: str, id: int | None = None, message: str | None = None) -> None:
    """Ends the span that began with this name and id."""
    _signpost.end(name, _id_or_task(id), message)


def event(name: str, id: int | None = None, message: str | None = None) -> None:
    """Marks a moment."""
    _signpost.event(name, _id_or_task(id), message)


class Span:
    """What `span` returns. One may be entered again, and by several threads and tasks at once."""

    __slots__ = ("_id", "_message", "_name", "_open_ids")

    def __init__(self, name: str | None, id: int | None, message: str | None) -> None:
        self._name = name
        self._id = id
        self._message = message
        self._open_ids: list[int] = []

    def __enter__(self) -> Span:
        if self._name is None:
            raise TypeError("a span needs a name, unless it decorates a function")
        number = _id_or_task(self._id)
        self._open_ids.append(number)
        _signpost.begin(self._name, number, self._message)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        number = _id_or_task(self._id)
        try:
            self._open_ids.remove(number)
        except ValueError:  # Another task has carried on the generator that entered it.
            number = self._open_ids.pop()
        _signpost.end(self._name or "", number, kind.__name__ if kind else None)

    async def __aenter__(self) -> Span:
        return self.__enter__()

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.__exit__(kind)

    def __call__(self, function: _Function) -> _Function:
        if isinstance(function, (staticmethod, classmethod)):
            return cast("_Function", type(function)(self(function.__func__)))
        name = self._name or getattr(function, "__qualname__", type(function).__qualname__)
        wrap = _wrap_function
        for is_of_kind, wrapper in _WRAPPERS:
            if is_of_kind(function):
                wrap = wrapper
        timed = wrap(function, name, self._id, self._message)
        return cast("_Function", functools.wraps(function)(timed))


def _wrap_function(function: Any, name: str, given: int | None, message: str | None) -> Any:
    def timed(*arguments: Any, **keywords: Any) -> Any:
        number, failure = _id_or_task(given), None
        _signpost.begin(name, number, message)
        try:
            return function(*arguments, **keywords)
        except BaseException as error:
            failure = type(error).__name__
            raise
        finally:
            _signpost.end(name, number, failure)

    return timed


def _wrap_coroutine(function: Any, name: str, given: int | None, message: str | None) -> Any:
    async def timed(*arguments: Any, **keywords: Any) -> Any:
        with Span(name, given, message):
            return await function(*arguments, **keywords)

    return timed


# Generators take turns within one task, so each has an id of its own.
def _wrap_generator(function: Any, name: str, given: int | None, message: str | None) -> Any:
    def timed(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        inner = function(*arguments, **keywords)
        with Span(name, id(inner) if given is None else given, message):
            return (yield from inner)

    return timed


def _wrap_async_generator(function: Any, name: str, given: int | None, message: str | None) -> Any:
    async def timed(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*arguments, **keywords)
        with Span(name, id(inner) if given is None else given, message):
            step = inner.asend(None)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item))
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as error:
                    step = inner.athrow(error)

    return timed


_WRAPPERS: list[tuple[Callable[[Any], bool], Any]] = [
    (inspect.iscoroutinefunction, _wrap_coroutine),
    (inspect.isgeneratorfunction, _wrap_generator),
    (inspect.isasyncgenfunction, _wrap_async_generator),
]


@overload
def span(name: _Function, /) -> _Function: ...
@overload
def span(name: str | None = None, id: int | None = None, message: str | None = None) -> Span: ...
def span(name: Any = None, id: int | None = None, message: str | None = None) -> Any:
    """Times a block, with `with` or `async with`, or every call of the function that it decorates.

    A function's span has its qualified name unless another is given. A generator's lasts from its
    first step to its last. An exception's type becomes the message of the end.
    """
    if name is None or isinstance(name, str):
        return Span(name, id, message)
    if callable(name) or isinstance(name, (staticmethod, classmethod)):
        return Span(None, id, message)(name)
    raise TypeError(f"a span's name must be a str, not {type(name).__name__}")
