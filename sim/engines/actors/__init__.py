"""The `ray` engine. Ray places, starts and supervises the actors; their messages go over their own wires."""
