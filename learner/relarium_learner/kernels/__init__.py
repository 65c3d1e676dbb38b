"""The tensor operations that take most of a step. Each has a Numba kernel for float32 on the CPU,
and is plain torch elsewhere."""
