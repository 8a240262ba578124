"""The positional index, a disposable cache, and the kernels that count from it."""
