"""A city of signalised intersections that must keep its vehicles moving."""
