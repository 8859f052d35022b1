"""The message layer of the `local` and `ray` engines. A block is the nodes that one process hosts."""
