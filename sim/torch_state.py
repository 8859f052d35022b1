"""Keeps torch's global settings, as the user left them, apart from those that a simulation needs.

torch is imported only when one of these contexts is entered, so that they can decorate what must start without it.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sim.machine import within_cpu_quota


@contextmanager
def default_torch_modes() -> Iterator[None]:
    """Sets what a new process has: gradients, float32 on the CPU, and no autocast. Restores the user's on leaving."""
    import torch

    with ExitStack() as restore:
        restore.enter_context(torch.inference_mode(False))  # this also turns gradients on
        if torch.get_default_dtype() != torch.float32:
            restore.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":
            restore.enter_context(torch.device("cpu"))
        if torch.is_autocast_enabled("cpu"):
            restore.enter_context(torch.autocast("cpu", enabled=False))
        yield


@contextmanager
def own_torch_state() -> Iterator[None]:
    """Sets the default modes, seeds torch's generator with 0, and keeps its threads within a container's quota.

    So torch's draws, such as untrained parameters, are the same in every run. All is restored on leaving.
    """
    import torch

    with default_torch_modes(), torch.random.fork_rng(devices=[]), ExitStack() as restore:
        torch.default_generator.manual_seed(0)
        threads = torch.get_num_threads()
        allowed = within_cpu_quota(threads)
        if allowed < threads:
            restore.callback(torch.set_num_threads, threads)
            torch.set_num_threads(allowed)
        yield
