"""An application's topics: their set-up, their offsets, and those that all agents use."""
