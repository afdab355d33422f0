import pytest
import torch


@pytest.fixture
def host_reads():
    """The calls in a training step that would make a GPU wait, and break its CUDA graph."""

    def host_reads(step, batch):
        with torch.autograd.profiler.profile() as profile:
            step(batch)
        events = profile.function_events
        assert any(event.name == "aten::_fused_adamw_" for event in events)
        reads = [event for event in events if event.name in ("aten::item", "aten::nonzero")]
        # Within a CPU kernel, such as the fused AdamW, a read says nothing about the GPU's.
        return [event.name for event in reads if not (event.cpu_parent and "aten::" in event.cpu_parent.name)]

    return host_reads
