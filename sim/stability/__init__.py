"""How far a change of the links moves a controller: the command `stability`, and the paper's claims.

The attribute `sim.stability` is the command, so reach these modules by `from sim.stability.spec import ...`.
"""
