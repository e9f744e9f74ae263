"""From Kafka records and JSON lines to baskets."""
