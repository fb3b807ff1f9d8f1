"""Places other than this process's cores where kernel values can be computed."""

from typing import Any

from widemargin.gram.device import Device
from widemargin.runtime.parameters import Rule, one_of

DEVICE = one_of(None, "cpu", "dask") | Rule(
    "'cuda' or a torch.device",
    lambda value: (
        value.startswith("cuda") if isinstance(value, str) else type(value).__module__ == "torch"
    ),
)


def open_device(device: Any, cache_size: float | None = None) -> Device:
    """The device that an estimator's parameter names. Leaving its `with` block frees it."""
    if device is None or (isinstance(device, str) and device == "cpu"):
        return Device()
    extra = "dask" if isinstance(device, str) and device == "dask" else "gpu"
    try:
        if extra == "dask":
            from widemargin.devices.cluster import Cluster

            return Cluster()
        from widemargin.devices.tensors import TorchDevice

        return TorchDevice(device, cache_size)
    except ModuleNotFoundError as error:
        advice = f"Install widemargin with its [{extra}] extra, or leave device at None."
        raise ImportError(
            f"device={device!r} needs {error.name}, which is missing. {advice}"
        ) from error


__all__ = ["DEVICE", "Device", "open_device"]
