"""The steps from text to trees. Each says what it needs and what it fills."""
