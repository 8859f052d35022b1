def figures(result): return iter(())
