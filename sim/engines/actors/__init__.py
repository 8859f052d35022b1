"""The `ray` engine. Ray places, starts and supervises the actors, and their messages go over their own sockets."""
