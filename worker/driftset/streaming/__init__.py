"""The Faust app: agents, tables and topics."""
