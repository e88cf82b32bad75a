"""What a fit asks of a GPU, by stage: operations launched, reads, and values read.

    python bench/launches.py

It runs on the stand-in for torch's CUDA tensors, so it needs no GPU.
"""

import sys
import warnings
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import torch
from report import print_table
from torch.utils._python_dispatch import TorchDispatchMode

sys.path.append(str(Path(__file__).parents[1] / "tests"))
STAGES = ["survey", "describe", "search", "refine"]
SHAPES = [(3000, 20), (1_000_000, 20), (4_000_000, 20), (200_000, 500)]
_SCALAR_READS = {"_local_scalar_dense", "is_nonzero", "nonzero", "_unique2"}


class Counts(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.stage = STAGES[0]
        self.launches, self.reads, self.values = Counter(), Counter(), Counter()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.launches[self.stage] += not op.is_view
        self.reads[self.stage] += op.overloadpacket.__name__ in _SCALAR_READS
        return op(*args, **(kwargs or {}))

    def read(self, tensor: torch.Tensor) -> torch.Tensor:
        self.reads[self.stage] += 1
        self.values[self.stage] += tensor.numel()
        return tensor.as_subclass(torch.Tensor)


def main() -> None:
    from stand_ins import fake_cuda

    fake_cuda.install()
    from tables import Blobs

    import sparseclust as sc
    from sparseclust._estimators import base

    def rows():
        for n, p in SHAPES:
            X = torch.asarray(Blobs(n, p, 5, 6, 10.0).make()[0], device="cuda")
            counts = Counts()
            bar = nullcontext(lambda stage, x=counts: setattr(x, "stage", stage))
            with (
                mock.patch.object(base, "progress_bar", return_value=bar),
                mock.patch.object(fake_cuda.CudaTensor, "cpu", lambda x, c=counts: c.read(x)),
                counts,
            ):
                sc.LassoKMeans(5, random_state=0).fit(X)
            named = {"launches": counts.launches, "reads": counts.reads, "values": counts.values}
            for name, found in named.items():
                yield [f"{n:,} x {p}", name, *(found[x] for x in STAGES), found.total()]

    warnings.simplefilter("ignore")
    print_table("A default LassoKMeans fit", ["table", "count of", *STAGES, "all"], rows())


if __name__ == "__main__":
    main()
