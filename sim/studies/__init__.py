"""How far a change of the links moves a controller: the command `stability`, and the paper's claims."""
