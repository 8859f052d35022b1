"""Everything around the nodes: scenarios, worlds, links, engines, training and reports."""
