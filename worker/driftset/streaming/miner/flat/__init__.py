"""The flat topics, APP.rows and APP.related: one record a key, written when it changes."""
