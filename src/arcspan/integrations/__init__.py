"""arcspan inside other tools. Each module imports its tool, and nothing imports the modules."""
