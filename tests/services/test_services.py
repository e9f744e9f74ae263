import pytest

from driftset.testing.support import wait_for

pytestmark = pytest.mark.slow


def test_a_table_is_copied_through_debezium_and_the_sink(connect, database, driftset_app):
    def await_copy(rows):
        def copied():
            connect.check("sink")
            return database.has_table("copy") and database.rows("TABLE copy ORDER BY id") == rows

        wait_for(copied, f"the copy to hold {rows}")

    database.run("CREATE TABLE goods (id int PRIMARY KEY, name text)")
    database.run("INSERT INTO goods VALUES (1, 'tea'), (2, 'rye')")
    connect.add_source(driftset_app, database, {"table.include.list": "public.goods"})
    sink = {
        "topics": f"{driftset_app}.public.goods",
        "collection.name.format": "copy",
        "insert.mode": "upsert",
        "primary.key.mode": "record_key",
        "delete.enabled": "true",
        "schema.evolution": "basic",
    }
    connect.add_sink("sink", database, sink)
    await_copy([{"id": 1, "name": "tea"}, {"id": 2, "name": "rye"}])
    database.run("DELETE FROM goods WHERE id = 1; UPDATE goods SET name = 'thé'")
    await_copy([{"id": 2, "name": "thé"}])
