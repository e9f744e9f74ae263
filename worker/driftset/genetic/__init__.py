"""The genetic algorithm that explains a drift."""
