"""How a model is called: the registry, routing, the accessor and fits by group."""
