"""Teaches PyTorch `muster://`. It runs in every `import torch`, so it loads nothing of Muster."""

import functools
from typing import Any


@functools.cache
def register() -> None:
    import torch.distributed

    if torch.distributed.is_available():
        torch.distributed.register_rendezvous_handler("muster", _rendezvous)


def _rendezvous(url: str, **options: Any) -> Any:
    from muster.torch import rendezvous

    yield rendezvous(url, options.get("timeout"))
