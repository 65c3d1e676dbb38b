"""The operations that take most of a step. Each covers all tables or links in one call.

Each has a Numba kernel for float32 on the CPU, and is plain torch elsewhere. The two that plain
torch would run group by group also have a Triton kernel.
"""
