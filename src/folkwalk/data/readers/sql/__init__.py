"""Tables and queries of SQLite, PostgreSQL and MySQL."""
