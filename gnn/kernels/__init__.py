"""Compiled loops for the CPU, on numpy views of tensors.

A kernel that a step uses stands behind a plain function, which holds the same operation in torch. That torch form is
the definition, and the tests check the kernel against it.
"""
