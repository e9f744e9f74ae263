"""What every Kafka client here shares: connections, topic names and the embedded broker."""
