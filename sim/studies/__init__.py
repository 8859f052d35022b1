"""How far a change of the links moves a controller: the command `stability`."""
