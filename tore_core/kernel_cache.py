"""Makes Numba's cache optional for this project's kernels, and quick to load from.

Numba raises if it finds no folder to write in, if a write fails, or if a cached file is damaged. Here the kernel is
just compiled. There is no fallback on a shared temporary folder, as loading from the cache runs what is in it.
"""

import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tore_core.collector import collector_paused

_PACKAGES = ("tore_core", "tore_studio", "tore_training")


def make_optional() -> None:
    """Numba is slow to import and some commands never need it, so this waits until something else imports it."""
    if "numba" in sys.modules:
        _adapt_numba()
    else:
        sys.meta_path.insert(0, _NumbaWatcher())


class _NumbaWatcher:
    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "numba":
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _NumbaWatcher))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                with collector_paused():
                    execute(module)
                if module.__name__ == name:  # a loader may serve other modules too
                    _adapt_numba()

            spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec


def _adapt_numba() -> None:
    from numba.core.caching import FunctionCache
    from numba.core.dispatcher import Dispatcher
    from numba.core.runtime import rtsys

    class OptionalCache(FunctionCache):
        def load_overload(self, signature: Any, context: Any) -> Any:
            """Numba's own first imports all that compiling needs, SciPy too, which takes longer than Numba's import.

            Compiled code needs only the runtime, unless it hashes text or is `parallel`, and no kernel here does.
            """
            try:
                rtsys.initialize(context)
                return self._load_overload(signature, context)
            except Exception:  # unpickling a damaged file raises all kinds
                with suppress(OSError):
                    self.flush()
                return None

        def save_overload(self, signature: Any, compiled: Any) -> None:
            with suppress(Exception):  # it reads the index too
                super().save_overload(signature, compiled)

    usual = Dispatcher.enable_caching

    def enable_caching(kernel: Any) -> None:
        if (kernel.py_func.__module__ or "").partition(".")[0] not in _PACKAGES:
            usual(kernel)
            return
        kernel.targetoptions["no_cfunc_wrapper"] = True  # none is passed as a pointer, and it takes time to compile
        with suppress(RuntimeError, OSError):
            kernel._cache = OptionalCache(kernel.py_func)

    Dispatcher.enable_caching = enable_caching
